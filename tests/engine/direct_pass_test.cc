#include <gmock/gmock.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>

#include "tests/engine/room.h"

namespace earshot {
namespace {

using DirectPassTest = BackendTest;

Heard Pass(Room& room) { return Heard::In(room.world().PassDirect().front()); }

TEST_P(DirectPassTest, MovesTheStraightPathAndNothingElse) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.05f), Options(), Tilt());
  room.PlaceSource(0, kRoomSource);
  room.PlaceListener(0, kRoomListener);
  room.Update(1);
  const Heard traced = room.Hear();
  std::mt19937 random(1);
  std::uniform_real_distribution<double> step(-0.6, 0.6);
  for (std::uint32_t pass = 0; pass < 20; ++pass) {
    const Position source = {2 + step(random), 1.8 + step(random), 3 + step(random)};
    const Position listener = {7 + step(random), 1.8 + step(random), 5 + step(random)};
    room.PlaceSource(0, source);
    room.PlaceListener(0, listener);
    const Packet& packet = room.world().PassDirect().front();
    EXPECT_EQ(packet.update, 1);
    EXPECT_EQ(packet.pass, pass);

    const Heard heard = Heard::In(packet);
    EXPECT_TRUE(std::ranges::is_sorted(heard.paths, {}, &Path::delay_s));
    const Path& straight = *std::ranges::find(heard.paths, 0u, &Path::id);
    const double distance = Distance(source, listener);
    EXPECT_NEAR(straight.delay_s, distance / kSpeed, 1e-5);
    EXPECT_NEAR(Db(straight.energy[k1kHz]), -20 * std::log10(distance), 0.05);
    EXPECT_LT(DegreesBetween(straight.direction, Apply(Tilt(), listener), Apply(Tilt(), source)),
              0.2);
    EXPECT_NEAR(heard.Reflected(), traced.Reflected(), 1e-6);
    EXPECT_EQ(heard.late.decay_s, traced.late.decay_s);
  }
  EXPECT_EQ(room.Hear().paths.front().delay_s, traced.paths.front().delay_s);
}

// The reference is a second world that is updated at every step.
TEST_P(DirectPassTest, CrossesTheEdgeOfAShadowAsAnUpdateWould) {
  MeshData screen;
  AddWall(screen, 0, -50, 0, 50, -50, 3);
  for (const auto& [from, to] : {std::pair(4.9, 3.5), std::pair(3.5, 4.9), std::pair(4.4, 4.6)}) {
    Room passed(screen, Uniform(1, 0), Options()), updated(screen, Uniform(1, 0), Options());
    for (Room* room : {&passed, &updated}) {
      room->PlaceSource(0, {-5, 1.5, 0});
      room->PlaceListener(0, {5, from, 0});  // The shadow ends at 4.5.
      room->Update(1);
      room->PlaceListener(0, {5, to, 0});
    }
    updated.Update(1);
    const Heard heard = Pass(passed), expected = updated.Hear();
    ASSERT_EQ(heard.paths.size(), 1);
    EXPECT_EQ(heard.paths[0].kind, to > 4.5 ? PathKind::kDirect : PathKind::kDiffracted);
    EXPECT_NEAR(heard.paths[0].delay_s, expected.paths[0].delay_s, 1e-5);
    for (int band = 0; band < kBandCount; ++band) {
      EXPECT_NEAR(Db(heard.Unreflected(band)), Db(expected.Unreflected(band)), 0.1) << band;
    }
  }
}

TEST_P(DirectPassTest, FindsTheWallsAgainAndSeesTheNewestCapsules) {
  MeshData walls;
  AddWall(walls, 3, -12, 3, 12, -12, 12);
  AddWall(walls, 7, -12, 7, 12, -12, 12);
  Material material = Uniform(1, 0);
  material.transmission_loss_db.fill(20);
  Room room(walls, material, Options());
  room.PlaceSource(0, {0, 0, 0});
  room.PlaceListener(0, {6.5, 0, 0});
  room.Update(1);
  room.PlaceListener(0, {7.5, 0, 0});
  const auto straight_db = [&] { return Db(Pass(room).paths.front().energy[7]); };
  const double bare_db = straight_db();
  EXPECT_NEAR(bare_db, -40 - 20 * std::log10(7.5), 0.1);
  ASSERT_EQ(room.world().SetCapsule({1, {5, -1, 0}, {5, 1, 0}, 0.4}), absl::OkStatus());
  EXPECT_LT(straight_db(), bare_db - 6);
}

