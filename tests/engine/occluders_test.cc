#include <cmath>

#include "tests/engine/tilted.h"

// Capsules, volumes, and the blocks that stand in a level.
namespace earshot {
namespace {

class OccludersTest : public TiltedTest {
 protected:
  static void Fog(Room& room, Shape shape, const Position& centre, const Position& half,
                  float loss_db_per_m) {
    const Transform box = {{{{half[0], 0, 0}, {0, half[1], 0}, {0, 0, half[2]}}}, centre};
    Volume volume = {0, shape, Compose(Lean(), box)};
    volume.loss_db_per_m[k1kHz] = loss_db_per_m;
    EXPECT_EQ(room.world().SetVolume(volume), absl::OkStatus());
  }

  static void Stand(Room& room, double x, double z, OwnerId owner = 0) {
    EXPECT_EQ(room.world().SetCapsule(
                  {0, Apply(Lean(), {x, -30, z}), Apply(Lean(), {x, 30, z}), 0.25, owner}),
              absl::OkStatus());
    room.Update(1);
  }
};

TEST_P(OccludersTest, AVolumeChargesAPathByItsLengthInside) {
  Room room = Build(Ground(30), Uniform(0, 0));
  const Heard clear = room.Settle({0, 3, 0}, {8, 3, 0});
  const auto loss_db = [&](PathKind kind, int band) {
    return Db(EnergyOf(clear, kind, band) / EnergyOf(room.Hear(), kind, band));
  };
  Fog(room, Shape::kBox, {4, 2, 0}, {2, 3, 5}, 1.5f);
  room.Update(1);
  EXPECT_NEAR(loss_db(PathKind::kDirect, k1kHz), 4 * 1.5, 0.05);
  EXPECT_NEAR(loss_db(PathKind::kReflected, k1kHz), 5 * 1.5, 0.05);
  EXPECT_NEAR(loss_db(PathKind::kDirect, 0), 0, 0.01);
  Fog(room, Shape::kEllipsoid, {4, 3, 3}, {2, 0.5, 5}, 1.5f);
  room.Update(1);
  EXPECT_NEAR(loss_db(PathKind::kDirect, k1kHz), 4 * 0.8 * 1.5, 0.05);
  EXPECT_NEAR(loss_db(PathKind::kReflected, k1kHz), 0, 0.01);
}

TEST_P(OccludersTest, SmokeInARoomAddsItsOwnRateToTheDecay) {
  for (const Quality quality : {Quality::kRealtime, Quality::kReference}) {
    Room room = Build(BoxMesh(kRoomSize), Uniform(0.2f, 0.6f), {.quality = quality});
    room.PlaceSource(0, kRoomSource);
    room.PlaceListener(0, kRoomListener);
    room.Update(1);
    Fog(room, Shape::kBox, {5, 2, 4}, {6, 3, 5}, 0.2f);
    room.Update(2);
    EXPECT_NEAR(room.Hear().metrics.t30_s[k1kHz], 60 / (60 / 0.79 + 0.2 * kSpeed), 0.025);
    EXPECT_NEAR(room.Hear().metrics.t30_s[0], 0.79, 0.04);
    ASSERT_EQ(room.world().RemoveVolume(0), absl::OkStatus());
    room.Update(1);
    EXPECT_NEAR(room.Hear().metrics.t30_s[k1kHz], 0.79, 0.05);
  }
}

TEST_P(OccludersTest, ACapsuleShadowsHighNotesSmoothlyButNotItsOwnerOrWhoeverIsInIt) {
  Room room = Build({}, {});
  room.PlaceListener(0, {0, 0, 0});
  ASSERT_EQ(room.world().SetSource({.position_m = Apply(Lean(), {10, 0, 0}), .owner = 3}),
            absl::OkStatus());
  room.Update(50);
  const auto loss_db = [&](int band) { return -20 - Db(TotalOf(room.Hear(), band)); };

  // Kirchhoff's strip, |1 - (1 - i) (C(v) + i S(v))|^2, for v = 0.135 and 0.540.
  Stand(room, 5, 0);
  EXPECT_NEAR(loss_db(1), 1.17, 0.3);
  EXPECT_NEAR(loss_db(5), 4.52, 0.5);
  double last_db = loss_db(7);
  for (int step = 1; step <= 110; ++step) {
    Stand(room, 5, 0.01 * step);
    EXPECT_NEAR(loss_db(7), last_db, 1) << step;
    last_db = loss_db(7);
  }
  EXPECT_NEAR(last_db, 0, 0.01);
  Stand(room, 5, 0, 3);
  EXPECT_NEAR(loss_db(7), 0, 0.01);
  Stand(room, 0.1, 0);
  EXPECT_NEAR(loss_db(7), 0, 0.01);
}

TEST_P(OccludersTest, TheFloorsReflectionBendsRoundAnUprightEdgeWithTheDirectSound) {
  MeshData wall = Ground(40), pole = Ground(40);
  AddSolid(wall, {-0.1, 0, -30}, {0.1, 20, 0});
  AddSolid(pole, {-0.05, 0, -0.1}, {0.05, 20, 0});
  for (const MeshData* mesh : {&wall, &pole}) {
    Room room = Build(*mesh, Uniform(0, 0));
    room.PlaceSource(0, {-4, 1.5, 0});
    constexpr int kSteps = 16;
    for (int i = 0; i < kSteps; ++i)
      room.PlaceListener(i, {4 + 0.1 * (mesh == &wall), 1.5, 0.01 * (i - 7.6)});
    room.Update(2);
    for (int i = 1; i < kSteps; ++i)
      EXPECT_NEAR(Db(TotalOf(room.Hear(i))), Db(TotalOf(room.Hear(i - 1))), 0.5) << i;
    // Both paths lose half their amplitude at the edge of the wall's shadow, and next to nothing to
    // the pole.
    EXPECT_NEAR(Db(TotalOf(room.Hear(7), 2) / (1 / 64.0 + 1 / 73.0)), mesh == &wall ? -6.0 : 0,
                0.7);
  }
}

TEST_P(OccludersTest, AWindowInAWallOfFlushBlocksIsFound) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddSolid(mesh, {5, 0, 0}, {5.2, 4, 3.5});
  AddSolid(mesh, {5, 0, 4.5}, {5.2, 4, 8});
  AddSolid(mesh, {5, 0, 3.5}, {5.2, 1, 4.5});
  AddSolid(mesh, {5, 2, 3.5}, {5.2, 4, 4.5});
  Room room = Build(mesh, Uniform(1, 1));
  room.PlaceSource(0, {2, 1.5, 1});
  room.PlaceListener(0, {8, 1.5, 1});
  room.Update(1);
  EXPECT_EQ(
      room.Hear().Near((std::hypot(3, 2.5) + 0.2 + std::hypot(2.8, 2.5)) / kSpeed, 1e-4).size(), 1);
}

EARSHOT_TEST_UPRIGHT_AND_TILTED(OccludersTest);

}  // namespace
}  // namespace earshot
