// Which way sound goes round obstacles.

#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "tests/engine/obstacles.h"

namespace earshot {
namespace {

double LengthOf(const std::vector<Position>& points) {
  double length_m = 0;
  for (std::size_t i = 1; i < points.size(); ++i) length_m += Distance(points[i - 1], points[i]);
  return length_m;
}

// Seen from above, with (x, z) for each bend, at a height of 1.5 m.
double LengthOnPlan(const std::vector<std::array<double, 2>>& plan) {
  std::vector<Position> points;
  points.reserve(plan.size());
  for (const auto& [x, z] : plan) points.push_back({x, 1.5, z});
  return LengthOf(points);
}

double FirstMetres(const std::vector<Path>& paths) {
  return paths.empty() ? 0 : paths[0].delay_s * kSpeed;
}

using RoutesTest = BackendTest;

TEST_P(RoutesTest, SoundComesFromTheDoorwayHoweverTheListenerGotThere) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddPartition(mesh, 5, 3.5);
  MeshData door;
  AddWall(door, 5, 3.4, 5, 4.6, -0.1, 2.1);
  const Position source = {2, 1.5, 1}, listener = {8, 1.5, 1};
  for (const Transform& transform : {Transform{}, Tilt()}) {
    DeadRoom scene(mesh, Options(), transform);
    const std::vector<Path> spawned = scene.Step(source, listener);
    ASSERT_EQ(spawned.size(), 1);
    EXPECT_NEAR(FirstMetres(spawned), 7.81, 0.01);
    EXPECT_LT(DegreesBetween(spawned[0].direction, Apply(transform, listener),
                             Apply(transform, {5, 1.5, 3.5})),
              0.5);
    EXPECT_NEAR(LevelDb(spawned), HalfPlaneDb(7.81, 6, k1kHz), 0.1);

    std::vector<Path> walked = scene.Spawn(source, {8, 1.5, 7});
    for (int step = 11; step >= 0; --step) {
      const std::uint32_t id = walked.at(0).id;
      walked = scene.Step(source, {8, 1.5, 1 + 0.5 * step});
      EXPECT_TRUE(id == 0 || walked.at(0).id == id) << step;
    }
    EXPECT_NEAR(LevelDb(walked), LevelDb(spawned), 0.1);

    ASSERT_TRUE(scene.world().SetInstance(1, Mesh::Create(door).value(), transform).ok());
    EXPECT_TRUE(scene.Step(source, listener).empty());
    ASSERT_TRUE(scene.world().RemoveInstance(1).ok());
    EXPECT_NEAR(LevelDb(scene.Step(source, listener)), LevelDb(spawned), 0.1);
  }
}

TEST_P(RoutesTest, SoundThreadsThreeDoorways) {
  for (const double t : {0.0, 0.3}) {
    MeshData mesh = BoxMesh({20, 4, 8});
    AddPartition(mesh, 5, 6, t), AddPartition(mesh, 10, 1, t), AddPartition(mesh, 15, 6, t);
    const double length_m = LengthOnPlan(
        {{2, 1}, {5, 6}, {5 + t, 6}, {10, 2}, {10 + t, 2}, {15, 6}, {15 + t, 6}, {18, 1}});
    for (const Transform& transform : {Transform{}, Tilt()}) {
      const auto paths = DeadRoom(mesh, Options(), transform).Step({2, 1.5, 1}, {18, 1.5, 1});
      ASSERT_EQ(paths.size(), 1);
      EXPECT_NEAR(FirstMetres(paths), length_m, 0.02);
      EXPECT_LT(DegreesBetween(paths[0].direction, Apply(transform, {18, 1.5, 1}),
                               Apply(transform, {15 + t, 1.5, 6})),
                0.5);
      // Three bends lose more than one with the same detour.
      EXPECT_LT(LevelDb(paths), HalfPlaneDb(length_m, 16, k1kHz) - 6);
    }
  }
}

// The shortest way through a convex opening is by some point of its rim, which is searched here.
TEST_P(RoutesTest, AWindowOfAnyShapeIsPassedAtItsBestPoint) {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> across(-4, 4), away(0.3, 5);
  for (const auto& [sides, radius] : {std::pair(4, 0.2), {4, 1.0}, {3, 0.8}, {16, 0.7}}) {
    const auto rim = [&, sides = sides](int i, double size) {
      const double angle = 2 * std::numbers::pi * (i % sides + 0.5) / sides;
      return Position{0, size * std::cos(angle), size * std::sin(angle)};
    };
    MeshData mesh = BoxMesh({12, 12, 12});
    for (auto& vertex : mesh.vertices_m) {
      for (float& coordinate : vertex) coordinate -= 6;
    }
    for (int i = 0; i < sides; ++i) {
      AddQuad(mesh, rim(i, radius), rim(i + 1, radius), rim(i + 1, 20), rim(i, 20));
    }
    DeadRoom scene(mesh, Options(), Tilt());
    for (int trial = 0; trial < 12; ++trial) {
      const Position source = {-away(random), across(random), across(random)};
      const Position listener = {away(random), across(random), across(random)};
      const std::vector<Path> paths = scene.Spawn(source, listener);
      if (!paths.empty() && paths[0].kind == PathKind::kDirect) continue;
      double shortest_m = 1e9;
      for (int i = 0; i < 200 * sides; ++i) {
        const Position a = rim(i / 200, radius), b = rim(i / 200 + 1, radius);
        const double t = i % 200 / 200.0;
        const Position by = {0, std::lerp(a[1], b[1], t), std::lerp(a[2], b[2], t)};
        shortest_m = std::min(shortest_m, LengthOf({source, by, listener}));
      }
      EXPECT_NEAR(FirstMetres(paths), shortest_m, 0.03) << sides << " sides, trial " << trial;
    }
  }
}

TEST_P(RoutesTest, SoundCreepsRoundAPillarAndAlongABentCorridor) {
  for (const int facets : {24, 200}) {
    MeshData pillar;
    AddPillar(pillar, 2, facets, -50, 50);
    // Two tangents and the arc between them.
    const double round_m = 2 * std::sqrt(9 - 4) + 2 * (std::numbers::pi - 2 * std::acos(2.0 / 3));
    const auto paths = DeadRoom(pillar, Options(), Tilt()).Step({-3, 0, 0}, {3, 1, 0});
    ASSERT_FALSE(paths.empty()) << facets;
    for (const Path& path : paths) EXPECT_NEAR(path.delay_s * kSpeed, std::hypot(round_m, 1), 0.04);
  }

  MeshData corridor;
  const std::vector<std::array<double, 2>> outline = {{0, 0},    {80, 0},  {80, 60}, {120, 60},
                                                      {120, 62}, {78, 62}, {78, 2},  {0, 2}};
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const auto [a, b] = std::pair(outline[i], outline[(i + 1) % outline.size()]);
    AddWall(corridor, a[0], a[1], b[0], b[1], 0, 3);
  }
  for (const double y : {0, 3}) AddFloor(corridor, 0, 0, 120, 62, y);
  EXPECT_NEAR(FirstMetres(DeadRoom(corridor, Options()).Step({1, 1.5, 1}, {119, 1.5, 61})),
              LengthOnPlan({{1, 1}, {78, 2}, {80, 60}, {119, 61}}), 0.02);
}

