// A match so large that most pairs keep their taps and routes for a few updates.

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "tests/engine/obstacles.h"

namespace earshot {
namespace {

constexpr SourceId kSources = 40;
constexpr ListenerId kListeners = 32;

class PaceTest : public BackendTest {
 protected:
  // Everyone circles a place of their own at 5 m/s, in the first of TwoRooms().
  static Position At(std::uint64_t walker, int step) {
    std::mt19937_64 random(walker);
    std::uniform_real_distribution<double> share;
    const double x = 2 + 6 * share(random), z = 2 + 4 * share(random);
    const double y = 1 + 2 * share(random), angle = 6 * share(random) + step / 3.0;
    return {x + 1.5 * std::cos(angle), y, z + 1.5 * std::sin(angle)};
  }

  static void Step(Room& room, int step) {
    for (SourceId id = 0; id < kSources; ++id) room.PlaceSource(id, At(id, step));
    for (ListenerId id = 0; id < kListeners; ++id) room.PlaceListener(id, At(kSources + id, step));
    room.Update(1);
  }
};

TEST_P(PaceTest, EveryPairHasItsStraightPathAndItsLevelAtEveryUpdate) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 1), Options());
  for (int step = 0; step < 6; ++step) {
    Step(room, step);
    for (ListenerId listener = 0; listener < kListeners; ++listener) {
      for (SourceId source = 0; source < kSources; ++source) {
        const Heard heard = Heard::In(room.world().packets()[listener], source);
        const double distance_m = Distance(At(source, step), At(kSources + listener, step));
        ASSERT_TRUE(heard.audible);
        ASSERT_TRUE(std::ranges::is_sorted(heard.paths, {}, &Path::delay_s));
        ASSERT_EQ(heard.paths[0].kind, PathKind::kDirect);
        ASSERT_NEAR(heard.paths[0].delay_s, distance_m / kSpeed, 1e-5);
        ASSERT_GE(heard.late.onset_s, heard.paths[0].delay_s);
        // A diffuse field is 16 pi (1 - a) / (S a), and falls along Barron's line: 0.8 s for 60 dB.
        // Walls close by add a little.
        const double barron_db = Db(16 * M_PI * 0.8 / (304 * 0.2)) - 75 * distance_m / kSpeed;
        ASSERT_NEAR(Db(heard.Reflected()), barron_db + 0.5, 3) << step;
      }
    }
  }
}

TEST_P(PaceTest, TheQuietestSourceIsHeardAsSoonAsItComesIntoSight) {
  Room room(TwoRooms(), Uniform(0.2f, 0.5f), Options());
  const Position listener = {8, 1.5, 4};
  room.PlaceListener(kListeners, listener);
  const auto is_direct = [](const Path& path) { return path.kind == PathKind::kDirect; };
  // The doorway, at x = 10 from z = 3.5 to 4.5, shows z = 2 to 6 at x = 16.
  for (int step = 0; step < 9; ++step) {
    const double z = 0.7 + 0.8 * step;
    room.PlaceSource(kSources, {16, 1.5, z});
    Step(room, step);
    const Heard heard = Heard::In(room.world().packets().back(), kSources);
    EXPECT_EQ(std::ranges::any_of(heard.paths, is_direct), z > 2 && z < 6) << step;
    EXPECT_GT(heard.Unreflected(), 0) << step;
    EXPECT_GT(heard.Reflected(), 0) << step;
  }
}

TEST_P(PaceTest, AMuffledSourceHasItsWallsAtEveryUpdate) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddWall(mesh, 13, 4, 13, 20, 0, 4);
  Material material = Uniform(0.2f, 0.5f);
  material.transmission_loss_db.fill(30);
  Room room(mesh, material, Options());
  const Position listener = {8, 1.5, 4};
  room.PlaceListener(kListeners, listener);
  for (int step = 0; step < 6; ++step) {
    const Position source = {16, 1.5, step % 2 == 0 ? 4.5 : 3.5};
    room.PlaceSource(kSources, source);
    Step(room, step);
    const Heard heard = Heard::In(room.world().packets().back(), kSources);
    const auto straight = std::ranges::find(heard.paths, PathKind::kTransmitted, &Path::kind);
    ASSERT_NE(straight, heard.paths.end());
    EXPECT_NEAR(Db(straight->energy[k1kHz] * std::pow(Distance(source, listener), 2)),
                step % 2 == 0 ? -60 : -30, 0.1);
  }
}

