#include "client/connection/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "client/connection/inbox.h"
#include "earshot/v1/service.grpc.pb.h"
#include "proto/convert.h"
#include "proto/grpc_status.h"
#include "proto/mesh_codec.h"

namespace earshot {
namespace {

using Stub = v1::AcousticsService::Stub;
using std::chrono::milliseconds;

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr int kMaxResponseBytes = 16 << 20;

// Protobuf is the judge, since it is what would refuse the name.
bool IsUtf8(const std::string& name) {
  if (std::ranges::all_of(name, absl::ascii_isascii)) return true;
  v1::Layer message;
  message.set_material(name);
  return message.ParseFromString(message.SerializeAsString());
}

// A name that is not UTF-8 would make the whole request unreadable to the server.
absl::Status SetEdits(const WorldEdits& edits, v1::WorldEdits* out) {
  absl::Status status;
  const auto check = [&](const char* what, const std::string& name) {
    if (!status.ok() || IsUtf8(name)) return;
    status = absl::InvalidArgumentError(
        absl::StrCat(what, " '", absl::CHexEscape(name), "' is not valid UTF-8"));
  };
  if (edits.materials) {
    for (const auto& [name, material] : edits.materials->named) check("the material name", name);
    for (const auto& [name, layers] : edits.materials->layers) {
      check("the material name", name);
      for (const Layer& layer : layers) check("the material name", layer.material);
    }
  }
  for (const auto& [name, table] : edits.directivities) check("the directivity name", name);
  for (const Source& source : edits.sources) check("the directivity name", source.directivity);
  for (const MeshInstance& instance : edits.instances) check("the mesh hash", instance.mesh);
  if (status.ok()) *out = ToProto(edits);
  return status;
}

// Reads a stream to its end. If a packet is malformed, cancels the call and returns that error.
template <typename Response, typename Stream>
absl::Status Receive(grpc::ClientContext& context, Stream& stream, Inbox& inbox) {
  absl::Status status;
  for (Response response; stream.Read(&response);) {
    if constexpr (requires { response.report(); }) {
      if (response.has_report()) inbox.Add(response.report());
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

// Both streams read on a thread of their own, whether or not the application does. Otherwise stale
// packets would queue in HTTP/2's buffers.
class GrpcListenerStream final : public ListenerStream {
 public:
  GrpcListenerStream(Stub& stub, const v1::ListenRequest& request)
      : stream_(stub.Listen(&context_, request)) {
    stream_->WaitForInitialMetadata();
    reader_ = std::jthread([this] {
      absl::Status status = Receive<v1::ListenResponse>(context_, *stream_, inbox_);
      status.Update(FromGrpc(stream_->Finish()));
      inbox_.Close(status);
    });
  }

  ~GrpcListenerStream() override { context_.TryCancel(); }

  absl::StatusOr<Packet> Next(milliseconds timeout) override {
    absl::StatusOr<std::vector<Packet>> packets = inbox_.TakePackets(timeout);
    if (!packets.ok()) return packets.status();
    return std::move(packets->front());
  }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<v1::ListenResponse>> stream_;
  Inbox inbox_;
  std::jthread reader_;
};

class GrpcWorldStream final : public WorldStream {
 public:
  GrpcWorldStream(Stub& stub, const v1::DriveWorldRequest& opening)
      : stream_(stub.DriveWorld(&context_)) {
    stream_->Write(opening);  // A failure shows in the reader.
    reader_ = std::jthread([this] {
      absl::Status status = Receive<v1::DriveWorldResponse>(context_, *stream_, inbox_);
      const std::lock_guard lock(write_mutex_);
      finished_ = true;
      status.Update(FromGrpc(stream_->Finish()));
      inbox_.Close(status);
    });
  }

  ~GrpcWorldStream() override { context_.TryCancel(); }

  absl::Status Send(const WorldEdits& edits) override {
    v1::DriveWorldRequest request;
    if (absl::Status status = SetEdits(edits, request.mutable_edits()); !status.ok()) return status;
    if (const std::lock_guard lock(write_mutex_); !finished_ && stream_->Write(request)) {
      ++sent_;
      return absl::OkStatus();
    }
    return inbox_.AwaitClose();
  }

  absl::StatusOr<EditReport> Sync(milliseconds timeout) override {
    return inbox_.AwaitApplied(sent_, timeout);
  }

  std::vector<absl::Status> TakeRefusals() override { return inbox_.TakeReport().refusals; }

  absl::StatusOr<std::vector<Packet>> Next(milliseconds timeout) override {
    return inbox_.TakePackets(timeout);
  }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::DriveWorldRequest, v1::DriveWorldResponse>> stream_;
  std::mutex write_mutex_;
  bool finished_ = false;                // Guarded by write_mutex_.
  std::atomic<std::uint64_t> sent_ = 1;  // Counts the opening request.
  Inbox inbox_;
  std::jthread reader_;
};

absl::Status SendMesh(Stub& stub, const MeshHash& hash, const std::string& bytes,
                      double metres_per_unit) {
  grpc::ClientContext context;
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

}  // namespace

struct Connection::State {
  std::unique_ptr<Stub> stub;
};

Connection::Connection(std::unique_ptr<State> state) : state_(std::move(state)) {}
Connection::~Connection() = default;

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& address,
                                                             milliseconds timeout) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  // By default gRPC shares one socket among a process's channels, and obeys `http_proxy` even for
  // loopback.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  auto state = std::make_unique<State>();
  state->stub = v1::AcousticsService::NewStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));

