// Each input starts from sound requests and lists changes to them. So no corpus is needed.

#include "fuzz/server_fuzz.h"

#include <google/protobuf/stubs/logging.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "earshot/v1/service.grpc.pb.h"
#include "fuzz/draw_mesh.h"
#include "fuzz/mutate.h"
#include "packet/compact/receiver.h"
#include "proto/convert.h"
#include "proto/mesh_codec.h"
#include "server/server.h"

namespace earshot {
namespace {

using google::protobuf::FieldDescriptor;
using Stub = v1::AcousticsService::Stub;

constexpr int kMaxSteps = 3;
// Squares along a side. Bumps are filled only on a sheet of about 30 by 30 or more.
constexpr int kSmallSheet = 12;
constexpr int kLargeSheet = 64;
constexpr char kWorld[] = "fuzz";

void Check(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "The server breaks a promise: %s\n", what.c_str());
  std::abort();
}

// Bad input may be refused, with a reason. Nothing else may go wrong.
bool IsTaken(const grpc::Status& status) {
  Check(status.ok() || status.error_code() == grpc::INVALID_ARGUMENT ||
            status.error_code() == grpc::RESOURCE_EXHAUSTED,
        status.error_message());
  Check(status.ok() || !status.error_message().empty(), "a refusal has no reason");
  return status.ok();
}

void CheckPacket(const v1::Packet& packet) {
  const absl::Status shape = FromProto(packet).status();
  Check(shape.ok(), std::string(shape.message()));
  const google::protobuf::Reflection& access = *v1::Packet::GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(packet, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->cpp_type() != FieldDescriptor::CPPTYPE_FLOAT) continue;
    const std::string& name = field->name();
    const bool is_direction = name.find("direction") != name.npos;
    for (int i = 0; i < (field->is_repeated() ? access.FieldSize(packet, field) : 1); ++i) {
      const float value = field->is_repeated() ? access.GetRepeatedFloat(packet, field, i)
                                               : access.GetFloat(packet, field);
      const bool is_sound = is_direction
                                ? std::fabs(value) < 1.001f
                                : std::isfinite(value) && (value >= 0 || name.ends_with("_db"));
      if (!is_sound) Check(false, name + " holds " + std::to_string(value));
    }
  }
}

v1::UploadMeshRequest HeaderOf(const std::string& bytes, double metres_per_unit) {
  v1::UploadMeshRequest header;
  header.set_mesh_hash(HashMesh(bytes));
  header.set_size_bytes(bytes.size());
  header.set_metres_per_unit(metres_per_unit);
  return header;
}

grpc::Status Send(Stub& stub, v1::UploadMeshRequest request, const std::string& bytes,
                  std::size_t chunk_count, v1::UploadMeshResponse& response) {
  grpc::ClientContext context;
  const auto stream = stub.UploadMesh(&context, &response);
  const std::size_t chunk = chunk_count == 0 ? 0 : bytes.size() / chunk_count + 1;
  for (std::size_t i = 0; i < chunk_count; ++i) {
    request.set_chunk(bytes.substr(std::min(i * chunk, bytes.size()), chunk));
    if (!stream->Write(request)) break;
    request.Clear();
  }
  stream->WritesDone();
  return stream->Finish();
}

// The hash is of use even if the mesh is refused: its instances must then be refused too.
MeshHash Store(Stub& stub, const MeshData& mesh) {
  const std::string bytes = EncodeMesh(mesh);
  const v1::UploadMeshRequest header = HeaderOf(bytes, 1);
  v1::UploadMeshResponse response;
  IsTaken(Send(stub, header, bytes, 1, response));
  return header.mesh_hash();
}