TEST_P(RoutesTest, ARouteFollowsAScreenThatMoves) {
  MeshData unit;
  AddWall(unit, 0, -1, 0, 1, -1, 0);
  const auto mesh = Mesh::Create(unit).value();
  DeadRoom scene(MeshData{}, Options());
  for (const double top : {2.0, 2.3, 2.6, 2.4, 1.9, 6.0}) {
    const Transform stretched = {{{{1, 0, 0}, {0, 30, 0}, {0, 0, -40}}}, {0, top, 0}};
    ASSERT_TRUE(scene.world().SetInstance(1, mesh, stretched).ok());
    EXPECT_NEAR(FirstMetres(scene.Step({-5, 1.5, 0}, {5, 1.5, 0})), 2 * std::hypot(5, top - 1.5),
                0.005);
  }
}

// Two rooms with a doorway between them and boxes strewn about, some through the walls. A third
// room, beyond x = 20, is shut off by three overlapping sheets.
MeshData Clutter(std::mt19937& random) {
  MeshData mesh = BoxMesh({26, 4, 8});
  AddPartition(mesh, 10, 3.5, 0.2);
  AddWall(mesh, 20, 0, 20, 3, 0, 4), AddWall(mesh, 20, 3, 20, 8, 0, 2.2);
  AddWall(mesh, 20, 2.5, 20, 8, 2, 4);
  std::uniform_real_distribution<double> unit(0, 1);
  for (int i = 0; i < 12; ++i) {
    const double x = i < 4 ? 1 + 1.8 * i : 5 + 1.8 * i, z = 8 * unit(random) - 0.5;
    AddBox(mesh, {x, 0, z}, {x + 0.9, 0.5 + 4 * unit(random), z + 0.3 + unit(random)});
  }
  return mesh;
}

// Between the rows of boxes. The last two are in the shut room.
std::vector<Position> Spots(std::mt19937& random) {
  std::uniform_real_distribution<double> height(0.3, 3), across(0.3, 7.7);
  std::vector<Position> spots;
  for (const double x : {0.5, 2.3, 5.9, 9.0, 11.2, 13.5, 17.1, 18.9, 20.7, 24.3}) {
    spots.push_back({x, height(random), across(random)});
  }
  return spots;
}

