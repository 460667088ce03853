#include "client/connection/rpc.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/grpc_status.h"

namespace earshot::rpc {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr int kMaxResponseBytes = 16 << 20;
constexpr int kPingIntervalMs = 1000;

// Protobuf is the judge, since it is what would refuse the name.
bool IsUtf8(const std::string& name) {
  if (std::ranges::all_of(name, absl::ascii_isascii)) return true;
  v1::Layer message;
  message.set_material(name);
  return message.ParseFromString(message.SerializeAsString());
}

}  // namespace

std::unique_ptr<Stub> NewStub(const std::string& address,
                              std::optional<std::chrono::milliseconds> silence_limit) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  // By default gRPC shares one socket among a process's channels, and obeys `http_proxy` even for
  // loopback.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (silence_limit) {
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, static_cast<int>(silence_limit->count()));
    // Otherwise a client that has nothing to send stops after two.
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  }
  return v1::AcousticsService::NewStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
}

void SetTimeout(grpc::ClientContext& context, std::chrono::milliseconds timeout) {
  context.set_deadline(gpr_time_from_millis(timeout.count(), GPR_TIMESPAN));
}

// A real call, unlike waiting for the channel, fails at once when the port is closed, and also
// tells Earshot from some other gRPC service.
absl::Status Greet(Stub& stub, grpc::ClientContext& context, const std::string& address) {
  absl::Status status = FindMissingMeshes(stub, context, {}, 1).status();
  if (status.ok()) return status;
  return absl::UnavailableError(
      absl::StrCat("no Earshot server answers at ", address, ": ", status.message()));
}

absl::StatusOr<std::vector<MeshHash>> FindMissingMeshes(Stub& stub, grpc::ClientContext& context,
                                                        const std::vector<MeshHash>& hashes,
                                                        double metres_per_unit) {
  v1::FindMissingMeshesRequest request;
  for (const MeshHash& hash : hashes) request.add_mesh_hashes(hash);
  request.set_metres_per_unit(metres_per_unit);
  v1::FindMissingMeshesResponse missing;
  const grpc::Status status = stub.FindMissingMeshes(&context, request, &missing);
  if (!status.ok()) return FromGrpc(status);
  return std::vector<MeshHash>(missing.mesh_hashes().begin(), missing.mesh_hashes().end());
}

absl::Status SendMesh(Stub& stub, grpc::ClientContext& context, const MeshHash& hash,
                      const std::string& bytes, double metres_per_unit) {
  v1::UploadMeshResponse response;
  const auto stream = stub.UploadMesh(&context, &response);
  v1::UploadMeshRequest request;
  request.set_mesh_hash(hash);
  request.set_size_bytes(bytes.size());
  request.set_metres_per_unit(metres_per_unit);
  for (std::size_t offset = 0; offset < bytes.size(); offset += kChunkBytes) {
    request.set_chunk(bytes.substr(offset, kChunkBytes));
    if (!stream->Write(request)) break;  // Finish() says why.
  }
  stream->WritesDone();
  return FromGrpc(stream->Finish());
}

absl::StatusOr<std::string> CreateWorld(Stub& stub, grpc::ClientContext& context,
                                        const WorldConfig& config) {
  v1::CreateWorldResponse response;
  const grpc::Status status = stub.CreateWorld(&context, ToProto(config), &response);
  if (!status.ok()) return FromGrpc(status);
  return response.world_id();
}

absl::Status DeleteWorld(Stub& stub, grpc::ClientContext& context, const std::string& world) {
  v1::DeleteWorldRequest request;
  request.set_world_id(world);
  v1::DeleteWorldResponse response;
  return FromGrpc(stub.DeleteWorld(&context, request, &response));
}

v1::DriveWorldRequest DriveRequest(const std::string& world, const DriveOptions& options) {
  v1::DriveWorldRequest request;
  request.set_world_id(world);
  request.set_omit_packets(!options.receive_packets);
  request.set_form(ToProto(options.form));
  return request;
}

v1::ListenRequest ListenRequest(const std::string& world, ListenerId listener,
                                const ListenOptions& options) {
  v1::ListenRequest request;
  request.set_world_id(world);
  request.set_listener_id(listener);
  request.set_form(ToProto(options.form));
  return request;
}

absl::StatusOr<v1::QueryWorldRequest> QueryRequest(const std::string& world, const Query& query) {
  absl::Status status;
  for (const Source& source : query.sources) {
    status.Update(CheckText("the directivity name", source.directivity));
  }
  if (!status.ok()) return status;
  v1::QueryWorldRequest request = ToProto(query);
  request.set_world_id(world);
  return request;
}

std::vector<Hearing> Hearings(const v1::QueryWorldResponse& response) {
  std::vector<Hearing> hearings;
  hearings.reserve(response.hearings_size());
  for (const v1::Hearing& hearing : response.hearings()) hearings.push_back(FromProto(hearing));
  return hearings;
}

absl::Status CheckText(const char* what, const std::string& name) {
  if (IsUtf8(name)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(what, " '", absl::CHexEscape(name), "' is not valid UTF-8"));
}

absl::Status CheckText(const MaterialTable& materials) {
  absl::Status status;
  const auto check = [&](const std::string& name) {
    status.Update(CheckText("the material name", name));
  };
  for (const auto& [name, material] : materials.named) check(name);
  for (const auto& [name, layers] : materials.layers) {
    check(name);
    for (const Layer& layer : layers) check(layer.material);
  }
  return status;
}

}  // namespace earshot::rpc
