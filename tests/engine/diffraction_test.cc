// How much sound passes an edge.

#include "engine/physics/diffraction.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>

#include "tests/engine/obstacles.h"

namespace earshot {
namespace {

constexpr int k250Hz = 2, k4kHz = 6;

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

using DiffractionTest = BackendTest;

TEST_P(DiffractionTest, SoundBendsOverAScreenAsMaekawaMeasured) {
  for (const Transform& transform : {Transform{}, Tilt()}) {
    const std::vector<Path> paths =
        DeadRoom(Screen(), Options(), transform).Step({-5, 1.5, 0}, {5, 1.5, 0});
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
    DeadRoom scene(mesh, Options(), transform);
    const auto at = [](int step) { return Position{5, 4.4 + 0.01 * step, 0}; };
    EXPECT_LT(LargestStepDb(35, [&](int i) { return scene.Spawn({-5, 1.5, 0}, at(i)); }), 0.5);
    EXPECT_LT(LargestStepDb(35, [&](int i) { return scene.Step({-5, 1.5, 0}, at(35 - i)); }), 0.5);
    EXPECT_NEAR(LevelDb(scene.Step({-5, 1.5, 0}, {5, 7, 0})), -Db(100 + 5.5 * 5.5), 0.01);
  }
  DeadRoom scene(slab, Options(), Tilt());
  EXPECT_LT(
      LargestStepDb(30, [&](int i) { return scene.Step({-5, 1.5, 0}, {4, 4.35 + 0.01 * i, 2}); }),
      0.5);
}

TEST_P(DiffractionTest, NothingJumpsBesideARoundPillar) {
  for (const auto& [radius, facets] : {std::pair(0.4, 16), {2.0, 200}}) {
    MeshData pillar;
    AddPillar(pillar, radius, facets, -20, 20);
    DeadRoom scene(pillar, Options(), Tilt());
    const auto hear = [&, z = radius](int step) {
      return scene.Step({-5, 0, z}, {3, 0, z - 0.1 + 0.02 * step});
    };
    EXPECT_LT(LargestStepDb(40, hear), 1) << radius;
  }
}

// Rounding decides whether these listeners see the source, and must decide nothing else.
TEST_P(DiffractionTest, TheVeryEdgeOfAShadowIsSixDecibelsDown) {
  for (const Transform& transform : {Transform{}, Tilt()}) {
    DeadRoom scene(Screen(), Options(), transform);
    for (int i = 1; i <= 20; ++i) {
      const Position source = {-5, 1.5, 0}, listener = {0.5 * i, 3 + 0.15 * i, 0.3 * (i % 4)};
      EXPECT_NEAR(LevelDb(scene.Spawn(source, listener), k4kHz),
                  -2 * Db(2 * Distance(source, listener)), 0.1)
          << i;
    }
  }
}

TEST_P(DiffractionTest, APoleNeitherMufflesNorFlickers) {
  MeshData round, square = Ground(20), post = Ground(20);
  AddPillar(round, 0.05, 12, -5, 5);
  AddBox(square, {-0.05, 0, -0.05}, {0.05, 4, 0.05});
  AddBox(post, {-0.05, 0, -0.05}, {0.05, 1.49, 0.05});
  for (const auto& [mesh, transform] :
       {std::pair(round, Tilt()), {square, Transform{}}, {post, Transform{}}}) {
    DeadRoom scene(mesh, Options(), transform);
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
    DeadRoom scene(mesh, Options(), transform);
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
    const auto paths = DeadRoom(mesh, Options(), {}, Uniform(0.2f, 0)).Step(source, listener);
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
  DeadRoom scene(Screen(), Options());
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
  DeadRoom scene(Screen(), Options());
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

EARSHOT_TEST_ON_EVERY_BACKEND(DiffractionTest);

}  // namespace
}  // namespace earshot
