#include "engine/physics/diffraction.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <random>

#include "tests/engine/room.h"

namespace earshot {
namespace {

constexpr int k250Hz = 2, k4kHz = 6;

// The level behind a rigid half plane, by Sommerfeld's limits on the boundary and deep in the
// shadow.
double HalfPlaneDb(double length_m, double straight_m, int band) {
  const double fresnel = 2 * (length_m - straight_m) * kBandCentresHz[band] / kSpeed;
  const double half_turn = std::acos(straight_m / length_m);
  return -Db(4 + fresnel * std::pow(2 * std::numbers::pi / (1 + std::sin(half_turn)), 2)) -
         2 * Db(length_m);
}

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

MeshData Screen() {
  MeshData mesh;
  AddWall(mesh, 0, -200, 0, 200, -200, 3);
  return mesh;
}

// Across a room 4 m high and 8 m wide, with a doorway of 1 x 2 m from `z`.
void AddPartition(MeshData& mesh, double x, double z, double thickness = 0) {
  const auto add = [&](double z0, double z1, double low) {
    thickness > 0 ? AddBox(mesh, {x, low, z0}, {x + thickness, 4, z1})
                  : AddWall(mesh, x, z0, x, z1, low, 4);
  };
  add(0, z, 0), add(z, z + 1, 2), add(z + 1, 8, 0);
}

void AddPillar(MeshData& mesh, double radius, int facets, double low, double high) {
  for (int i = 0; i < facets; ++i) {
    const double a = 2 * std::numbers::pi * i / facets;
    const double b = 2 * std::numbers::pi * ((i + 1) % facets) / facets;
    AddWall(mesh, radius * std::cos(a), radius * std::sin(a), radius * std::cos(b),
            radius * std::sin(b), low, high);
  }
}

// A room that absorbs everything, unless it is given a material, so that updates are quick.
class Scene : public Room {
 public:
  Scene(const MeshData& mesh, const WorldOptions& options, const Transform& transform = {},
        const Material& material = Uniform(1, 1))
      : Room(mesh, material, options, transform) {}

  // The paths that are not plain reflections, after one update.
  std::vector<Path> Step(const Position& source, const Position& listener) {
    PlaceSource(0, source);
    PlaceListener(0, listener);
    Update(1);
    return Paths();
  }

  // The same for a listener with no past.
  std::vector<Path> Spawn(const Position& source, const Position& listener) {
    world().RemoveListener(0).IgnoreError();
    return Step(source, listener);
  }

