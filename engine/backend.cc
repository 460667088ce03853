#include "engine/backend.h"

#include <cmath>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/cuda/cuda_pipeline.h"
#include "engine/geometry/embree.h"
#include "engine/world.h"

namespace earshot {
namespace {

// The total and the decay time at 1 kHz of one pair in a closed room of four faces.
absl::StatusOr<std::pair<double, double>> HearTestRoom(Backend backend) {
  const auto mesh = Mesh::Create({.vertices_m = {{0, 0, 0}, {14, 0, 0}, {0, 12, 0}, {0, 0, 16}},
                                  .triangles = {{0, 1, 2}, {0, 1, 3}, {0, 2, 3}, {1, 2, 3}}});
  if (!mesh.ok()) return mesh.status();
  const auto created = World::Create({.backend = backend});
  if (!created.ok()) return created.status();
  World& world = **created;
  absl::Status status = world.SetInstance(0, *mesh);
  status.Update(world.SetSource({.position_m = {1, 2, 7}}));
  status.Update(world.SetListener({.position_m = {6, 1.5, 2}}));
  for (int i = 0; i < 3 && status.ok(); ++i) {
    status = world.Update();
    if (!world.stats().device_fault.empty()) return absl::InternalError(world.stats().device_fault);
  }
  if (!status.ok()) return status;

  const Packet& packet = world.packets()[0];
  if (packet.sources.empty()) return std::pair(0.0, 0.0);
  constexpr int kBand = 4;
  double energy = packet.sources[0].late.energy[kBand];
  for (const Path& path : packet.paths) energy += path.energy[kBand];
  return std::pair(energy, double{packet.sources[0].late.decay_s[kBand]});
}

absl::StatusOr<std::string> CheckCuda() {
  std::string name;
  try {
    name = DescribeCudaDevice();
  } catch (const DeviceFault& fault) {
    return absl::InternalError(fault.what());
  }
  const auto device = HearTestRoom(Backend::kCuda);
  if (!device.ok()) return device.status();
  const auto host = HearTestRoom(Backend::kEmbree);
  if (!host.ok()) return host.status();
  if (!(std::fabs(device->first / host->first - 1) < 0.05 &&
        std::fabs(device->second / host->second - 1) < 0.05)) {
    return absl::InternalError(absl::StrCat(name, " disagrees with the CPU on a test room: energy ",
                                            device->first, " against ", host->first, ", decay ",
                                            device->second, " s against ", host->second, " s"));
  }
  return name;
}

}  // namespace

absl::StatusOr<std::string> CheckBackend(Backend backend) {
  if (backend == Backend::kEmbree) return "the CPU, with Embree " RTC_VERSION_STRING;
  if (backend == Backend::kCudaHost) return "the CPU, with the GPU's BVH";
  absl::StatusOr<std::string> name = CheckCuda();
  if (name.ok()) return name;
  return absl::FailedPreconditionError(
      absl::StrCat("the cuda back end cannot run: ", name.status().message()));
}

}  // namespace earshot
