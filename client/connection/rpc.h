#pragma once

#include <grpcpp/client_context.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/connection/connection.h"
#include "client/connection/inbox.h"
#include "earshot/v1/service.grpc.pb.h"
#include "proto/convert.h"

// The gRPC calls that the plain connection and the reconnecting ones share.
namespace earshot::rpc {

using Stub = v1::AcousticsService::Stub;

// A socket of its own, which connects at the first call. With a `silence_limit`, it pings a quiet
// server every second, and fails its calls if no answer comes in that time.
std::unique_ptr<Stub> NewStub(const std::string& address,
                              std::optional<std::chrono::milliseconds> silence_limit = {});

void SetTimeout(grpc::ClientContext& context, std::chrono::milliseconds timeout);

// Unavailable, naming `address`, unless an Earshot server answers.
absl::Status Greet(Stub& stub, grpc::ClientContext& context, const std::string& address);

absl::StatusOr<std::vector<MeshHash>> FindMissingMeshes(Stub& stub, grpc::ClientContext& context,
                                                        const std::vector<MeshHash>& hashes,
                                                        double metres_per_unit);
absl::Status SendMesh(Stub& stub, grpc::ClientContext& context, const MeshHash& hash,
                      const std::string& bytes, double metres_per_unit);
absl::StatusOr<std::string> CreateWorld(Stub& stub, grpc::ClientContext& context,
                                        const WorldConfig& config);
absl::Status DeleteWorld(Stub& stub, grpc::ClientContext& context, const std::string& world);

v1::DriveWorldRequest DriveRequest(const std::string& world, const DriveOptions& options);
v1::ListenRequest ListenRequest(const std::string& world, ListenerId listener,
                                const ListenOptions& options);
absl::StatusOr<v1::QueryWorldRequest> QueryRequest(const std::string& world, const Query& query);
std::vector<Hearing> Hearings(const v1::QueryWorldResponse& response);

// A name that is not UTF-8 would make the whole request unreadable to the server.
absl::Status CheckText(const char* what, const std::string& name);
absl::Status CheckText(const MaterialTable& materials);

// Reads a stream to its end. If a packet is malformed, cancels the call and returns that error.
// Each response is also shown to `observe`.
template <typename Response>
absl::Status Receive(grpc::ClientContext& context, auto& stream, Inbox& inbox,
                     const auto& observe) {
  absl::Status status;
  for (Response response; stream.Read(&response);) {
    observe(std::as_const(response));
    if constexpr (requires { response.datagrams(); }) {
      if (response.has_datagrams()) inbox.Add(FromProto(response.datagrams()));
    }
    if (!response.has_packet()) continue;
    if (absl::StatusOr<Packet> packet = FromProto(response.packet()); packet.ok()) {
      inbox.Add(*std::move(packet));
    } else {
      status.Update(packet.status());
      context.TryCancel();
    }
  }
  return status;
}

}  // namespace earshot::rpc