  std::vector<Path> Paths(std::size_t listener = 0, SourceId source = 0) {
    const Packet& packet = world().packets()[listener];
    const auto heard = std::ranges::find(packet.sources, source, &HeardSource::id);
    if (heard == packet.sources.end()) return {};
    std::vector<Path> paths;
    std::ranges::copy_if(packet.PathsOf(*heard), std::back_inserter(paths),
                         [](const Path& path) { return path.kind != PathKind::kReflected; });
    return paths;
  }
};

double LevelDb(const std::vector<Path>& paths, int band = k1kHz) {
  double energy = 1e-20;
  for (const Path& path : paths) energy += path.energy[band];
  return Db(energy);
}

double FirstMetres(const std::vector<Path>& paths) {
  return paths.empty() ? 0 : paths[0].delay_s * kSpeed;
}

// The largest change in any band from one step to the next.
double LargestStepDb(int steps, const std::function<std::vector<Path>(int)>& hear) {
  double largest_db = 0;
  std::vector<Path> last = hear(0);
  for (int step = 1; step <= steps; ++step) {
    const std::vector<Path> now = hear(step);
    for (int band = 0; band < kBandCount; ++band) {
      largest_db = std::max(largest_db, std::fabs(LevelDb(now, band) - LevelDb(last, band)));
    }
    last = now;
  }
  return largest_db;
}

TEST(DiffractionLawTest, ANarrowStripPassesWhatKirchhoffsIntegralGives) {
  // Midway on 10 m, a point `x` off the line has the detour x^2 / 5.
  for (const auto& [from_m, to_m] : {std::pair(-0.05, 0.05), {-0.2, 0.1}, {0.02, 0.15}}) {
    const auto detour = [](double x) { return static_cast<float>(x * std::fabs(x) / 5); };
    const Bands passed = PassedByStrip(detour(-from_m), detour(to_m));
    for (int band = 0; band <= k1kHz; ++band) {
      const double wavelength_m = kSpeed / kBandCentresHz[band], dx = (to_m - from_m) / 100;
      std::complex<double> blocked;
      for (int i = 0; i < 100; ++i) {
        const double x = from_m + (i + 0.5) * dx;
        blocked += std::polar(dx / std::sqrt(2.5 * wavelength_m),
                              std::numbers::pi * (0.4 * x * x / wavelength_m - 0.25));
      }
      EXPECT_NEAR(Db(passed[band]), Db(std::norm(1.0 - blocked)), 0.3) << from_m << ", " << band;
    }
  }
}

class DiffractionTest : public BackendTest {};

TEST_P(DiffractionTest, SoundBendsOverAScreenAsMaekawaMeasured) {
  for (const Transform& transform : {Transform{}, Tilt()}) {
    const std::vector<Path> paths =
        Scene(Screen(), Options(), transform).Step({-5, 1.5, 0}, {5, 1.5, 0});
    ASSERT_EQ(paths.size(), 1);
    EXPECT_EQ(paths[0].kind, PathKind::kDiffracted);
    EXPECT_NEAR(paths[0].delay_s, 0.03042, 2e-5);
    EXPECT_LT(DegreesBetween(paths[0].direction, Apply(transform, {5, 1.5, 0}),
                             Apply(transform, {0, 3, 0})),
              0.5);
    for (const auto& [band, loss_db] : {std::pair(k250Hz, 12.0), {k1kHz, 17.4}, {k4kHz, 23.2}}) {
      EXPECT_NEAR(LevelDb(paths, band), -20 - loss_db, 1.5);
    }
  }
}

TEST_P(DiffractionTest, NothingJumpsAtTheEdgeOfAShadow) {
  MeshData slab;
  AddBox(slab, {-0.5, -50, -50}, {0, 3, 50});
  for (const auto& [mesh, transform] : {std::pair(Screen(), Transform{}), {Screen(), Tilt()}}) {
    Scene scene(mesh, Options(), transform);
    const auto at = [](int step) { return Position{5, 4.4 + 0.01 * step, 0}; };
    EXPECT_LT(LargestStepDb(35, [&](int i) { return scene.Spawn({-5, 1.5, 0}, at(i)); }), 0.5);
    EXPECT_LT(LargestStepDb(35, [&](int i) { return scene.Step({-5, 1.5, 0}, at(35 - i)); }), 0.5);
    EXPECT_NEAR(LevelDb(scene.Step({-5, 1.5, 0}, {5, 7, 0})), -Db(100 + 5.5 * 5.5), 0.01);
  }
  Scene scene(slab, Options(), Tilt());
  EXPECT_LT(
      LargestStepDb(30, [&](int i) { return scene.Step({-5, 1.5, 0}, {4, 4.35 + 0.01 * i, 2}); }),
      0.5);
}

TEST_P(DiffractionTest, NothingJumpsBesideARoundPillar) {
  for (const auto& [radius, facets] : {std::pair(0.4, 16), {2.0, 200}}) {
    MeshData pillar;
    AddPillar(pillar, radius, facets, -20, 20);
    Scene scene(pillar, Options(), Tilt());
    const auto hear = [&, z = radius](int step) {
      return scene.Step({-5, 0, z}, {3, 0, z - 0.1 + 0.02 * step});
    };
    EXPECT_LT(LargestStepDb(40, hear), 1) << radius;
  }
}

// Rounding decides whether these listeners see the source, and must decide nothing else.
TEST_P(DiffractionTest, TheVeryEdgeOfAShadowIsSixDecibelsDown) {
  for (const Transform& transform : {Transform{}, Tilt()}) {
    Scene scene(Screen(), Options(), transform);
    for (int i = 1; i <= 20; ++i) {
      const Position source = {-5, 1.5, 0}, listener = {0.5 * i, 3 + 0.15 * i, 0.3 * (i % 4)};
      EXPECT_NEAR(LevelDb(scene.Spawn(source, listener), k4kHz),
                  -2 * Db(2 * Distance(source, listener)), 0.1)
          << i;
    }
  }
}

TEST_P(DiffractionTest, SoundComesFromTheDoorwayHoweverTheListenerGotThere) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddPartition(mesh, 5, 3.5);
  MeshData door;
  AddWall(door, 5, 3.4, 5, 4.6, -0.1, 2.1);
  const Position source = {2, 1.5, 1}, listener = {8, 1.5, 1};
  for (const Transform& transform : {Transform{}, Tilt()}) {
    Scene scene(mesh, Options(), transform);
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

TEST_P(DiffractionTest, SoundThreadsThreeDoorways) {
  for (const double t : {0.0, 0.3}) {
    MeshData mesh = BoxMesh({20, 4, 8});
    AddPartition(mesh, 5, 6, t), AddPartition(mesh, 10, 1, t), AddPartition(mesh, 15, 6, t);
    const double length_m = LengthOnPlan(
        {{2, 1}, {5, 6}, {5 + t, 6}, {10, 2}, {10 + t, 2}, {15, 6}, {15 + t, 6}, {18, 1}});
    for (const Transform& transform : {Transform{}, Tilt()}) {
      const auto paths = Scene(mesh, Options(), transform).Step({2, 1.5, 1}, {18, 1.5, 1});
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
TEST_P(DiffractionTest, AWindowOfAnyShapeIsPassedAtItsBestPoint) {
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
    Scene scene(mesh, Options(), Tilt());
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

TEST_P(DiffractionTest, SoundCreepsRoundAPillarAndAlongABentCorridor) {
  for (const int facets : {24, 200}) {
    MeshData pillar;
    AddPillar(pillar, 2, facets, -50, 50);
    // Two tangents and the arc between them.
    const double round_m = 2 * std::sqrt(9 - 4) + 2 * (std::numbers::pi - 2 * std::acos(2.0 / 3));
    const auto paths = Scene(pillar, Options(), Tilt()).Step({-3, 0, 0}, {3, 1, 0});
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
  EXPECT_NEAR(FirstMetres(Scene(corridor, Options()).Step({1, 1.5, 1}, {119, 1.5, 61})),
              LengthOnPlan({{1, 1}, {78, 2}, {80, 60}, {119, 61}}), 0.02);
}

TEST_P(DiffractionTest, APoleNeitherMufflesNorFlickers) {
  MeshData round, square = Ground(20), post = Ground(20);
  AddPillar(round, 0.05, 12, -5, 5);
  AddBox(square, {-0.05, 0, -0.05}, {0.05, 4, 0.05});
  AddBox(post, {-0.05, 0, -0.05}, {0.05, 1.49, 0.05});
  for (const auto& [mesh, transform] :
       {std::pair(round, Tilt()), {square, Transform{}}, {post, Transform{}}}) {
    Scene scene(mesh, Options(), transform);
    const auto hear = [&](int step) {
      const std::vector<Path> paths = scene.Step({-5, 1.5, 0}, {5, 1.5, 0.02 * (step - 12)});
      EXPECT_NEAR(LevelDb(paths, k250Hz), -20.3, 0.4) << step;
      EXPECT_NEAR(LevelDb(paths, k1kHz), -20.5, 0.5) << step;
      return paths;
    };
    EXPECT_LT(LargestStepDb(24, hear), 0.5);
    EXPECT_NEAR(LevelDb(scene.Spawn({-5, 1.5, 0}, {5, 1.5, 0})), -20.66, 0.2);
  }
}

TEST_P(DiffractionTest, SeamsAndConcaveCornersLeaveTheDirectPathAlone) {
  MeshData mesh;
  for (int x = 0; x < 10; ++x) {  // Floor boards that meet in T-junctions, and fins under them.
    AddFloor(mesh, x, 0, x + 1, 0.5 + 0.3 * x, 0);
    AddFloor(mesh, x, 0.5 + 0.3 * x, x + 1, 8, 0);
    AddWall(mesh, x + 0.5, 0, x + 0.5, 8, -1, 0);
  }
  AddWall(mesh, 0, 0, 4, 0, 0, 4), AddWall(mesh, 3.5, 0, 10, 0, 0, 3),
      AddWall(mesh, 0, 0, 0, 7, 0, 4);
  for (const Transform& transform : {Transform{}, Tilt()}) {
    Scene scene(mesh, Options(), transform);
    for (const double off : {0.03, 0.1, 0.5}) {
      const Position source = {off, off, off}, listener = {8.3, 1.5 * off, 2 * off};
      for (int band = 0; band < kBandCount; ++band) {
        EXPECT_NEAR(LevelDb(scene.Step(source, listener), band),
                    -2 * Db(Distance(source, listener)), 0.01);
      }
    }
  }
}

TEST_P(DiffractionTest, TheGroundAddsThreePathsOverABarrier) {
  const Position source = {-3, 1, 0}, listener = {4, 1.5, 2};
  for (const double thickness : {0.0, 0.4}) {
    MeshData mesh = Ground(100);
    AddBox(mesh, {0, 0, -90}, {thickness, 2.5, 90});
    const auto paths = Scene(mesh, Options(), {}, Uniform(0.2f, 0)).Step(source, listener);
    ASSERT_EQ(paths.size(), 4);
    // In order of length: the signs of the source's and the listener's heights.
    const std::array<double, 2> signs[] = {{1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    for (std::size_t i = 0; i < paths.size(); ++i) {
      const double from_y = signs[i][0] * source[1], to_y = signs[i][1] * listener[1];
      const double length_m = std::hypot(
          std::hypot(3, 2.5 - from_y) + thickness + std::hypot(4 - thickness, 2.5 - to_y), 2);
      const double straight_m = std::hypot(7, to_y - from_y, 2);
      const double bounces = 1 - (signs[i][0] + signs[i][1]) / 2;
      EXPECT_NEAR(paths[i].delay_s * kSpeed, length_m, 0.01) << i;
      EXPECT_NEAR(Db(paths[i].energy[k250Hz]),
                  HalfPlaneDb(length_m, straight_m, k250Hz) + bounces * Db(0.8), 0.2);
      EXPECT_EQ(paths[i].direction[1] < 0, to_y < 0);
    }
  }
}

TEST_P(DiffractionTest, ALargeSourceGoesOutOfSightGradually) {
  Scene scene(Screen(), Options());
  // The line from the listener grazes the edge when the source is at a height of 3 m.
  const auto hear = [&](double height, double radius) {
    scene.PlaceListener(0, {5, 3, 0});
    EXPECT_TRUE(scene.world().SetSource({.position_m = {-5, height, 0}, .radius = radius}).ok());
    scene.Update(1);
    return scene.Paths();
  };
  // At 8 kHz the level is about that of the share of its disc that is in sight.
  for (const double x : {-0.5, 0.0, 0.5}) {
    const double seen = 0.5 + (std::asin(x) + x * std::sqrt(1 - x * x)) / std::numbers::pi;
    EXPECT_NEAR(LevelDb(hear(3 + 2 * x, 2), 7), Db(seen) - 20, 1.2) << x;
  }
  EXPECT_LT(LevelDb(hear(2, 0), 7), -36);
  EXPECT_LT(LargestStepDb(40, [&](int i) { return hear(1.8 + 0.1 * i, 2); }), 2);
}

TEST_P(DiffractionTest, ASourceIgnoresTheEdgesOfItsOwner) {
  MeshData shield;
  AddWall(shield, -4, -1, -4, 1, 0, 1.85);
  Scene scene(Screen(), Options());
  const double bare_db = LevelDb(scene.Step({-5, 1.5, 0}, {5, 1.5, 0}));
  ASSERT_TRUE(scene.world().SetInstance(1, Mesh::Create(shield).value(), {}, {.owner = 7}).ok());
  ASSERT_TRUE(scene.world().SetSource({.id = 1, .position_m = {-5, 1.5, 0}, .owner = 7}).ok());
  scene.Update(1);
  EXPECT_LT(LevelDb(scene.Paths(0, 0)), bare_db - 0.02);
  EXPECT_NEAR(LevelDb(scene.Paths(0, 1)), bare_db, 0.001);
  scene.PlaceListener(0, {5, 8, 0});
  scene.Update(1);
  EXPECT_NEAR(LevelDb(scene.Paths(0, 1)), -Db(100 + 6.5 * 6.5), 0.01);
}

TEST_P(DiffractionTest, ARouteFollowsAScreenThatMoves) {
  MeshData unit;
  AddWall(unit, 0, -1, 0, 1, -1, 0);
  const auto mesh = Mesh::Create(unit).value();
  Scene scene(MeshData{}, Options());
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

TEST_P(DiffractionTest, InClutterRoutesAreReciprocalAndNoneLeavesAShutRoom) {
  int open_pairs = 0, agreeing = 0;
  for (unsigned seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    Scene scene(Clutter(random), Options(), seed == 0 ? Transform{} : Tilt());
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
TEST_P(DiffractionTest, ADoorThatShutsBehindASourceSilencesItForACrowd) {
  constexpr std::size_t kListeners = 64;
  MeshData mesh = BoxMesh({24, 4, 8}), door;
  AddPartition(mesh, 5, 6), AddPartition(mesh, 15, 0.5);
  AddWall(door, 5, 5.9, 5, 7.1, -0.1, 2.1);
  Scene scene(mesh, Options());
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

TEST_P(DiffractionTest, AServerFindsTheSameRouteOverSeveralUpdates) {
  MeshData mesh = BoxMesh({200, 4, 8});
  for (int i = 1; i < 66; ++i) AddPartition(mesh, 3 * i, i % 2 == 0 ? 1 : 6, 0.2);
  WorldOptions options = Options();
  const double length_m = FirstMetres(Scene(mesh, options).Step({2, 1.5, 1}, {11, 1.5, 1}));
  ASSERT_GT(length_m, 9);
  options.spreads_fills = true;
  Scene scene(mesh, options);
  scene.Step({2, 1.5, 1}, {11, 1.5, 1});
  EXPECT_TRUE(scene.world().stats().is_filling);
  scene.Update(12);
  EXPECT_NEAR(FirstMetres(scene.Paths()), length_m, 0.01);
}

TEST_P(DiffractionTest, ThreadsChangeNoBit) {
  if (GetParam() == Backend::kCuda) GTEST_SKIP() << "a GPU has no thread count";
  const auto play = [&] {
    std::mt19937 random(9);
    Scene scene(Clutter(random), Options());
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

EARSHOT_TEST_ON_EVERY_BACKEND(DiffractionTest);

}  // namespace
}  // namespace earshot