TEST_P(PaceTest, AQuietRunnersSoundBendsAsForOneWhoSpawnsThere) {
  MeshData mesh = BoxMesh({20, 4, 8});
  AddPartition(mesh, 10, 3.5, 0.3);
  AddBox(mesh, {13, 0, 3.6}, {13.6, 4, 4.2});
  DeadRoom match(mesh, Options()), lone(mesh, Options());
  const Position listener = {5, 1.5, 1};
  match.PlaceListener(kListeners, listener);
  // Across the shadow of the pillar, whose nearer side changes on the way.
  for (int step = 0; step < 12; ++step) {
    const Position source = {16, 1.5, 0.6 + 0.5 * step};
    match.PlaceSource(kSources, source);
    Step(match, step);
    EXPECT_NEAR(LevelDb(match.Paths(kListeners, kSources)), LevelDb(lone.Spawn(source, listener)),
                1)
        << step;
  }
}

// With so many listeners, each follows only its 40 loudest sources closely.
TEST_P(PaceTest, AFaintSourceIsHeardAtOnceInSightOrWhenLouderAndSoonOtherwise) {
  constexpr ListenerId kCrowd = 104;
  constexpr SourceId kFaint = kSources;
  DeadRoom room(TwoRooms(), Options());
  for (SourceId id = 0; id < kSources; ++id) room.PlaceSource(id, At(id, 0));
  for (ListenerId id = 0; id < kCrowd; ++id) room.PlaceListener(id, {8, 1.5, 4});
  // How many listeners have its first path at this length. Their turns differ.
  const auto count_after = [&](double z, float level_db, int updates) {
    EXPECT_TRUE(room.world()
                    .SetSource({.id = kFaint, .position_m = {16, 1.5, z}, .level_db = level_db})
                    .ok());
    room.Update(updates);
    const double length_m =
        z > 2 ? std::hypot(8, 4 - z) : std::hypot(2, 0.5) + std::hypot(6, 3.5 - z);
    ListenerId count = 0;
    for (ListenerId id = 0; id < kCrowd; ++id) {
      const std::vector<Path> paths = room.Paths(id, kFaint);
      count += !paths.empty() && std::fabs(paths[0].delay_s * kSpeed - length_m) < 0.01 ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(count_after(0.5, 40, 1), kCrowd);
  EXPECT_EQ(count_after(1, 40, 4), kCrowd);
  EXPECT_EQ(count_after(1.5, 140, 1), kCrowd);
  EXPECT_EQ(count_after(1.5, 40, 1), kCrowd);
  EXPECT_EQ(count_after(2.2, 40, 1), kCrowd);
}

TEST_P(PaceTest, ALoneRunnerHasTheRoomsLevelAndDecay) {
  Room room(BoxMesh(kRoomSize), Uniform(0.05f, 1), Options());
  for (SourceId id = 0; id < 16; ++id) room.PlaceSource(id, kRoomSource);
  for (int step = 9; step >= 0; --step) {
    room.PlaceListener(0, {7, 1.5, 5 - 0.4 * step});
    room.Update(1);
  }
  // As in DecayTest.
  for (SourceId id = 0; id < 16; ++id) {
    const Heard heard = Heard::In(room.world().packets()[0], id);
    EXPECT_NEAR(Db(heard.Reflected()), 4.72, 0.5);
    EXPECT_NEAR(heard.late.decay_s[k1kHz], 3.34, 0.05 * 3.34);
  }
}

TEST_P(PaceTest, ThriftSlowsTheQuietAndLeavesTheLoudestTheirQuality) {
  const auto play = [](int thrift) {
    Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.5f), Options());
    room.world().SetBudget({.thrift = thrift});
    for (int step = 0; step < 6; ++step) {
      room.PlaceListener(0, At(kSources, step));
      room.PlaceListener(1, kRoomSource);
      for (SourceId id = 0; id < kSources; ++id) {
        const float level_db = id < 4 ? 100 : 60;
        EXPECT_TRUE(room.world()
                        .SetSource({.id = id, .position_m = At(id, step), .level_db = level_db})
                        .ok());
      }
      room.Update(1);
    }
    return std::pair(room.world().packets()[0], room.world().stats().slowed_pairs);
  };
  const auto [usual, none] = play(0);
  EXPECT_EQ(none, 0);
  for (const int thrift : {Budget::kMaxQuietThrift, Budget::kMaxThrift}) {
    const auto [thrifty, slowed] = play(thrift);
    EXPECT_EQ(slowed, 2 * (kSources - (kSources >> thrift)));
    for (SourceId id = 0; id < kSources; ++id) {
      const Heard heard = Heard::In(thrifty, id), wanted = Heard::In(usual, id);
      EXPECT_EQ(heard.Unreflected(), wanted.Unreflected());
      // With the same rays the loudest are the same. With half, they have the usual noise.
      const double loudest_db = thrift == Budget::kMaxThrift ? 1 : 0.01;
      EXPECT_NEAR(Db(heard.Reflected()), Db(wanted.Reflected()), id < 4 ? loudest_db : 3) << id;
    }
  }
}

