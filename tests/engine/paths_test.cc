#include <cmath>
#include <numbers>
#include <random>
#include <set>

#include "tests/engine/room.h"

namespace earshot {
namespace {

using PathsTest = BackendTest;

// Checks the one tap from each wall of a box against the image-source method.
void ExpectFirstReflections(const Heard& heard, const Position& size, const Position& source,
                            const Position& listener, double mirrored, const Transform& transform) {
  for (int wall = 0; wall < 6; ++wall) {
    Position image = source;
    image[wall / 2] = 2 * (wall % 2) * size[wall / 2] - source[wall / 2];
    const double distance_m = Distance(image, listener);
    int found = 0;
    for (const Path& path : heard.Near(distance_m / kSpeed, 1e-5)) {
      if (DegreesBetween(path.direction, Apply(transform, listener), Apply(transform, image)) > 0.5)
        continue;
      ++found;
      EXPECT_EQ(path.kind, PathKind::kReflected);
      EXPECT_NEAR(Db(path.energy[k1kHz]), Db(mirrored / (distance_m * distance_m)), 0.05);
    }
    EXPECT_EQ(found, 1) << "wall " << wall;
  }
}

TEST_P(PathsTest, FirstReflectionsAreTheImageSources) {
  for (const Transform& transform : {Transform{}, Tilt()}) {
    Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.05f), Options(), transform);
    const Heard heard = room.Settle(kRoomSource, kRoomListener);

    ASSERT_EQ(heard.paths.size(), 17);
    EXPECT_EQ(heard.paths[0].kind, PathKind::kDirect);
    EXPECT_NEAR(heard.paths[0].delay_s, 15.69e-3, 1e-5);
    EXPECT_NEAR(Db(heard.paths[0].energy[k1kHz]), -14.62, 0.01);
    ExpectFirstReflections(heard, kRoomSize, kRoomSource, kRoomListener, 0.8 * 0.95, transform);
  }
}

TEST_P(PathsTest, FirstReflectionsAreFoundAnywhereInAnyBox) {
  std::mt19937 random(1);
  const auto between = [&](double a, double b) {
    return std::uniform_real_distribution(a, b)(random);
  };
  for (int trial = 0; trial < 6; ++trial) {
    const Position size = {between(4, 12), between(3, 5), between(4, 12)};
    Position source, listener;
    for (int i = 0; i < 3; ++i) {
      source[i] = between(0.4, size[i] - 0.4);
      listener[i] = between(0.4, size[i] - 0.4);
    }
    Room room(BoxMesh(size), Uniform(0.5f, 0.3f), Options({.max_taps = kMaxTaps}));
    room.PlaceSource(0, source);
    room.PlaceListener(0, listener);
    room.Update(1);
    ExpectFirstReflections(room.Hear(), size, source, listener, 0.5 * 0.7, {});
  }
}

TEST_P(PathsTest, ABounceOnASeamIsOneTap) {
  const Position source = {2.5, 1.5, 2}, listener = {7.5, 1.5, 6};
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.05f), Options());
  ExpectFirstReflections(room.Settle(source, listener), kRoomSize, source, listener, 0.8 * 0.95,
                         {});
}

TEST_P(PathsTest, ASlightlyBumpyFloorOfSmallTrianglesIsOneMirror) {
  const auto corner = [](int i, int k) {
    return Position{0.5 * i, 0.002 * std::sin(7.0 * i * k + i), 0.5 * k};
  };
  MeshData floor;
  for (int i = 0; i < 40; ++i) {
    for (int k = 0; k < 40; ++k)
      AddQuad(floor, corner(i, k), corner(i + 1, k), corner(i + 1, k + 1), corner(i, k + 1));
  }
  Room room(floor, Uniform(0, 0), Options(), Tilt());
  for (int step = 0; step < 8; ++step) {
    const Heard heard = room.Settle({5, 1.5, 3 + 1.7 * step}, {15, 1.5, 3 + 1.7 * step});
    EXPECT_EQ(heard.paths.size(), 2);
    EXPECT_NEAR(Db(heard.Reflected()), Db(1 / 109.0), 0.1);
  }
}

TEST_P(PathsTest, ARugBesideTheBounceDoesNotHideTheFloor) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddQuad(mesh, {4.6, 0.02, 1}, {9, 0.02, 1}, {9, 0.02, 7}, {4.6, 0.02, 7});
  Room room(mesh, Uniform(0.2f, 0.05f), Options());
  room.PlaceSource(0, kRoomSource);
  room.PlaceListener(0, kRoomListener);
  for (int update = 0; update < 12; ++update) {
    room.Update(1);
    EXPECT_EQ(room.Hear().Near(17.96e-3, 1e-4).size(), 1) << update;
  }
}

TEST_P(PathsTest, ARoundPillarReflectsAsAConvexMirrorAndNotAsAWall) {
  MeshData pillar;
  for (int side = 0; side < 64; ++side) {
    const double from = std::numbers::pi * side / 32,
                 to = std::numbers::pi * ((side + 1) % 64) / 32;
    AddWall(pillar, std::cos(from), std::sin(from), std::cos(to), std::sin(to), -20, 20);
  }
  Room room(pillar, Uniform(0, 0), Options({Quality::kHigh}));
  // Head on from d = 4 m, a cylinder of radius r = 1 m gives 1 / (2 d)^2 times r / (r + d).
  EXPECT_NEAR(Db(room.Settle({5, 0.1, 0}, {5, -0.1, 0}).Reflected()), Db(1 / 64.0 / 5), 2);
}