// The listener bobs in and out of the shadow of a screen.
TEST_P(DirectPassTest, PassAfterPassKeepsEachSourcesPathsItsOwn) {
  MeshData walls;
  AddWall(walls, 0, -50, 0, 50, -50, 3);
  Room room(walls, Uniform(1, 0), Options());
  constexpr SourceId kSources = 40;
  const auto place_of = [](SourceId id) { return Position{-2.0 - 0.25 * id, 3.2 - 0.02 * id, 0}; };
  for (SourceId id = 0; id < kSources; ++id) room.PlaceSource(id, place_of(id));
  room.PlaceListener(0, {5, 3.3, 0});
  room.Update(1);
  std::mt19937 random(2);
  for (int pass = 0; pass < 30; ++pass) {
    const Position ear = {5, std::uniform_real_distribution(2.2, 3.8)(random), 0};
    room.PlaceListener(0, ear);
    const Packet& packet = room.world().PassDirect().front();
    ASSERT_EQ(packet.sources.size(), kSources);
    std::size_t paths = 0;
    for (const HeardSource& source : packet.sources) {
      ASSERT_EQ(source.first_path, paths);
      paths += source.path_count;
      const Position at = place_of(source.id);
      const double clearance_m = at[1] + (ear[1] - at[1]) * at[0] / (at[0] - ear[0]) - 3;
      if (source.id >= 20 || std::fabs(clearance_m) < 0.02) continue;  // Those are the loudest.
      const Path& first = packet.PathsOf(source).front();
      EXPECT_EQ(first.kind, clearance_m > 0 ? PathKind::kDirect : PathKind::kDiffracted);
      EXPECT_NEAR(first.delay_s, Distance(at, ear) / kSpeed, clearance_m > 0 ? 1e-5 : 5e-4);
    }
    EXPECT_EQ(packet.paths.size(), paths);
  }
}

TEST_P(DirectPassTest, APauseMayEditAndAskAndEachPacketIsTakenOnce) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.5f), Options());
  World& world = room.world();
  constexpr ListenerId kListeners = 12;
  room.PlaceSource(0, kRoomSource);
  room.PlaceListener(0, kRoomListener);
  for (ListenerId id = 1; id < kListeners; ++id) {
    ASSERT_EQ(world.SetListener({id, kRoomListener, 200}), absl::OkStatus());
  }
  room.Update(1);
  std::atomic<ListenerId> taken = 0;
  int answers = 0;
  tbb::task_arena arena(2);
  PassHooks hooks = {.take = [&](const Packet& packet) { taken += 1 + packet.listener; },
                     .wants_pause = [] { return true; },
                     .pause =
                         [&] {
                           room.PlaceSource(0, {3, 1.5, 5});
                           const auto heard = world.Ask({.source_ids = {0}, .listener_ids = {0}});
                           answers += heard.ok() && heard->front().sources.size() == 1 ? 1 : 0;
                         }};
  const auto pass = [&] { return arena.execute([&] { return world.PassDirect(hooks).size(); }); };
  EXPECT_EQ(pass(), kListeners);
  EXPECT_EQ(taken, kListeners * (kListeners + 1) / 2);
  EXPECT_GE(answers, 5);
  EXPECT_NEAR(Pass(room).paths.front().delay_s, 4 / kSpeed, 1e-5);

  // A query after the last listener has gone drops the update.
  hooks.pause = [&] {
    for (ListenerId id = 0; id < kListeners; ++id) world.RemoveListener(id).IgnoreError();
    world.Ask({}).IgnoreError();
  };
  EXPECT_EQ(pass(), 0);
}

