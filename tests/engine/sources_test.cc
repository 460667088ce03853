#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/engine/tilted.h"

namespace earshot {
namespace {

class SourcesTest : public TiltedTest {
 protected:
  // Adds it anew, so that it has no past.
  static Heard Play(Room& room, Source source, int updates = 6) {
    room.world().RemoveSource(source.id).IgnoreError();
    source.position_m = Apply(Lean(), source.position_m);
    source.forward = Turned(source.forward);
    source.side = Turned(source.side);
    EXPECT_EQ(room.world().SetSource(source), absl::OkStatus());
    room.Update(updates);
    return room.Hear(0, source.id);
  }

  static MeshData Hall(const Position& size) {
    MeshData mesh;
    AddSolid(mesh, {0, 0, 0}, size);
    Flip(mesh);
    return mesh;
  }
};

TEST_P(SourcesTest, ASourceInTheFloorIsHeardAsOneOnIt) {
  for (const float scattering : {0.05f, 1.0f}) {
    Room room = Build(BoxMesh(kRoomSize), Uniform(0.2f, scattering));
    room.PlaceListener(0, kRoomListener);
    std::vector<double> levels_db;
    for (const double y : {0.05, 0.001, 0.0, -0.001, -0.05})
      levels_db.push_back(Db(TotalOf(Play(room, {.position_m = {2, y, 3}}))));
    EXPECT_LT(std::ranges::max(levels_db) - std::ranges::min(levels_db), 1)
        << testing::PrintToString(levels_db);
    EXPECT_FALSE(Play(room, {.position_m = {2, -0.08, 3}}, 1).audible);
    EXPECT_FALSE(Play(room, {.position_m = {-0.02, 1.5, 3}}, 1).audible);
  }
}

TEST_P(SourcesTest, ASourceJustInsideAPillarIsHeardAsOneBesideIt) {
  for (const auto& [width, is_flipped] : {std::pair(0.4, false), {1.0, true}, {2.0, false}}) {
    MeshData mesh = Hall(kRoomSize);
    AddSolid(mesh, {3 - width, 0, 3 - width / 2}, {3, 4, 3 + width / 2});
    if (is_flipped) Flip(mesh);
    Room room = Build(mesh, Uniform(0.2f, 0.5f));
    room.PlaceListener(0, kRoomListener);
    EXPECT_NEAR(Db(TotalOf(Play(room, {.position_m = {2.97, 1.5, 3}}))),
                Db(TotalOf(Play(room, {.position_m = {3.03, 1.5, 3}}))), 1)
        << width;
    EXPECT_FALSE(Play(room, {.position_m = {3 - width / 2, 1.5, 3}}, 1).audible) << width;
  }
}

TEST_P(SourcesTest, ASourceOnOrInAnyKindOfFloorIsHeardAboveIt) {
  MeshData on_stilts = BoxMesh(kRoomSize), slab, platform = BoxMesh(kRoomSize);
  AddFloor(on_stilts, -60, -60, 60, 60, -2);
  AddSolid(slab, {-30, -2, -30}, {30, 0, 30});
  AddBox(platform, {1, 0, 1}, {4, 1.2, 5});
  for (const auto& [mesh, top] : {std::pair(on_stilts, 0.0), {slab, 0.0}, {platform, 1.2}}) {
    Room room = Build(mesh, Uniform(1, 1));
    room.PlaceListener(0, {7, 2, 5});
    for (const double y : {0.0, -0.03}) {
      EXPECT_GT(EnergyOf(Play(room, {.position_m = {2, top + y, 3}}, 1), PathKind::kDirect), 0)
          << mesh.triangles.size() << " at " << y;
    }
  }
}

TEST_P(SourcesTest, OneLeaningOnAHutStaysOnItsSideUnlessTheGameSaysOtherwise) {
  for (const bool is_flipped : {false, true}) {
    MeshData mesh = Ground(20);
    AddSolid(mesh, {0, -0.5, 0}, {4, 3, 4});
    if (is_flipped) Flip(mesh);
    Room room = Build(mesh, Uniform(0.2f, 0.5f));
    room.PlaceListener(0, {2, 1.5, 2});
    EXPECT_FALSE(Play(room, {.position_m = {4.01, 1.5, 2}}, 1).audible);
    EXPECT_FALSE(Play(room, {.position_m = {2, 3.01, 2}}, 1).audible);
    EXPECT_TRUE(Play(room, {.position_m = {3.99, 1.5, 2}}, 1).audible);
    EXPECT_TRUE(Play(room, {.position_m = {4.01, 1.5, 2}, .side = {-1, 0, 0}}, 1).audible);
    EXPECT_FALSE(Play(room, {.position_m = {3.99, 1.5, 2}, .side = {1, 0, 0}}, 1).audible);
    EXPECT_FALSE(Play(room, {.position_m = {4.1, 1.5, 2}, .side = {-1, 0, 0}}, 1).audible);
  }
}

TEST_P(SourcesTest, NothingHidesItsOwnSound) {
  MeshData door, car;
  AddSolid(door, {9.9, 0, 3.4}, {10.1, 2.1, 4.6});
  AddSolid(car, {-2, 0.3, -1}, {2, 1.8, 1});
  Room rooms = Build(TwoRooms(), Uniform(0.2f, 0.5f));
  Room road = Build(Ground(30), Uniform(0.2f, 0.5f));
  Put(rooms, 1, door, {}, {.owner = 7});
  Put(road, 1, car, {}, {.owner = 7});
  for (const int side : {0, 1}) {
    rooms.PlaceListener(side, {6.0 + 8 * side, 1.5, 4});
    road.PlaceListener(side, {0, 1.5, -6.0 + 12 * side});
  }
  for (Room* room : {&rooms, &road}) {
    const Position place = room == &road ? Position{0, 1, 0} : Position{10, 1, 4};
    const Heard first = Play(*room, {.position_m = place, .owner = 7});
    EXPECT_NEAR(Db(TotalOf(first)), Db(TotalOf(room->Hear(1))), 1);
    EXPECT_NEAR(Db(EnergyOf(first, PathKind::kDirect, 6)), room == &road ? -15.6 : -12.1, 0.3);
    EXPECT_FALSE(Play(*room, {.position_m = place, .owner = 8}, 1).audible);
  }
}

TEST_P(SourcesTest, ACardioidIsDownSixDecibelsAtItsSideAndFeedsAThirdOfTheReverb) {
  Room room = Build(BoxMesh(kRoomSize), Uniform(0.05f, 0.7f));
  room.PlaceListener(0, {7, 1.5, 3});
  const Heard even = Play(room, {.position_m = kRoomSource});
  const Heard ahead =
      Play(room, {.position_m = kRoomSource, .directivity = "cardioid", .forward = {2, 0, 0}});
  const Heard aside =
      Play(room, {.position_m = kRoomSource, .directivity = "cardioid", .forward = {0, -1, 0}});
  EXPECT_NEAR(Db(EnergyOf(ahead, PathKind::kDirect) / EnergyOf(even, PathKind::kDirect)), 0, 0.05);
  EXPECT_NEAR(Db(EnergyOf(aside, PathKind::kDirect) / EnergyOf(even, PathKind::kDirect)), -6.02,
              0.1);
  EXPECT_NEAR(Db(aside.Reflected() / even.Reflected()), Db(1.0 / 3), 0.5);

  const double floor_m = std::hypot(5, 3);
  const auto floor_tap = [&](const Heard& heard) {
    return heard.Near(floor_m / kSpeed, 2e-5).at(0).energy[k1kHz];
  };
  EXPECT_NEAR(Db(floor_tap(aside) / floor_tap(even)), 2 * Db((1 + 3 / floor_m) / 2), 0.1);
}

TEST_P(SourcesTest, ATableGivesEachBandItsGainByAngle) {
  Room room = Build({}, {});
  room.PlaceListener(0, {1, 0, 1});
  EXPECT_EQ(room.world().SetSource({.directivity = "siren", .forward = {1, 0, 0}}).code(),
            absl::StatusCode::kNotFound);
  ASSERT_EQ(room.world().SetDirectivity("siren", {{{}, {0, 0, 0, 0, -10, 0, 0, -40}, {}}}),
            absl::OkStatus());
  const Heard heard = Play(room, {.directivity = "siren", .forward = {1, 0, 0}}, 1);
  EXPECT_NEAR(Db(2 * TotalOf(heard, 0)), 0, 0.05);
  EXPECT_NEAR(Db(2 * TotalOf(heard, k1kHz)), -5, 0.05);
  EXPECT_NEAR(Db(2 * TotalOf(heard, 7)), -20, 0.05);
}

TEST_P(SourcesTest, PairsOutOfRangeOrSettledAreNotTraced) {
  Room room = Build(BoxMesh(kRoomSize), Uniform(0.2f, 1));
  room.PlaceListener(0, kRoomListener);
  EXPECT_FALSE(Play(room, {.position_m = kRoomSource, .range = 5.3}, 1).audible);
  EXPECT_EQ(room.world().stats().traced_pairs, 0);
  room.PlaceListener(0, {6.8, 1.5, 5});
  room.Update(1);
  EXPECT_NEAR(Db(room.Hear().Reflected()), -2.67, 0.5);

  room.Update(50);
  const Heard settled = room.Hear();
  EXPECT_EQ(room.world().stats().traced_pairs, 0);
  EXPECT_NEAR(Db(settled.Reflected()), -2.67, 0.5);
  EXPECT_NEAR(settled.metrics.t30_s[k1kHz], 0.8, 0.04);
  EXPECT_TRUE(Play(room, {.id = 1, .position_m = {1, 1, 1}}, 1).audible);
  EXPECT_EQ(room.world().stats().traced_pairs, 1);
  EXPECT_EQ(room.Hear().late.energy, settled.late.energy);

  ASSERT_EQ(room.world().SetAtmosphere({}), absl::OkStatus());
  room.Update(1);
  EXPECT_LT(room.Hear().Reflected(7), 0.8 * settled.Reflected(7));
}

TEST_P(SourcesTest, AnInaudibleSourceIsHeardAtOnceWhenItGrowsLoud) {
  Room room = Build(TwoRooms(), Uniform(0.2f, 1));
  room.PlaceListener(0, {17, 1.5, 1});
  ASSERT_EQ(room.world().SetListener({0, Apply(Lean(), {17, 1.5, 1}), 40}), absl::OkStatus());
  for (const int wait : {5, 6}) {
    EXPECT_FALSE(Play(room, {.position_m = kRoomSource, .level_db = 10}, wait).audible);
    ASSERT_EQ(room.world().SetSource({0, Apply(Lean(), kRoomSource), 80}), absl::OkStatus());
    room.Update(1);
    EXPECT_GT(room.Hear().Reflected(), 0);
  }
}

TEST_P(SourcesTest, AListenerKnowsHowOpenItsPlaceIsAndWhereTheOpenAirLies) {
  MeshData mesh = Ground(300);
  AddFloor(mesh, 0, 0, 10, 8, 4);
  for (const double z : {0, 8}) AddWall(mesh, 0, z, 10, z, 0, 4);
  AddSheet(mesh, 0, 1, 0, 0, 4, 8);
  AddBox(mesh, {-20, 0, 0}, {-16, 3, 4});
  Room room = Build(mesh, Uniform(0.8f, 1));
  room.PlaceListener(0, {100, 1.5, 100});
  room.PlaceListener(1, {4, 2, 4});
  room.PlaceListener(2, {-18, 1.5, 2});
  room.Update(4);
  const auto open_air = [&](int listener) { return room.world().packets()[listener].open_air; };

  EXPECT_NEAR(open_air(0).openness, 1, 0.02);
  EXPECT_LT(DegreesBetween(open_air(0).direction, {}, Turned({0, 1, 0})), 5);
  // The upper half of an opening of 4 x 8 m, seen from 6 m.
  EXPECT_NEAR(open_air(1).openness,
              2 * std::atan(2 * 4 / (6 * std::hypot(2, 4, 6))) / (2 * std::numbers::pi), 0.01);
  EXPECT_LT(DegreesBetween(open_air(1).direction, {}, Turned({1, 0.1, 0})), 15);
  EXPECT_EQ(open_air(2).openness, 0);
  EXPECT_EQ(open_air(2).direction, Direction{});
}

EARSHOT_TEST_UPRIGHT_AND_TILTED(SourcesTest);

}  // namespace
}  // namespace earshot