TEST_P(PathsTest, HardGroundGivesTwoPathsAndNoTail) {
  const Heard heard = Room(Ground(500), Uniform(0, 0), Options()).Settle({0, 1.5, 0}, {10, 1.5, 0});
  ASSERT_EQ(heard.paths.size(), 2);
  EXPECT_NEAR(heard.paths[0].delay_s, 29.14e-3, 1e-5);
  EXPECT_NEAR(heard.paths[1].delay_s, 30.42e-3, 1e-5);
  EXPECT_FALSE(heard.has_late);
}

TEST_P(PathsTest, ACliffGivesOneDistinctEcho) {
  MeshData mesh = Ground(500);
  AddWall(mesh, -30, 100, 40, 100, 0, 25);
  const Heard heard = Room(mesh, Uniform(0.1f, 0), Options()).Settle({0, 1.5, 0}, {10, 1.5, 0});

  ASSERT_EQ(heard.paths.size(), 3);
  const Path& echo = heard.paths[2];
  EXPECT_NEAR(echo.delay_s, std::hypot(200, 10) / kSpeed, 2e-4);
  // Off the cliff alone, and off the cliff and the ground.
  EXPECT_NEAR(Db(echo.energy[k1kHz]), Db((0.9 + 0.81) / (200 * 200 + 10 * 10)), 0.1);
  EXPECT_FALSE(heard.has_late);
}

TEST_P(PathsTest, TheEchoOfASmallFarWallHoldsOnceFound) {
  MeshData mesh = Ground(200);
  AddWall(mesh, 1, 100, 9, 100, 0, 6);
  Room room(mesh, Uniform(0, 0), Options());
  room.Settle({0, 1.5, 0}, {10, 1.5, 0});
  room.Update();
  for (int update = 0; update < 20; ++update) {
    room.Update(1);
    EXPECT_NEAR(Db(room.Hear().paths.back().energy[k1kHz]), Db(2 / 40100.0), 0.1) << update;
  }
}

TEST_P(PathsTest, AnEchoOutranksTheRoughGroundNearby) {
  MeshData mesh = Ground(150);
  AddWall(mesh, -30, 100, 40, 100, 0, 25);
  Room room(mesh, Uniform(0.1f, 0.5f), Options({.max_taps = 4}));
  EXPECT_EQ(room.Settle({0, 1.5, 0}, {10, 1.5, 0}).Near(0.5835, 1e-3).size(), 1);
}

TEST_P(PathsTest, AnAnechoicRoomGivesTheDirectPathAlone) {
  const Heard heard =
      Room(BoxMesh(kRoomSize), Uniform(1, 0.5f), Options()).Settle(kRoomSource, kRoomListener);
  ASSERT_EQ(heard.paths.size(), 1);
  EXPECT_EQ(heard.paths[0].kind, PathKind::kDirect);
  EXPECT_FALSE(heard.has_late);
  EXPECT_TRUE(std::isnan(heard.metrics.t30_s[k1kHz]));
}

TEST_P(PathsTest, TheNumberOfTapsChangesDetailButNotLoudness) {
  const auto hear = [](int taps) {
    Room room(BoxMesh(kRoomSize), Uniform(0.2f, 0.6f), Options({.max_taps = taps}));
    return room.Settle(kRoomSource, kRoomListener);
  };
  const double all_late = hear(0).Reflected();
  for (const int taps : {1, 8, kMaxTaps}) {
    const Heard heard = hear(taps);
    std::set<std::uint32_t> ids;
    for (const Path& path : heard.paths) ids.insert(path.id);
    EXPECT_EQ(ids.size(), heard.paths.size());
    EXPECT_LE(heard.paths.size(), taps + 1);
    EXPECT_GT(heard.paths.size(), std::min(taps, 16));
    EXPECT_NEAR(Db(heard.Reflected()), Db(all_late), 0.1);
  }
}

TEST_P(PathsTest, TheRoomNextDoorIsHeardFromTheDoorway) {
  MeshData mesh = TwoRooms();
  const Position listener = {14, 1, 1};
  const Heard heard = Room(mesh, Uniform(0.5f, 1), Options()).Settle({5, 1.5, 1}, listener);

  ASSERT_FALSE(heard.paths.empty());
  const Path& loudest =
      *std::ranges::max_element(heard.paths, {}, [](const Path& p) { return p.energy[k1kHz]; });
  EXPECT_EQ(loudest.kind, PathKind::kReflected);
  EXPECT_LT(DegreesBetween(loudest.direction, listener, {10, 1, 4}), 12);
}

TEST_P(PathsTest, AirTakesItsTollByDistanceAndWarmthSpeedsSound) {
  Room room({}, {}, Options());
  ASSERT_TRUE(room.world().SetAtmosphere({.temperature_c = 30, .humidity_percent = 70}).ok());
  const Heard heard = room.Settle({0, 0, 0}, {0, 0, 500});

  ASSERT_EQ(heard.paths.size(), 1);
  EXPECT_NEAR(heard.paths[0].delay_s, 500 / 349.0, 1e-3);
  // ISO 9613-2, table 2: 7.4 dB/km at 1 kHz and 59.3 dB/km at 8 kHz.
  EXPECT_NEAR(Db(heard.paths[0].energy[k1kHz]), -20 * std::log10(500) - 7.4 / 2, 0.05);
  EXPECT_NEAR(Db(heard.paths[0].energy[7]), -20 * std::log10(500) - 59.3 / 2, 0.05);
}

EARSHOT_TEST_ON_EVERY_BACKEND(PathsTest);

}  // namespace
}  // namespace earshot