  // A real call, unlike waiting for the channel, fails at once when the port is closed, and also
  // tells Earshot from some other gRPC service.
  grpc::ClientContext context;
  context.set_deadline(gpr_time_from_millis(timeout.count(), GPR_TIMESPAN));
  v1::FindMissingMeshesResponse response;
  if (const grpc::Status status = state->stub->FindMissingMeshes(&context, {}, &response);
      !status.ok()) {
    return absl::UnavailableError(
        absl::StrCat("no Earshot server answers at ", address, ": ", status.error_message()));
  }
  return std::unique_ptr<Connection>(new Connection(std::move(state)));
}

absl::StatusOr<MeshHash> Connection::UploadMesh(const MeshData& mesh, double metres_per_unit) {
  const std::string bytes = EncodeMesh(mesh);
  MeshHash hash = HashMesh(bytes);
  grpc::ClientContext context;
  v1::FindMissingMeshesRequest request;
  request.add_mesh_hashes(hash);
  request.set_metres_per_unit(metres_per_unit);
  v1::FindMissingMeshesResponse missing;
  absl::Status status = FromGrpc(state_->stub->FindMissingMeshes(&context, request, &missing));
  if (status.ok() && missing.mesh_hashes_size() > 0) {
    status = SendMesh(*state_->stub, hash, bytes, metres_per_unit);
  }
  if (!status.ok()) return status;
  return hash;
}

absl::StatusOr<std::string> Connection::CreateWorld(const WorldConfig& config) {
  grpc::ClientContext context;
  v1::CreateWorldResponse response;
  const grpc::Status status = state_->stub->CreateWorld(&context, ToProto(config), &response);
  if (!status.ok()) return FromGrpc(status);
  return response.world_id();
}

absl::Status Connection::DeleteWorld(const std::string& world) {
  grpc::ClientContext context;
  v1::DeleteWorldRequest request;
  request.set_world_id(world);
  v1::DeleteWorldResponse response;
  return FromGrpc(state_->stub->DeleteWorld(&context, request, &response));
}

std::unique_ptr<WorldStream> Connection::Drive(const std::string& world,
                                               const DriveOptions& options) {
  v1::DriveWorldRequest opening;
  opening.set_world_id(world);
  opening.set_omit_packets(!options.receive_packets);
  return std::make_unique<GrpcWorldStream>(*state_->stub, opening);
}

std::unique_ptr<ListenerStream> Connection::Listen(const std::string& world, ListenerId listener) {
  v1::ListenRequest request;
  request.set_world_id(world);
  request.set_listener_id(listener);
  return std::make_unique<GrpcListenerStream>(*state_->stub, request);
}

absl::StatusOr<StepResult> Connection::Step(const std::string& world, const WorldEdits& edits) {
  v1::StepWorldRequest request;
  request.set_world_id(world);
  if (absl::Status status = SetEdits(edits, request.mutable_edits()); !status.ok()) return status;
  grpc::ClientContext context;
  const auto stream = state_->stub->StepWorld(&context, request);
  Inbox inbox;
  absl::Status status = Receive<v1::StepWorldResponse>(context, *stream, inbox);
  status.Update(FromGrpc(stream->Finish()));
  if (!status.ok()) return status;
  // A world without listeners sends no packets.
  return StepResult{.report = inbox.TakeReport(),
                    .packets = inbox.TakePackets(milliseconds(0)).value_or(std::vector<Packet>())};
}

absl::StatusOr<std::vector<RoomMetrics>> Connection::Metrics(const std::string& world,
                                                             ListenerId listener) {
  grpc::ClientContext context;
  v1::GetRoomMetricsRequest request;
  request.set_world_id(world);
  request.set_listener_id(listener);
  v1::GetRoomMetricsResponse response;
  const grpc::Status status = state_->stub->GetRoomMetrics(&context, request, &response);
  if (!status.ok()) return FromGrpc(status);
  std::vector<RoomMetrics> all;
  for (const v1::RoomMetrics& message : response.metrics()) {
    const absl::StatusOr<RoomMetrics> metrics = FromProto(message);
    if (!metrics.ok()) return metrics.status();
    all.push_back(*metrics);
  }
  return all;
}

}  // namespace earshot