TEST_P(PaceTest, NewSourcesThatDoNotFitTheBudgetWaitQuietestLast) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.5f), Options());
  for (ListenerId id = 0; id < kListeners; ++id) room.PlaceListener(id, kRoomListener);
  room.PlaceSource(kSources, kRoomSource);
  room.Update(1);
  room.world().SetBudget({.work = 0});
  for (SourceId id = 0; id < kSources; ++id) {
    room.PlaceSource(id, {0.5 + 0.1 * static_cast<double>(id), 1.5, 5});  // Ever nearer.
  }
  for (std::size_t heard = 1; heard <= kSources;) {
    const bool is_first = heard == 1;
    room.Update(1);
    const std::vector<HeardSource>& sources = room.world().packets()[0].sources;
    ASSERT_GT(sources.size(), heard);
    heard = sources.size();
    EXPECT_EQ(sources.front().id, kSources + 1 - heard);
    EXPECT_EQ(room.world().stats().waiting_pairs, kListeners * sources.front().id);
    EXPECT_TRUE(!is_first || heard < kSources / 2);
    EXPECT_EQ(room.world().PassDirect()[0].sources.size(), heard);
  }
}

TEST_P(PaceTest, AStreamOfLouderSourcesDoesNotKeepAQuietOneOut) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.5f), Options());
  for (ListenerId id = 0; id < kListeners; ++id) room.PlaceListener(id, kRoomListener);
  room.world().SetBudget({.work = 0});
  room.PlaceSource(0, kRoomSource);
  for (const SourceId first : {100, 200}) {
    for (SourceId id = first; id < first + 10; ++id) room.PlaceSource(id, {6, 1.5, 5});
    room.Update(1);
    EXPECT_EQ(Heard::In(room.world().packets()[0]).audible, first == 200);
  }
}

TEST_P(PaceTest, WorkCountsOnlyWhatIsTraced) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.5f), Options());
  room.PlaceListener(0, kRoomListener);
  room.Update(2);
  const double listener_work = room.world().stats().work;
  EXPECT_GT(listener_work, 0);
  ASSERT_TRUE(room.world().SetSource({.id = 0, .position_m = kRoomSource, .range = 1}).ok());
  room.Update(1);
  EXPECT_EQ(room.world().stats().work, listener_work);
  room.Update(60);
  EXPECT_EQ(room.world().stats().work, 0);
}

TEST_P(PaceTest, PassesInTheMiddleOfFillingChangeNoUpdate) {
  WorldOptions options = Options();
  options.spreads_fills = true;
  Room calm(TwoRooms(), Uniform(0.2f, 0.5f), options),
      paused(TwoRooms(), Uniform(0.2f, 0.5f), options);
  int passes = 0;
  for (int step = 0; step < 2; ++step) {
    for (Room* room : {&calm, &paused}) {
      room->PlaceSource(0, {16, 1.5, 1});
      room->PlaceListener(0, At(0, step));
    }
    calm.Update(1);
    ASSERT_TRUE(
        paused.world().Update({}, [&] { passes += std::ssize(paused.world().PassDirect()); }).ok());
  }
  EXPECT_GT(passes, 0);
  EXPECT_EQ(paused.Hear().Reflected(), calm.Hear().Reflected());
  EXPECT_EQ(paused.Hear().Unreflected(), calm.Hear().Unreflected());
}

EARSHOT_TEST_ON_EVERY_BACKEND(PaceTest);

}  // namespace
}  // namespace earshot