// Scenario 24, on the server's side.
TEST_P(DirectPassTest, NeverPassesOnWhatWasTracedForAnotherUseOfAnId) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddBox(mesh, {55, 0, 0}, {59, 4, 4});
  Room room(mesh, Uniform(0.2f, 0.5f), Options());
  World& world = room.world();
  room.PlaceListener(0, kRoomListener);
  for (SourceId id = 0; id < 4; ++id) room.PlaceSource(id, {6, 1.5, 5});
  world.SetTick(10);
  room.Update(1);

  ASSERT_EQ(world.SetSource({.id = 0, .position_m = {6, 1.5, 5}, .generation = 11}),
            absl::OkStatus());
  room.PlaceSource(1, {57, 2, 2});
  ASSERT_EQ(world.RemoveSource(2), absl::OkStatus());
  room.PlaceSource(2, {6, 1.5, 5});
  room.PlaceSource(3, {0.5, 1.5, 1});  // As a rocket might.
  const Packet& packet = world.PassDirect().front();
  EXPECT_THAT(packet.sources, testing::ElementsAre(testing::Field(&HeardSource::id, 3)));
  EXPECT_EQ(packet.StateOf(0, 11), SourceState::kPending);

  room.Update(1);
  EXPECT_EQ(world.packets().front().StateOf(0, 11), SourceState::kHeard);
  EXPECT_EQ(world.packets().front().StateOf(0, 0), SourceState::kInaudible);
  EXPECT_EQ(world.packets().front().StateOf(1, 0), SourceState::kInaudible);
}

TEST_P(DirectPassTest, AJumpPastAPillarKeepsTheStraightPathAlone) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddBox(mesh, {4.5, 0, 0.5}, {5.5, 4, 1.5});
  Room room(mesh, Uniform(0.2f, 0.5f), Options());
  room.PlaceSource(0, {1, 1.5, 1});
  room.PlaceListener(0, {5, 1.5, 7});
  room.Update(1);
  room.PlaceSource(0, {9, 1.5, 1});
  const Heard heard = Pass(room);
  EXPECT_NEAR(Db(heard.Unreflected()), -Db(16 + 36), 0.1);
  EXPECT_EQ(heard.Reflected(), 0);
}

TEST_P(DirectPassTest, AMutedSourceIsInNoPacketUntilItSounds) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 1), Options());
  World& world = room.world();
  room.PlaceListener(0, kRoomListener);
  ASSERT_EQ(world.SetSource({.id = 0, .position_m = kRoomSource, .muted = true}), absl::OkStatus());
  room.PlaceSource(1, {3, 1, 1});
  room.Update(3);
  EXPECT_FALSE(room.Hear(0, 0).audible);
  EXPECT_NEAR(room.Hear(0, 1).metrics.t30_s[k1kHz], 0.8, 0.08);
  EXPECT_FALSE(Pass(room).audible);

  room.PlaceSource(0, kRoomSource);
  EXPECT_NEAR(Db(Pass(room).Reflected()), -2.67, 0.5);  // Scenario 4's figure.
}

// Statistical theory gives room R, with a = 0.2, an energy of 16 pi (1 - a) / (S a) = -1.8 dB.
TEST_P(DirectPassTest, TheStandingReverbIsThatOfTheRoom) {
  for (const float absorption : {0.05f, 0.2f, 0.5f}) {
    Room room(BoxMesh(kRoomSize), Uniform(absorption, 0.8f), Options());
    room.PlaceListener(0, kRoomListener);
    room.Update(3);
    const LateReverb& standing = room.world().PassDirect().front().standing;
    const double eyring_s = 0.161 * 320 / (-304 * std::log(1 - absorption));
    EXPECT_NEAR(Db(standing.energy[k1kHz]), Db(50.27 * (1 - absorption) / (304 * absorption)), 1);
    EXPECT_NEAR(standing.decay_s[k1kHz], eyring_s, 0.15 * eyring_s);
  }
  Room field(Ground(500), Uniform(0.1f, 0.5f), Options());
  field.PlaceListener(0, {0, 1.5, 0});
  field.Update(1);
  EXPECT_EQ(field.world().packets().front().standing.energy, BandValues{});
}

EARSHOT_TEST_ON_EVERY_BACKEND(DirectPassTest);

}  // namespace
}  // namespace earshot
