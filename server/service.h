#pragma once

#include <memory>

#include "server/compute.h"
#include "server/gate.h"
#include "server/leases.h"
#include "server/mesh_store.h"
#include "server/telemetry.h"
#include "server/throttle.h"
#include "server/world_registry.h"

namespace grpc {
class Service;
}

namespace earshot {

// earshot.v1.AcousticsService on gRPC's callback API, but for Listen. Its handlers only admit,
// parse and hand over: slow work goes to a world's thread, to `meshes` or to `compute`. The
// arguments must outlive it.
std::unique_ptr<grpc::Service> MakeService(const Gate& gate, Throttle& throttle, Leases& leases,
                                           MeshStore& meshes, WorldRegistry& worlds,
                                           Compute& compute, Telemetry& telemetry);

class LazyCalls;

// Serves the Listen calls of a service from MakeService(), once its server has started.
void StartListening(grpc::Service& service, LazyCalls& calls);

}  // namespace earshot
