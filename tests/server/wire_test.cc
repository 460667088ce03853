// What a client written from the proto files alone would see.

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <cstdint>
#include <cstring>
#include <random>
#include <tuple>

#include "earshot/v1/service.grpc.pb.h"
#include "fuzz/server_fuzz.h"
#include "proto/convert.h"
#include "proto/grpc_status.h"
#include "proto/mesh_codec.h"
#include "tests/server/server_fixture.h"

namespace earshot {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

class WireTest : public ServerFixture {
 protected:
  WireTest() { Connect(); }

  void Connect() {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);  // Keeps the receive window at 64 KiB.
    channel_ = grpc::CreateCustomChannel(server_->address(), grpc::InsecureChannelCredentials(),
                                         arguments);
    stub_ = v1::AcousticsService::NewStub(channel_);
  }

  // Sends one serialized request to any method, and returns its first response.
  absl::StatusOr<std::string> Call(const std::string& method, const std::string& request) {
    grpc::ClientContext context;
    const grpc::Slice slice(request);
    grpc::CompletionQueue queue;
    const auto call = grpc::GenericStub(channel_).PrepareUnaryCall(
        &context, method, grpc::ByteBuffer(&slice, 1), &queue);
    grpc::ByteBuffer response;
    grpc::Status status;
    call->StartCall();
    call->Finish(&response, &status, this);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    grpc::Slice whole;
    if (status.ok()) status = response.DumpToSingleSlice(&whole);
    if (!status.ok()) return FromGrpc(status);
    return std::string(whole.begin(), whole.end());
  }

  absl::Status Upload(const MeshHash& hash, std::uint64_t size, const std::string& bytes) {
    grpc::ClientContext context;
    v1::UploadMeshResponse response;
    const auto stream = stub_->UploadMesh(&context, &response);
    v1::UploadMeshRequest request;
    request.set_mesh_hash(hash);
    request.set_size_bytes(size);
    stream->Write(request);
    request.Clear();
    for (std::size_t at = 0; at < bytes.size(); at += 7) {
      request.set_chunk(bytes.substr(at, 7));
      stream->Write(request);
    }
    stream->WritesDone();
    return FromGrpc(stream->Finish());
  }

  std::vector<std::string> Missing(const std::vector<MeshHash>& hashes) {
    grpc::ClientContext context;
    v1::FindMissingMeshesRequest request;
    for (const MeshHash& hash : hashes) request.add_mesh_hashes(hash);
    v1::FindMissingMeshesResponse response;
    EXPECT_TRUE(stub_->FindMissingMeshes(&context, request, &response).ok());
    return {response.mesh_hashes().begin(), response.mesh_hashes().end()};
  }

  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::AcousticsService::Stub> stub_;
};

TEST_F(WireTest, HealthSaysServing) {
  const std::string serving = "\x08\x01";  // status: SERVING
  EXPECT_EQ(Must(Call("/grpc.health.v1.Health/Check", "")), serving);
  EXPECT_EQ(Must(Call("/grpc.health.v1.Health/Check",
                      "\x0a\x1b"  // service:
                      "earshot.v1.AcousticsService")),
            serving);
}

TEST_F(WireTest, ReflectionListsAndDescribesEachService) {
  const std::string method = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  const std::string listing = Must(Call(method, "\x3a\x01*"));  // list_services: "*"
  for (const auto& [service, call] : {std::pair("earshot.v1.AcousticsService", "DriveWorld"),
                                      std::pair("grpc.health.v1.Health", "Watch")}) {
    EXPECT_THAT(listing, HasSubstr(service));
    std::string request = {'\x22', static_cast<char>(std::strlen(service))};
    request += service;  // file_containing_symbol
    EXPECT_THAT(Must(Call(method, request)), HasSubstr(call));
  }
}

TEST_F(WireTest, ARefusalNamesItsEntryByKindAndId) {
  v1::StepWorldRequest request;
  request.set_world_id(Must(connection_->CreateWorld({.lock_step = true})));
  *request.mutable_edits() =
      ToProto(WorldEdits{.removed_sources = {7},
                         .atmosphere = Atmosphere{.humidity_percent = -1},
                         .sources = {{.id = 7, .radius = -1}},
                         .listeners = {{{.id = 8, .position_m = {1e99, 0, 0}}}}});
  grpc::ClientContext context;
  v1::StepWorldResponse response;
  const auto stream = stub_->StepWorld(&context, request);
  ASSERT_TRUE(stream->Read(&response));
  std::vector<std::tuple<v1::EntryKind, std::uint64_t, bool>> refused;
  for (const v1::Refusal& refusal : response.report().refusals()) {
    refused.emplace_back(refusal.kind(), refusal.id(), refusal.is_removal());
  }
  using testing::FieldsAre;
  EXPECT_THAT(refused, ElementsAre(FieldsAre(v1::ENTRY_KIND_SOURCE, 7, true),
                                   FieldsAre(v1::ENTRY_KIND_ATMOSPHERE, 0, false),
                                   FieldsAre(v1::ENTRY_KIND_SOURCE, 7, false),
                                   FieldsAre(v1::ENTRY_KIND_LISTENER, 8, false)));
}