// A small room with no lid, a screen in it, and an entry of every other kind. It is small, and its
// walls scatter much, so that the caches fill quickly.
v1::WorldEdits Furnish(Stub& stub, Draw& draw) {
  MeshData room = {.material_names = {"wall"}}, screen = room;
  AddBox({}, {1, 0.5, 0.5}, room);
  room.triangles.erase(room.triangles.begin() + 6, room.triangles.begin() + 8);
  AddBox({}, {0.0625, 0.375, 0.25}, screen);
  if (draw.OneIn(4)) screen = DrawMesh(draw, kSmallSheet);

  const auto bands = [](float value) {
    BandValues values;
    values.fill(value);
    return values;
  };
  const Material wall = {bands(0.4f), bands(0.9f), bands(20)};
  return ToProto(
      WorldEdits{.materials = MaterialTable{{{"wall", wall}}, wall, {{"glass", {{"wall", 0.5f}}}}},
                 .atmosphere = Atmosphere{},
                 .instances = {{1, Store(stub, room)}, {2, Store(stub, screen), {}, {.owner = 2}}},
                 .sources = {{.id = 1, .position_m = {-0.5, 0, 0}},
                             {.id = 2,
                              .position_m = {0.25, 0.25, 0.375},
                              .radius = 0.125,
                              .directivity = "horn",
                              .forward = {1, 0, 0}}},
                 .listeners = {{{.id = 1, .position_m = {0.75, 0, 0.125}}}},
                 .capsules = {{1, {0.5, -0.25, 0.25}, {0.5, 0.25, 0.25}, 0.125}},
                 .volumes = {{1, Shape::kEllipsoid, {.translation_m = {-1, 0, 0}}, bands(1)}},
                 .directivities = {{"horn", {{bands(0), bands(-10)}}}},
                 .tick = 1});
}

// Changes fields, merges in raw bytes, or adds a changed copy of an entry.
void Change(Draw& draw, v1::WorldEdits& edits) {
  const auto copy = [&](auto* entries) {
    if (entries->empty()) return;
    auto entry = entries->Get(draw.Below(entries->size()));
    entry.set_id(draw.Integer());
    Mutate(draw, entry);
    entries->Add(std::move(entry));
  };
  for (int changes = draw.Below(12); changes > 0; --changes) {
    const int kind = draw.Below(32);
    if (kind < 14) Mutate(draw, edits);
    // Most of the fields above are lists of removals, so these get more than their share.
    const auto focus = [&](int first, auto* entries) {
      if (kind == first) copy(entries);
      if (kind <= first || kind > first + 2 || entries->empty()) return;
      Mutate(draw, *entries->Mutable(draw.Below(entries->size())));
    };
    focus(14, edits.mutable_instances());
    focus(17, edits.mutable_sources());
    focus(20, edits.mutable_listeners());
    focus(23, edits.mutable_capsules());
    focus(26, edits.mutable_volumes());
    if (kind == 29 || kind == 30) Mutate(draw, *edits.mutable_materials());
    if (kind == 31) edits.MergeFromString(std::string(draw.Bytes(draw.Below(16))));
  }
}

// Steps the world while a DriveWorld stream reads it. Either call may carry the edits.
int Step(Stub& stub, const v1::WorldEdits& edits, Draw& draw) {
  v1::DriveWorldRequest drive;
  v1::StepWorldRequest step;
  drive.set_world_id(kWorld);
  step.set_world_id(kWorld);
  drive.set_form(draw.OneIn(4) ? v1::PACKET_FORM_PLAIN_FAST : v1::PACKET_FORM_COMPACT);
  *(draw.OneIn(2) ? drive.mutable_edits() : step.mutable_edits()) = edits;

  grpc::ClientContext drive_context, step_context;
  const auto driven = stub.DriveWorld(&drive_context);
  driven->Write(drive);
  v1::DriveWorldResponse event;
  if (driven->Read(&event)) Check(event.has_report(), "no report of the edits came first");

  int paths = 0;
  const auto stepped = stub.StepWorld(&step_context, step);
  for (v1::StepWorldResponse response; stepped->Read(&response);) {
    if (response.has_packet()) CheckPacket(response.packet());
    paths += response.packet().path_ids_size();
  }
  // A string that is not UTF-8 spoils a whole request. Any other fault spoils only its entry.
  const grpc::Status status = stepped->Finish();
  Check(status.ok() == v1::StepWorldRequest().ParseFromString(step.SerializeAsString()),
        "the step ended with '" + status.error_message() + "'");

  driven->WritesDone();
  std::map<ListenerId, Receiver> receivers;
  while (driven->Read(&event)) {
    if (event.has_packet()) CheckPacket(event.packet());
    for (const std::string& bytes : event.datagrams().datagrams()) {
      const absl::Status taken = receivers[event.datagrams().listener_id()].Receive(bytes, 0);
      Check(taken.ok(), std::string(taken.message()));
    }
  }
  IsTaken(driven->Finish());
  return paths;
}

}  // namespace

