#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <random>
#include <set>

#include "tests/engine/room.h"

namespace earshot {
namespace {

using SteadyTest = BackendTest;

std::set<std::uint32_t> IdsOf(const Heard& heard) {
  std::set<std::uint32_t> ids;
  for (const Path& path : heard.paths) ids.insert(path.id);
  return ids;
}

TEST_P(SteadyTest, AStillRoomIsSteadyForAMinute) {
  for (const float scattering : {0.3f, 1.0f}) {
    Room room(BoxMesh(kRoomSize), Uniform(0.2f, scattering), Options());
    room.PlaceSource(0, kRoomSource);
    room.PlaceListener(0, kRoomListener);
    room.Update(1);
    const Heard first = room.Hear();
    for (int update = 1; update < 600; ++update) {
      room.Update(1);
      const Heard now = room.Hear();
      ASSERT_NEAR(Db(now.Reflected()), Db(first.Reflected()), 0.5) << update;
      ASSERT_NEAR(now.late.decay_s[k1kHz] / first.late.decay_s[k1kHz], 1, 0.05) << update;
      ASSERT_EQ(IdsOf(now), IdsOf(first)) << update;
    }
  }
}

TEST_P(SteadyTest, AMirrorPathKeepsItsIdAsTheListenerWalks) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.05f), Options());
  room.PlaceSource(0, kRoomSource);
  std::set<std::uint32_t> floor_ids;
  for (int step = 0; step < 12; ++step) {
    room.PlaceListener(0, {3 + 0.5 * step, 1.5, 5});
    room.Update(1);
    floor_ids.insert(room.Hear().paths.at(1).id);
  }
  EXPECT_EQ(floor_ids.size(), 1);
}

TEST_P(SteadyTest, OneSeedGivesTheSamePacketsAtAnyThreadCount) {
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, 5);
  const auto run = [](int threads, std::uint64_t seed) {
    std::vector<float> numbers;
    tbb::task_arena(threads).execute([&] {
      Room room(TwoRooms(), Uniform(0.2f, 0.4f), Options({.seed = seed}));
      for (int update = 0; update < 3; ++update) {
        for (int i = 0; i < 6; ++i) {
          room.PlaceSource(i, {1.5 + 3 * i, 1, 2 + 0.3 * update});
          room.PlaceListener(i, {2.0 + 3 * i, 2, 6 - 0.3 * update});
        }
        room.Update(1);
      }
      for (const Packet& packet : room.world().packets()) {
        for (const Path& path : packet.paths) {
          numbers.insert(numbers.end(), {path.delay_s, path.direction[0], path.energy[k1kHz]});
        }
        for (const HeardSource& source : packet.sources) {
          numbers.insert(numbers.end(), {source.late.energy[k1kHz], source.late.decay_s[k1kHz]});
        }
      }
    });
    return numbers;
  };
  const std::vector<float> alone = run(1, 7);
  EXPECT_EQ(run(2, 7), alone);
  EXPECT_EQ(run(5, 7), alone);
  EXPECT_NE(run(1, 8), alone);
}

TEST_P(SteadyTest, EachOfManyListenersHearsWhatItWouldAlone) {
  constexpr int kListeners = 64;
  std::mt19937 random(5);
  std::uniform_real_distribution<double> share(0.05, 0.95);
  std::vector<Position> places(kListeners);
  for (Position& place : places) place = {20 * share(random), 4 * share(random), 8 * share(random)};

  Room crowd(TwoRooms(), Uniform(0.2f, 0.5f), Options());
  crowd.PlaceSource(0, kRoomSource);
  for (int i = 0; i < kListeners; ++i) {  // One joins at each update, and a passer-by leaves.
    crowd.PlaceListener(2 * ((i * 37) % kListeners) + 1, places[(i * 37) % kListeners]);
    crowd.PlaceListener(2 * static_cast<ListenerId>(i), kRoomListener);
    if (i % 4 == 0) crowd.Update(1);
    ASSERT_TRUE(crowd.world().RemoveListener(2 * static_cast<ListenerId>(i)).ok());
  }
  crowd.Update();

  Room lone(TwoRooms(), Uniform(0.2f, 0.5f), Options());
  for (int i = 0; i < kListeners; ++i) {
    const double alone_db = Db(lone.Settle(kRoomSource, places[i]).Reflected());
    EXPECT_NEAR(Db(crowd.Hear(2 * i + 1).Reflected()), alone_db, 1) << "listener " << i;
    ASSERT_TRUE(lone.world().RemoveListener(0).ok());
  }
}

TEST_P(SteadyTest, ASourceKeepsItsPastWhileOthersComeAndGo) {
  Room room(TwoRooms(), Uniform(0.2f, 1), Options());
  room.PlaceSource(5, {15, 1.5, 2});
  room.PlaceListener(0, kRoomListener);
  room.Update(40);
  const Heard before = room.Hear(0, 5);
  room.PlaceSource(1, kRoomSource);
  room.Update(1);
  EXPECT_NEAR(Db(room.Hear(0, 5).Reflected()), Db(before.Reflected()), 0.1);
  EXPECT_EQ(IdsOf(room.Hear(0, 5)), IdsOf(before));
}

TEST_P(SteadyTest, ATeleportOrAReusedIdStartsClean) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddBox(mesh, {50, 0, 0}, {54, 4, 4});
  for (const bool is_reused : {false, true}) {
    Room room(mesh, Uniform(0.1f, 0.5f), Options());
    ASSERT_TRUE(room.Settle(kRoomSource, kRoomListener).audible);
    if (is_reused) {
      ASSERT_TRUE(room.world().RemoveSource(0).ok());
    }
    room.PlaceSource(0, {52, 2, 2});
    room.Update(1);
    EXPECT_FALSE(room.Hear().audible);
  }
}

TEST_P(SteadyTest, TheLevelFollowsASourceThroughADoorway) {
  const Position listener = {3, 1.5, 1.5};
  Room walking(TwoRooms(), Uniform(0.2f, 0.5f), Options());
  Room standing(TwoRooms(), Uniform(0.2f, 0.5f), Options({.seed = 1}));
  walking.PlaceListener(0, listener);
  for (int step = 0; step < 14; ++step) {
    const Position source = {7.2 + 0.5 * step, 1.2, 4};
    walking.PlaceSource(0, source);
    walking.Update(1);
    EXPECT_NEAR(Db(walking.Hear().Reflected()), Db(standing.Settle(source, listener).Reflected()),
                2)
        << step;
    ASSERT_TRUE(standing.world().RemoveSource(0).ok());
  }
}

EARSHOT_TEST_ON_EVERY_BACKEND(SteadyTest);

}  // namespace
}  // namespace earshot