TEST_F(WireTest, AnUploadMustMatchWhatItDeclares) {
  const std::string bytes = EncodeMesh(Room());
  const MeshHash hash = HashMesh(bytes);
  const MeshHash other(64, 'a');
  EXPECT_THAT(Upload(other, bytes.size(), bytes), FailsWith(StatusCode::kInvalidArgument, hash));
  EXPECT_THAT(Upload("room", bytes.size(), bytes),
              FailsWith(StatusCode::kInvalidArgument, "'room'"));
  EXPECT_THAT(Upload(hash, bytes.size() - 1, bytes),
              FailsWith(StatusCode::kInvalidArgument, "more than size_bytes"));
  EXPECT_THAT(Upload(hash, kMaxMeshBytes, bytes),
              FailsWith(StatusCode::kInvalidArgument, "ended after"));
  EXPECT_THAT(Upload(hash, UINT64_MAX, bytes), FailsWith(StatusCode::kResourceExhausted, "limit"));
  EXPECT_THAT(Missing({hash, other}), ElementsAre(hash, other));

  EXPECT_EQ(Upload(hash, bytes.size(), bytes), absl::OkStatus());
  EXPECT_EQ(Upload(hash, bytes.size(), bytes), absl::OkStatus());
  EXPECT_THAT(Missing({hash, other}), ElementsAre(other));
}

TEST_F(WireTest, BytesThatAreNoRequestAreRefused) {
  for (const std::string method : {"DriveWorld", "Listen", "StepWorld"}) {
    EXPECT_THAT(Call("/earshot.v1.AcousticsService/" + method, "\xff\xff\xff"),
                FailsWith(StatusCode::kInvalidArgument, method + "Request"));
  }
}

TEST_F(WireTest, MisshapenEntriesAreRefusedAndClosingTheStreamEndsItWell) {
  v1::DriveWorldRequest request;
  request.set_world_id(Must(connection_->CreateWorld({.lock_step = true})));
  v1::WorldEdits& edits = *request.mutable_edits();
  (*edits.mutable_materials()->mutable_named())["tin"].add_absorption(0.1f);
  edits.add_instances()->add_linear(1);
  edits.add_instances()->set_walls(static_cast<v1::Walls>(9));
  edits.add_directivities()->add_gains_db(0);
  edits.add_capsules()->mutable_start();
  edits.add_volumes()->set_shape(static_cast<v1::Shape>(9));
  edits.add_volumes()->add_loss_db_per_m(1);
  edits.add_sources()->set_id(4);
  edits.add_listeners()->set_id(5);
  grpc::ClientContext context;
  const auto stream = stub_->DriveWorld(&context);
  stream->Write(request);
  stream->WritesDone();

  v1::DriveWorldResponse response;
  ASSERT_TRUE(stream->Read(&response));
  EXPECT_EQ(response.report().applied_requests(), 1);
  const auto says = [](const char* words) {
    return FailsWith(StatusCode::kInvalidArgument, words);
  };
  EXPECT_THAT(
      FromProto(response.report()).refusals,
      ElementsAre(says("material 'tin'"), says("rows of 8"), says("instance 0: linear"),
                  says("instance 0: unknown kind of walls 9"), says("capsule 0: end is missing"),
                  says("volume 0: unknown shape 9"), says("volume 0: loss_db_per_m"),
                  says("source 4: position_m"), says("listener 5: position_m")));
  EXPECT_FALSE(stream->Read(&response));
  EXPECT_TRUE(stream->Finish().ok());
}

TEST_F(WireTest, ClosingTheStreamWaitsForGeometryThatWasHeldBack) {
  v1::DriveWorldRequest request;
  request.set_world_id(Must(connection_->CreateWorld({.space = Space::Unreal()})));
  request.mutable_edits()->add_instances()->set_mesh_hash(Must(connection_->UploadMesh(Room())));
  grpc::ClientContext context;
  const auto stream = stub_->DriveWorld(&context);
  stream->Write(request);
  stream->Write({});
  stream->WritesDone();
  v1::EditReport report;
  for (v1::DriveWorldResponse response; stream->Read(&response);)
    MergeReport(response.report(), report);
  EXPECT_EQ(report.applied_requests(), 2);
  EXPECT_EQ(report.refusals_size(), 0);
  EXPECT_TRUE(stream->Finish().ok());
}

TEST_F(WireTest, AStalledReaderSkipsToTheNewestPacketAndHoldsUpNobody) {
  Restart({.metrics = kAnyPort});
  Connect();
  v1::ListenRequest request;
  request.set_world_id(SteppedWorld(32, 1));
  request.set_listener_id(1);
  grpc::ClientContext context;
  const auto stalled = stub_->Listen(&context, request);
  stalled->WaitForInitialMetadata();

  // Each packet is some 30 kB, so the window fills after a few.
  constexpr int kLastUpdate = 30;
  for (int update = 2; update <= kLastUpdate; ++update) {
    ASSERT_EQ(Must(connection_->Step(request.world_id(), {})).packets.at(0).update, update);
  }
  int received = 0;
  for (v1::ListenResponse response; response.packet().update() < kLastUpdate; ++received) {
    ASSERT_TRUE(stalled->Read(&response));
  }
  EXPECT_LT(received, 10);
  EXPECT_EQ(Metric("earshot_packets_superseded_total"), kLastUpdate - 1 - received);

  // Nor can it keep the server from stopping.
  for (int i = 0; i < 10; ++i) Must(connection_->Step(request.world_id(), {}));
  server_.reset();
  for (v1::ListenResponse response; stalled->Read(&response);) {
  }
  EXPECT_FALSE(stalled->Finish().ok());
}

TEST(FuzzTargets, PassOnSeededInputsAndReachTheEngine) {
  std::mt19937 random(1);
  const auto input = [&] {
    std::string bytes(200, 0);
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  };
  FuzzedServer server;
  int taken = 0;
  for (int i = 0; i < 100; ++i) taken += server.Upload(input());
  EXPECT_THAT(taken, testing::AllOf(testing::Gt(25), testing::Lt(90)));
  EXPECT_GT(server.Play(""), 2);
  for (int i = 0; i < 4; ++i) server.Play(input());
}

}  // namespace
}  // namespace earshot
