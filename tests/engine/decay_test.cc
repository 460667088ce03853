#include <cmath>
#include <numbers>

#include "tests/engine/room.h"

// Levels and decay times in the 10 x 4 x 8 m room, the tunnel and the duct come from an independent
// forward ray tracer.
namespace earshot {
namespace {

using DecayTest = BackendTest;

void ExpectLevelAndDecay(const Heard& heard, double level_db, double t30_s, double within_db = 0.5,
                         double within_share = 0.05, int band = k1kHz) {
  EXPECT_NEAR(Db(heard.Reflected(band)), level_db, within_db);
  EXPECT_NEAR(heard.metrics.t30_s[band], t30_s, within_share * t30_s);
  EXPECT_NEAR(heard.late.decay_s[band], t30_s, within_share * t30_s);
}

Heard HearRoom(const Material& material, const WorldOptions& options, int updates = 10) {
  Room room(BoxMesh(kRoomSize), material, options);
  room.PlaceSource(0, kRoomSource);
  room.PlaceListener(0, kRoomListener);
  room.Update(updates);
  return room.Hear();
}

TEST_P(DecayTest, ADiffuseRoomHasItsLevelAndDecayAtEveryQuality) {
  for (const Quality quality : {Quality::kRealtime, Quality::kHigh, Quality::kReference}) {
    SCOPED_TRACE(static_cast<int>(quality));
    ExpectLevelAndDecay(HearRoom(Uniform(0.2f, 1), Options({quality}), 2), -2.67, 0.80);
    ExpectLevelAndDecay(HearRoom(Uniform(0.05f, 1), Options({quality}), 2), 4.72, 3.34);
  }
}

TEST_P(DecayTest, SixtyFourSourcesAreEachAsGoodAsOne) {
  for (const auto& [absorption, level_db, t30_s] :
       {std::tuple(0.2f, -2.67, 0.80), {0.05f, 4.72, 3.34}}) {
    Room room(BoxMesh(kRoomSize), Uniform(absorption, 1), Options());
    for (SourceId id = 0; id < 64; ++id) room.PlaceSource(id, kRoomSource);
    room.PlaceListener(0, kRoomListener);
    room.Update();
    for (SourceId id = 0; id < 64; ++id) ExpectLevelAndDecay(room.Hear(0, id), level_db, t30_s);
  }
}

TEST_P(DecayTest, ScatteringLosesNoEnergy) {
  for (const Quality quality : {Quality::kRealtime, Quality::kReference}) {
    const int updates = quality == Quality::kRealtime ? 10 : 2;
    ExpectLevelAndDecay(HearRoom(Uniform(0.2f, 0.6f), Options({quality}), updates), -2.57, 0.79);
    ExpectLevelAndDecay(HearRoom(Uniform(0.2f, 0.3f), Options({quality}), updates), -2.47, 0.80);
  }
}

TEST_P(DecayTest, ASmoothRoomRingsLongerThanEyringSays) {
  ExpectLevelAndDecay(HearRoom(Uniform(0.2f, 0.05f), Options()), -2.33, 0.94, 0.5, 0.1);
}

TEST_P(DecayTest, ATunnelCarriesSoundByItsMirrorBounces) {
  for (const Transform& transform : {Transform{}, Tilt()}) {
    Room tunnel(BoxMesh({250, 5, 5}), Uniform(0.05f, 0.2f), Options(), transform);
    ExpectLevelAndDecay(tunnel.Settle({100, 1.5, 2}, {130, 1.5, 3}), -5.9, 4.3, 1, 0.1);
  }
}

TEST_P(DecayTest, EachBandFollowsItsOwnMaterial) {
  const Heard heard = HearRoom({.absorption = {0.05f, 0.2f, 0.2f, 0.2f, 0.2f, 0.2f, 0.2f, 1},
                                .scattering = {1, 0.05f, 0.05f, 0.3f, 0.6f, 1, 1, 1}},
                               Options());
  ExpectLevelAndDecay(heard, 4.72, 3.34, 0.5, 0.05, 0);
  ExpectLevelAndDecay(heard, -2.33, 0.94, 0.5, 0.1, 1);
  ExpectLevelAndDecay(heard, -2.47, 0.80, 0.5, 0.05, 3);
  ExpectLevelAndDecay(heard, -2.67, 0.80, 0.5, 0.05, 5);
  EXPECT_EQ(heard.Reflected(7), 0);
}

TEST_P(DecayTest, AMirrorRoomHasTheEnergyOfAllItsImageSources) {
  double expected = 0;
  const auto image = [](int axis, int n) {
    return n * kRoomSize[axis] +
           (n % 2 == 0 ? kRoomSource[axis] : kRoomSize[axis] - kRoomSource[axis]);
  };
  for (int x = -30; x <= 30; ++x) {
    for (int y = -30; y <= 30; ++y) {
      for (int z = -30; z <= 30; ++z) {
        const int bounces = std::abs(x) + std::abs(y) + std::abs(z);
        const double distance_m = Distance({image(0, x), image(1, y), image(2, z)}, kRoomListener);
        if (bounces > 0) expected += std::pow(0.8, bounces) / (distance_m * distance_m);
      }
    }
  }
  EXPECT_NEAR(Db(HearRoom(Uniform(0.2f, 0), Options()).Reflected()), Db(expected), 0.3);
}

TEST_P(DecayTest, AirShortensTheHighBandsAsSabineSays) {
  Room room(BoxMesh(kRoomSize), Uniform(0.05f, 1), Options());
  ASSERT_TRUE(room.world().SetAtmosphere({.temperature_c = 20, .humidity_percent = 70}).ok());
  const Heard heard = room.Settle(kRoomSource, kRoomListener);
  // Rates of decay add. ISO 9613-2, table 2, gives 76.6 dB/km at 8 kHz.
  const double expected_s = 60 / (60 / 3.34 + 76.6e-3 * kSpeed);
  EXPECT_NEAR(heard.late.decay_s[7], expected_s, 0.05 * expected_s);
}

TEST_P(DecayTest, ClarityAndEarlyDecayAreThoseOfAnExponentialTail) {
  const Heard heard = HearRoom(Uniform(0.05f, 1), Options());
  // Barron's model has reflections decay at one rate from the direct sound on. They really take
  // about one free path, 4 V / S = 4.2 m, to build up.
  const double reflected = std::pow(10, 0.472);
  const double late = reflected * std::pow(10, -6 * (0.08 - 4.2 / kSpeed) / 3.34);
  EXPECT_NEAR(heard.metrics.c80_db[k1kHz], Db((1 / 29.0 + reflected - late) / late), 0.5);
  EXPECT_NEAR(heard.metrics.edt_s[k1kHz], 3.34, 0.17);
  EXPECT_NEAR(heard.metrics.t20_s[k1kHz], 3.34, 0.17);
}

TEST_P(DecayTest, ADeadRoomKeepsItsOwnDecayBesideALiveOne) {
  MeshData mesh;
  AddBox(mesh, {0, 0, 0}, {25, 4, 8});
  mesh.triangle_materials.assign(mesh.triangles.size(), 0);
  // A lining for the first 5 m, with a doorway to the rest.
  AddQuad(mesh, {0, 0.1, 0}, {5, 0.1, 0}, {5, 0.1, 8}, {0, 0.1, 8});
  AddQuad(mesh, {0, 3.9, 0}, {5, 3.9, 0}, {5, 3.9, 8}, {0, 3.9, 8});
  AddWall(mesh, 5, 0, 5, 6, 0, 4);
  mesh.triangle_materials.resize(mesh.triangles.size(), 1);
  mesh.material_names = {"hard", "soft"};
  Room room(mesh, {}, Options());
  ASSERT_TRUE(room.world().SetMaterials({{{"soft", Uniform(0.6f, 1)}}, Uniform(0.02f, 1)}).ok());
  const Heard heard = room.Settle({1, 1.5, 1}, {3.5, 1.5, 3});

  const double eyring_s = 0.161 * 152 / (-179 * std::log(1 - (104 * 0.6 + 8) / 179));
  EXPECT_GT(heard.metrics.t30_s[k1kHz], 3 * eyring_s);  // The hall's faint tail.
  EXPECT_NEAR(heard.late.decay_s[k1kHz], 1.5 * eyring_s, 0.5 * eyring_s);
}

TEST_P(DecayTest, RoughGroundScattersByLambertsLaw) {
  const Position source = {0, 1.5, 0}, listener = {4, 1, 0};
  double expected = 0;
  for (int x = -600; x < 600; ++x) {
    for (int z = -600; z < 600; ++z) {
      const Position point = {0.1 * x, 0, 0.1 * z};
      expected += 0.01 * 1.5 / std::pow(Distance(point, source) * Distance(point, listener), 3);
    }
  }
  const Heard heard = Room(Ground(60), Uniform(0, 1), Options()).Settle(source, listener);
  EXPECT_NEAR(Db(heard.Reflected()), Db(expected / std::numbers::pi), 0.3);
}

TEST_P(DecayTest, ASourceAgainstAWallIsAsLoudAsOneNearIt) {
  for (const float scattering : {0.1f, 1.0f}) {
    Room room(BoxMesh(kRoomSize), Uniform(0.2f, scattering), Options());
    const double near_db = Db(room.Settle({2, 0.1, 3}, kRoomListener).Reflected());
    EXPECT_NEAR(Db(room.Settle({2, 0.002, 3}, kRoomListener).Reflected()), near_db, 0.5);
  }
}

TEST_P(DecayTest, SharedVisibilityAgreesWithPlainTracingThroughADoorway) {
  const auto hear = [](Quality quality) {
    return Room(TwoRooms(), Uniform(0.2f, 0.4f), Options({quality}))
        .Settle({4, 1.5, 1}, {16, 1.5, 2});
  };
  const Heard plain = hear(Quality::kReference);
  ExpectLevelAndDecay(hear(Quality::kRealtime), Db(plain.Reflected()), plain.metrics.t30_s[k1kHz],
                      0.7, 0.07);
}

TEST_P(DecayTest, PatchesCarryNoExtraSoundAlongADuct) {
  Room duct(BoxMesh({40, 1, 1}), Uniform(0.1f, 1), Options());
  EXPECT_NEAR(Db(duct.Settle({10, 0.5, 0.4}, {20, 0.5, 0.6}).Reflected()), -6.7, 1.2);
}

TEST_P(DecayTest, APairInACornerStillGetsTheHallsReverb) {
  Room hall(BoxMesh({30, 12, 20}), Uniform(0.2f, 1), Options());
  const Heard middle = hall.Settle({5, 1.5, 6}, {22, 1.5, 13});
  const Heard corner = hall.Settle({0.3, 0.5, 0.5}, {0.5, 0.5, 0.3});
  // The corner's own scattering is far louder than the hall, and over in a tenth of a second.
  EXPECT_NEAR(corner.late.decay_s[k1kHz], middle.late.decay_s[k1kHz], 0.8);
  EXPECT_LT(Db(corner.late.energy[k1kHz]), Db(corner.Reflected()) - 8);
}

TEST_P(DecayTest, ATailThatOutlastsTheEchogramIsSentAsTheLongest) {
  const Heard heard =
      Room(BoxMesh({100, 30, 80}), Uniform(0, 0.5f), Options()).Settle({20, 2, 30}, {70, 2, 50});
  EXPECT_NEAR(heard.late.decay_s[k1kHz], kMaxDecaySeconds, 0.01);
  EXPECT_TRUE(std::isnan(heard.metrics.t30_s[k1kHz]));
}

EARSHOT_TEST_ON_EVERY_BACKEND(DecayTest);

}  // namespace
}  // namespace earshot