struct FuzzedServer::State {
  google::protobuf::LogSilencer silencer;
  std::unique_ptr<Server> server;
  std::unique_ptr<Stub> stub;
};

FuzzedServer::FuzzedServer() : state_(std::make_unique<State>()) {
  // Meshes are soon evicted, so that memory stays small and that code runs too.
  auto server = Server::Start({.listen = "127.0.0.1:0",
                               .threads = 1,
                               .log_level = "off",
                               .limits = {.mesh_memory_bytes = 8 << 20, .mesh_grace_s = 0}});
  Check(server.ok(), std::string(server.status().message()));
  state_->server = *std::move(server);
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  state_->stub = v1::AcousticsService::NewStub(grpc::CreateCustomChannel(
      state_->server->address(), grpc::InsecureChannelCredentials(), arguments));
}

FuzzedServer::~FuzzedServer() = default;

bool FuzzedServer::Upload(std::string_view input) {
  Draw draw(input);
  const std::size_t chunk_count = (1 + draw.Below(256)) % 8;
  const double unit = draw.OneIn(4) ? draw.Number(1) : 1;
  const int max_side = draw.OneIn(4) ? kLargeSheet : kSmallSheet;
  const bool is_raw = draw.OneIn(16);
  std::string bytes =
      is_raw ? std::string(draw.Bytes(draw.Below(256))) : EncodeMesh(DrawMesh(draw, max_side));
  while (!bytes.empty() && draw.OneIn(8)) {
    const std::size_t place = draw.Bits<std::uint16_t>() % bytes.size();
    const std::size_t cut = draw.Below(5);
    bytes.replace(place, cut, draw.Bytes(draw.OneIn(4) ? draw.Below(5) : cut));
  }
  v1::UploadMeshRequest header = HeaderOf(bytes, unit);
  while (draw.OneIn(16)) Mutate(draw, header);

  v1::UploadMeshResponse response;
  if (!IsTaken(Send(*state_->stub, header, bytes, chunk_count, response))) return false;
  Check(header.mesh_hash() == HashMesh(bytes) && header.size_bytes() == bytes.size(),
        "a mesh was taken that is not the one declared");
  const absl::StatusOr<MeshData> mesh = DecodeMesh(bytes, kMaxMaterials);
  Check(mesh.ok() && mesh->triangles.size() == response.triangle_count(), "the triangle count");
  return true;
}

int FuzzedServer::Play(std::string_view input) {
  Draw draw(input);
  Stub& stub = *state_->stub;
  v1::CreateWorldRequest create = ToProto(WorldConfig{.id = kWorld, .lock_step = true});
  while (draw.OneIn(8)) Mutate(draw, *create.mutable_space());
  if (draw.OneIn(4)) create.mutable_trace()->set_max_taps(draw.Below(kMaxTaps + 2));
  grpc::ClientContext create_context, delete_context;
  v1::CreateWorldResponse created;
  if (!IsTaken(stub.CreateWorld(&create_context, create, &created))) return 0;

  v1::WorldEdits edits = Furnish(stub, draw);
  int paths = 0;
  for (int steps = 1 + draw.Below(kMaxSteps); steps > 0; --steps) {
    Change(draw, edits);
    paths += Step(stub, edits, draw);
  }
  v1::DeleteWorldRequest request;
  request.set_world_id(kWorld);
  v1::DeleteWorldResponse deleted;
  Check(stub.DeleteWorld(&delete_context, request, &deleted).ok(), "the world is gone");
  return paths;
}

}  // namespace earshot

// The linker gives libFuzzer one of these two. Their servers last as long as the process.
extern "C" int upload_fuzz(const char* data, std::size_t size) {
  static auto* const server = new earshot::FuzzedServer;
  server->Upload({data, size});
  return 0;
}

extern "C" int world_fuzz(const char* data, std::size_t size) {
  static auto* const server = new earshot::FuzzedServer;
  server->Play({data, size});
  return 0;
}