TEST_P(RoutesTest, InClutterRoutesAreReciprocalAndNoneLeavesAShutRoom) {
  int open_pairs = 0, agreeing = 0;
  for (unsigned seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    DeadRoom scene(Clutter(random), Options(), seed == 0 ? Transform{} : Tilt());
    const std::vector<Position> spots = Spots(random);
    for (std::size_t i = 0; i < spots.size(); ++i) {
      scene.PlaceListener(i, spots[i]), scene.PlaceSource(i, spots[i]);
    }
    scene.Update(1);
    for (std::size_t a = 0; a < spots.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        const std::vector<Path> there = scene.Paths(a, b), back = scene.Paths(b, a);
        const bool is_shut_off = (spots[a][0] > 20) != (spots[b][0] > 20);
        EXPECT_EQ(there.empty(), is_shut_off) << seed << ": " << a << ", " << b;
        EXPECT_EQ(back.empty(), is_shut_off) << seed << ": " << b << ", " << a;
        open_pairs += is_shut_off ? 0 : 1;
        agreeing += !is_shut_off && std::fabs(LevelDb(there) - LevelDb(back)) < 1 ? 1 : 0;
      }
    }
  }
  // The two searches may settle on different ways round the boxes.
  EXPECT_GT(agreeing, 0.9 * open_pairs);
}

// With so many listeners, most routes are not looked at in every update.
TEST_P(RoutesTest, ADoorThatShutsBehindASourceSilencesItForACrowd) {
  constexpr std::size_t kListeners = 64;
  MeshData mesh = BoxMesh({24, 4, 8}), door;
  AddPartition(mesh, 5, 6), AddPartition(mesh, 15, 0.5);
  AddWall(door, 5, 5.9, 5, 7.1, -0.1, 2.1);
  DeadRoom scene(mesh, Options());
  for (std::size_t i = 0; i < kListeners; ++i) scene.PlaceListener(i, {23, 1.5, 7});
  for (const double x : {5.2, 4.8}) {
    scene.PlaceSource(0, {x, 1.5, 6.5});
    scene.Update(1);
  }
  for (std::size_t i = 0; i < kListeners; ++i) EXPECT_EQ(scene.Paths(i).size(), 1) << i;
  ASSERT_TRUE(scene.world().SetInstance(1, Mesh::Create(door).value()).ok());
  scene.Update(1);
  for (std::size_t i = 0; i < kListeners; ++i) EXPECT_TRUE(scene.Paths(i).empty()) << i;
}

TEST_P(RoutesTest, AServerFindsTheSameRouteOverSeveralUpdates) {
  MeshData mesh = BoxMesh({200, 4, 8});
  for (int i = 1; i < 66; ++i) AddPartition(mesh, 3 * i, i % 2 == 0 ? 1 : 6, 0.2);
  WorldOptions options = Options();
  const double length_m = FirstMetres(DeadRoom(mesh, options).Step({2, 1.5, 1}, {11, 1.5, 1}));
  ASSERT_GT(length_m, 9);
  options.spreads_fills = true;
  DeadRoom scene(mesh, options);
  scene.Step({2, 1.5, 1}, {11, 1.5, 1});
  EXPECT_TRUE(scene.world().stats().is_filling);
  scene.Update(12);
  EXPECT_NEAR(FirstMetres(scene.Paths()), length_m, 0.01);
}

TEST_P(RoutesTest, ThreadsChangeNoBit) {
  if (GetParam() == Backend::kCuda) GTEST_SKIP() << "a GPU has no thread count";
  const auto play = [&] {
    std::mt19937 random(9);
    DeadRoom scene(Clutter(random), Options());
    std::vector<Position> spots = Spots(random);
    std::vector<float> numbers;
    for (int update = 0; update < 3; ++update) {
      for (std::size_t i = 0; i < spots.size(); ++i) {
        spots[i][2] = 4 + 0.9 * (spots[i][2] - 4);
        scene.PlaceListener(i, spots[i]), scene.PlaceSource(i, spots[i]);
      }
      scene.Update(1);
      for (const Packet& packet : scene.world().packets()) {
        for (const Path& path : packet.paths) {
          numbers.insert(numbers.end(), {path.delay_s, path.energy[k1kHz]});
        }
      }
    }
    return numbers;
  };
  EXPECT_EQ(tbb::task_arena(1).execute(play), tbb::task_arena(3).execute(play));
}

EARSHOT_TEST_ON_EVERY_BACKEND(RoutesTest);

}  // namespace
}  // namespace earshot
