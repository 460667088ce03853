// Direct passes, packet forms and queries.

#include <grpcpp/create_channel.h>

#include <cmath>
#include <set>

#include "earshot/v1/service.grpc.pb.h"
#include "packet/compact/receiver.h"
#include "packet/compact/sender.h"
#include "proto/grpc_status.h"
#include "tests/server/server_fixture.h"

namespace earshot {
namespace {

using PassesTest = ServerFixture;
using QueryWorldTest = ServerFixture;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::FloatNear;
using testing::IsEmpty;
using enum absl::StatusCode;

// The next update is ten seconds off, so only a direct pass can bring the new pose.
TEST_F(PassesTest, ANewPoseIsHeardBetweenUpdates) {
  Restart({.rate_hz = 0.1});
  const std::string world = Must(connection_->CreateWorld({}));
  const auto game = connection_->Drive(world, {.form = PacketForm::kPlainFast});
  ASSERT_EQ(game->Send(Furnish(1, 1)), absl::OkStatus());
  const Packet first = Must(game->Next(kPatience)).front();
  const auto ears = connection_->Listen(world, 1, {PacketForm::kCompact});
  const auto plain = connection_->Listen(world, 1);

  ASSERT_EQ(game->Send({.sources = {{1, {5, 1.5, 1.5}}}, .tick = 4}), absl::OkStatus());
  Packet packet = first;
  while (packet.paths.front().delay_s > 0.01f) packet = Must(game->Next(kPatience)).front();
  EXPECT_NEAR(packet.paths.front().delay_s, 2 / 343.2, 1e-5);
  if (packet.update != first.update) GTEST_SKIP() << "this machine is too slow to tell";
  EXPECT_GT(packet.pass, first.pass);
  EXPECT_EQ(packet.tick, 0);
  EXPECT_EQ(packet.sources.front().late.energy, first.sources.front().late.energy);
  EXPECT_THAT(plain->Next({}), FailsWith(kDeadlineExceeded, ""));

  Receiver receiver;
  while (PathsDb(receiver.packet(), 1, PathKind::kDirect) < -7) {
    for (const std::string& bytes : Must(ears->NextDatagrams(kPatience)).datagrams) {
      ASSERT_EQ(receiver.Receive(bytes, 0), absl::OkStatus());
    }
    receiver.Refresh(0);
  }
  EXPECT_NEAR(PathsDb(receiver.packet(), 1, PathKind::kDirect), -6.02, 0.5);
}

TEST_F(PassesTest, EachListenerKeepsToItsBudgetAndLearnsNothingUnderItsFloor) {
  const std::string world = Must(connection_->CreateWorld({.lock_step = true}));
  WorldEdits edits = Furnish(24, 2);
  edits.listeners[0].listener.bits_per_second = 16'000;
  edits.sources[0].level_db = 15;
  edits.sources[1].muted = true;
  const auto game = connection_->Drive(world, {.form = PacketForm::kCompact});
  Must(game->Sync(kPatience));

  std::size_t bits[2] = {};
  Receiver receivers[2];
  constexpr int kSteps = 10;
  for (int step = 0; step < kSteps; ++step) {
    for (Source& source : edits.sources) source.position_m[0] += 0.4;
    edits.tick = 100 + step;
    Must(connection_->Step(world, edits));
    for (std::set<ListenerId> waiting = {1, 2}; !waiting.empty();) {
      for (const auto& [listener, datagrams] : Must(game->NextDatagrams(kPatience))) {
        waiting.erase(listener);
        for (const std::string& bytes : datagrams) {
          EXPECT_LE(bytes.size(), kMaxDatagramBytes);
          bits[listener - 1] += 8 * bytes.size();
          ASSERT_EQ(receivers[listener - 1].Receive(bytes, 0.1 * step), absl::OkStatus());
        }
      }
    }
  }
  EXPECT_LT(bits[0], 16'000 * 1.2);
  EXPECT_THAT(bits[1], AllOf(testing::Gt(64'000), testing::Lt(128'000 * 1.2)));
  receivers[1].Refresh(0.1 * kSteps);
  const Packet& packet = receivers[1].packet();
  EXPECT_EQ(packet.sources.size(), 22);
  EXPECT_EQ(packet.StateOf(1, 0), SourceState::kInaudible);
  EXPECT_EQ(packet.StateOf(2, 0), SourceState::kInaudible);
  EXPECT_EQ(packet.StateOf(99, 100 + kSteps), SourceState::kPending);
}

// Passes follow each other closely, so that many of the queries and edits cut in on one.
TEST_F(PassesTest, PlayersComeAndGoAmidQueriesWhileOthersGoOnHearing) {
  Restart({.direct_rate_hz = 1000});
  const std::string world = Must(connection_->CreateWorld({}));
  const auto game = connection_->Drive(world, {.form = PacketForm::kCompact});
  const WorldEdits edits = Furnish(2, 6);
  ASSERT_EQ(game->Send(edits), absl::OkStatus());
  Must(game->Sync(kPatience));
  const auto stays = connection_->Listen(world, 1, {PacketForm::kPlainFast});
  Must(stays->Next(kPatience));
  for (int round = 0; round < 10; ++round) {
    const auto leaves = connection_->Listen(world, 6, {PacketForm::kCompact});
    ASSERT_EQ(game->Send({.removed_listeners = {6}}), absl::OkStatus());
    absl::Status status;
    while (status.ok()) status = leaves->NextDatagrams(kPatience).status();
    EXPECT_THAT(status, FailsWith(kNotFound, "no listener 6"));
    EXPECT_EQ(Must(connection_->Query(world, {.source_ids = {1}})).size(), 5);
    ASSERT_EQ(game->Send({.listeners = {edits.listeners[5]}}), absl::OkStatus());
    Must(game->Sync(kPatience));
    EXPECT_EQ(Must(stays->Next(kPatience)).sources.size(), 2);
  }
}

TEST_F(PassesTest, AnUnknownFormOrABadBudgetIsRefusedByName) {
  const std::string world = SteppedWorld(1, 1);
  const auto stub = v1::AcousticsService::NewStub(
      grpc::CreateChannel(server_->address(), grpc::InsecureChannelCredentials()));
  v1::ListenRequest request;
  request.set_world_id(world);
  request.set_listener_id(1);
  request.set_form(static_cast<v1::PacketForm>(9));
  grpc::ClientContext context;
  EXPECT_THAT(FromGrpc(stub->Listen(&context, request)->Finish()),
              FailsWith(kInvalidArgument, "unknown packet form 9"));
  EXPECT_THAT(Must(connection_->Step(
                       world, {.listeners = {{.listener = {.id = 1, .bits_per_second = 64}}}}))
                  .report.refusals,
              ElementsAre(FailsWith(kInvalidArgument, "listener 1: bits_per_second is 64")));
}

// Nobody reads this world's packets, and at first it has no listener.
TEST_F(QueryWorldTest, SaysWhatAGuardHearsAndWhoHearsWhom) {
  const std::string world = Must(connection_->CreateWorld({}));
  const auto game = connection_->Drive(world, {.receive_packets = false});
  WorldEdits edits = Furnish(1, 0);
  edits.materials = {.others = Uniform(1, 0, 30)};
  edits.sources = {{.id = 1, .position_m = {5, 2, 4}, .level_db = 70}};
  ASSERT_EQ(game->Send(edits), absl::OkStatus());
  Must(game->Sync(kPatience));
  const std::vector<Listener> guards = {{1, {7, 2, 4}}, {2, {15, 2, 4}, 10}, {3, {15, 2, 4}, 30}};
  const auto hears = [](ListenerId listener, float level_db, bool sees) {
    return AllOf(Field(&Hearing::listener, listener), Field(&Hearing::source, 1),
                 Field(&Hearing::level_db, FloatNear(level_db, 0.3f)),
                 Field(&Hearing::direction, ElementsAre(FloatNear(-1, 1e-3f), 0, 0)),
                 Field(&Hearing::has_line_of_sight, sees), Field(&Hearing::one_shot, ""));
  };
  const auto expected = ElementsAre(hears(1, 70 - 6, true), hears(2, 70 - 20 - 30, false));
  EXPECT_THAT(Must(connection_->Query(
                  world, {.source_ids = {1}, .listeners = guards, .one_shot_bytes = 0})),
              expected);

  WorldEdits players;
  for (const Listener& guard : guards) players.listeners.push_back({guard});
  ASSERT_EQ(game->Send(players), absl::OkStatus());
  Must(game->Sync(kPatience));
  EXPECT_THAT(Must(connection_->Query(world, {.source_ids = {1}, .one_shot_bytes = 0})), expected);
}

TEST_F(QueryWorldTest, RefusesBadQueriesAndGoesOn) {
  const std::string world = SteppedWorld(1, 4);
  EXPECT_THAT(connection_->Query("nowhere", {}), FailsWith(kNotFound, "nowhere"));
  EXPECT_THAT(connection_->Query(world, {.source_ids = {8}}), FailsWith(kNotFound, "source id 8"));
  EXPECT_THAT(connection_->Query(world, {.source_ids = {1}, .one_shot_bytes = 63}),
              FailsWith(kInvalidArgument, "one_shot_bytes is 63"));
  EXPECT_THAT(
      connection_->Query(world, {.sources = std::vector<Source>(4000), .one_shot_bytes = 1200}),
      FailsWith(kResourceExhausted, "16000 pairs"));
  EXPECT_THAT(Must(connection_->Query(world, {})), IsEmpty());
  for (const Hearing& hearing :
       Must(connection_->Query(world, {.source_ids = {1}, .one_shot_bytes = 64}))) {
    EXPECT_THAT(hearing.one_shot.size(), AllOf(testing::Gt(16), testing::Le(64)));
  }
}

}  // namespace
}  // namespace earshot
