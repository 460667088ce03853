#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "tests/engine/tilted.h"

namespace earshot {
namespace {

constexpr Position kNextRoom = {17, 1.5, 1};

class ChangeTest : public TiltedTest {
 protected:
  // Shuts the doorway of TwoRooms() at an angle of 0. Its hinge is on its edge, and its mesh is
  // modelled away from that.
  static void HangDoor(Room& room, double angle, double x = 10) {
    static const std::shared_ptr<const Mesh> door = [] {
      MeshData mesh;
      AddSolid(mesh, {4.98, -0.1, 3}, {5.02, 2.1, 4.2});
      return Mesh::Create(mesh).value();
    }();
    const double c = std::cos(angle), s = std::sin(angle);
    const Transform swing = {{{{c, 0, s}, {0, 1, 0}, {-s, 0, c}}}, {x, 0, 3.4}};
    EXPECT_EQ(room.world().SetInstance(1, door, Compose(Lean(), Compose(swing, At({-5, 0, -3})))),
              absl::OkStatus());
  }

  // A hall of 30 x 12 x 20 m, and a dead room of 5 x 3 x 4 m behind a doorway of 2 m2 at x = 30.
  static Room HallAndRoom() {
    MeshData mesh;
    for (const double y : {0, 12}) AddFloor(mesh, 0, 0, 30, 20, y);
    for (const double z : {0, 20}) AddWall(mesh, 0, z, 30, z, 0, 12);
    AddWall(mesh, 0, 0, 0, 20, 0, 12);
    AddWall(mesh, 30, 0, 30, 3.5, 0, 12);
    AddWall(mesh, 30, 3.5, 30, 4.5, 2, 12);
    AddWall(mesh, 30, 4.5, 30, 20, 0, 12);
    Paint(mesh, "hall");
    for (const double y : {0, 3}) AddFloor(mesh, 30, 2, 35, 6, y);
    for (const double z : {2, 6}) AddWall(mesh, 30, z, 35, z, 0, 3);
    AddWall(mesh, 35, 2, 35, 6, 0, 3);
    Paint(mesh, "room");
    Room room = Build(mesh, {});
    EXPECT_EQ(room.world().SetMaterials({{{"hall", Uniform(0.05f, 1)}}, Uniform(0.4f, 1)}),
              absl::OkStatus());
    return room;
  }

  // Sabine's, with the doorway as an absorber.
  static constexpr double kHallDecay = 0.161 * 7200 / (2400 * 0.0513 + 2);
};

TEST_P(ChangeTest, AHallIsHeardThroughTheDoorOfADeadRoomUntilItShuts) {
  Room room = HallAndRoom();
  room.PlaceSource(1, {32, 1.2, 5});
  const Position listener = {33.5, 1.2, 4};
  const Heard from_hall = room.Settle({10, 2, 12}, listener);
  EXPECT_NEAR(from_hall.late.decay_s[k1kHz], kHallDecay, 0.15 * kHallDecay);
  EXPECT_LT(
      DegreesBetween(from_hall.late.direction, Apply(Lean(), listener), Apply(Lean(), {30, 1, 4})),
      20);
  EXPECT_EQ(from_hall.late.slow_energy[k1kHz], 0);

  // Of the room's 35 m2 of absorption the doorway is 2, and of the hall's 125 too.
  const LateReverb own = room.Hear(0, 1).late;
  EXPECT_NEAR(own.decay_s[k1kHz], 0.25, 0.08);
  EXPECT_NEAR(own.slow_decay_s[k1kHz], kHallDecay, 0.3 * kHallDecay);
  EXPECT_NEAR(Db(own.slow_energy[k1kHz]), Db(16 * std::numbers::pi / 35 * (2.0 / 35) * (2.0 / 125)),
              3.5);

  HangDoor(room, 0, 30);
  room.Update(1);
  EXPECT_FALSE(room.Hear(0, 0).audible);
  EXPECT_EQ(room.Hear(0, 1).late.slow_energy[k1kHz], 0);
}

TEST_P(ChangeTest, WalkingFromTheHallIntoTheRoomBringsNoJump) {
  Room room = HallAndRoom();
  Heard last = room.Settle({10, 2, 12}, {28.5, 1.2, 4});
  for (int step = 1; step <= 30; ++step) {
    room.PlaceListener(0, {28.5 + 0.1 * step + 0.003, 1.2, 4});
    room.Update(1);
    const Heard heard = room.Hear();
    EXPECT_NEAR(Db(TotalOf(heard)), Db(TotalOf(last)), 1.5) << step;
    EXPECT_NEAR(heard.late.decay_s[k1kHz] / last.late.decay_s[k1kHz], 1, 0.15) << step;
    last = heard;
  }
}

TEST_P(ChangeTest, WhenAWallFallsTheRoomsAreOneAndAnotherWorldIsUnchanged) {
  MeshData wall;
  AddSolid(wall, {9.9, -0.1, -0.1}, {10.1, 4.1, 8.1});
  const std::shared_ptr<const Mesh> shared = Mesh::Create(wall).value();
  const auto build = [&] { return Build(BoxMesh({20, 4, 8}), Uniform(0.2f, 1)); };
  Room room = build(), other = build(), open = build();
  for (Room* walled : {&room, &other}) {
    ASSERT_EQ(walled->world().SetInstance(1, shared, Lean()), absl::OkStatus());
    walled->PlaceSource(1, {12, 1, 6});
    EXPECT_FALSE(walled->Settle(kRoomSource, kNextRoom).audible);
  }
  open.PlaceSource(1, {12, 1, 6});
  open.Settle(kRoomSource, kNextRoom);

  ASSERT_EQ(room.world().RemoveInstance(1), absl::OkStatus());
  room.Update(1);
  EXPECT_NEAR(Db(EnergyOf(room.Hear(), PathKind::kDirect)),
              -2 * Db(Distance(kRoomSource, kNextRoom)), 0.01);
  room.Update(4);
  for (const SourceId source : {0, 1}) {
    EXPECT_NEAR(Db(room.Hear(0, source).Reflected()), Db(open.Hear(0, source).Reflected()), 0.5);
    EXPECT_NEAR(room.Hear(0, source).late.decay_s[k1kHz] / open.Hear(0, source).late.decay_s[k1kHz],
                1, 0.07);
  }
  other.Update(1);
  EXPECT_FALSE(other.Hear().audible);
}

TEST_P(ChangeTest, ADoorThatSwingsShutSealsTheRoomAndOpenedAgainIsAsBefore) {
  Room room = Build(TwoRooms(), Uniform(0.2f, 0.7f));
  HangDoor(room, 1.5);
  const double open_db = Db(TotalOf(room.Settle(kRoomSource, kNextRoom)));
  const std::size_t patches = room.world().stats().patch_count;
  for (int swing = 0; swing < 2; ++swing) {
    for (int step = 9; step >= 0; --step) {
      HangDoor(room, 0.15 * step);
      room.Update(1);
      EXPECT_LT(Db(TotalOf(room.Hear())), open_db + 1.5) << step;
    }
    room.Update(1);
    EXPECT_FALSE(room.Hear().audible);
    HangDoor(room, 1.5);
    room.Update(5);
    EXPECT_NEAR(Db(TotalOf(room.Hear())), open_db, 1);
  }
  EXPECT_LT(room.world().stats().patch_count, 2 * patches);
}

TEST_P(ChangeTest, AChangeInAnotherSealedRoomLeavesAPairExactlyAsItWas) {
  MeshData mesh = BoxMesh(kRoomSize), crate;
  AddBox(mesh, {20, 0, 0}, {30, 4, 8});
  AddSolid(crate, {24, 0, 3}, {25, 1, 4});
  Room changed = Build(mesh, Uniform(0.2f, 1)), unchanged = Build(mesh, Uniform(0.2f, 1));
  for (Room* room : {&changed, &unchanged}) {
    Put(*room, 2, crate, At({3, 0, 0}));
    room->PlaceListener(1, {22, 1, 1});
    room->Settle(kRoomSource, kRoomListener);
    if (room == &changed) Put(*room, 1, crate);
    room->Update(1);
  }
  EXPECT_NEAR(changed.Hear().Reflected() / unchanged.Hear().Reflected(), 1, 1e-4);
}

TEST_P(ChangeTest, AThousandInstancesComeAndGoWhileTracing) {
  MeshData chip;
  AddSolid(chip, {0, 0, 0}, {0.1, 0.1, 0.1});
  const std::shared_ptr<const Mesh> mesh = Mesh::Create(chip).value();
  Room room = Build(BoxMesh(kRoomSize), Uniform(0.2f, 1));
  room.PlaceListener(1, {12, 1.5, 4});
  room.Settle(kRoomSource, kRoomListener);
  std::mt19937 random(5);
  const auto upto = [&](double high) {
    return std::uniform_real_distribution(0.1, high - 0.2)(random);
  };
  for (InstanceId id = 1; id <= 1000; ++id) {
    ASSERT_EQ(
        room.world().SetInstance(id, mesh, Compose(Lean(), At({upto(10), 2 + upto(2), upto(8)}))),
        absl::OkStatus());
    if (id % 334 == 0) room.Update(1);
  }
  room.Update(3);
  // Sabine: 364 m2 of surface in place of 304.
  EXPECT_NEAR(room.Hear().late.decay_s[k1kHz], 0.8 * 304 / 364, 0.05);
  EXPECT_FALSE(room.Hear(1).audible);
  for (InstanceId id = 1; id <= 1000; ++id) {
    ASSERT_EQ(room.world().RemoveInstance(id), absl::OkStatus());
    if (id % 334 == 0) room.Update(1);
  }
  room.Update(5);
  EXPECT_NEAR(Db(room.Hear().Reflected()), -2.67, 0.5);
  EXPECT_NEAR(room.Hear().metrics.t30_s[k1kHz], 0.8, 0.04);
}

TEST_P(ChangeTest, NewMaterialsAndAnIgnoredInstanceAreHeardAtOnce) {
  Room room = Build(BoxMesh(kRoomSize), Uniform(0.2f, 1));
  MeshData wall;
  AddSheet(wall, 5, 1, -1, -1, 5, 9);
  Put(room, 1, wall);
  EXPECT_FALSE(room.Settle(kRoomSource, kRoomListener).audible);
  Put(room, 1, wall, {}, {.ignored = true});
  room.Update(3);
  EXPECT_NEAR(Db(room.Hear().Reflected()), -2.67, 0.5);
  ASSERT_EQ(room.world().SetMaterials({.others = Uniform(0.05f, 1)}), absl::OkStatus());
  room.Update(1);
  EXPECT_NEAR(Db(room.Hear().Reflected()), 4.72, 0.5);
  ASSERT_EQ(room.world().SetMaterials({.others = Uniform(0.2f, 0.3f)}), absl::OkStatus());
  room.Update(3);
  EXPECT_NEAR(Db(room.Hear().Reflected()), -2.47, 0.5);
}

TEST_P(ChangeTest, FillsThatAreSpreadOutNeverLeakAndComeToTheSameResult) {
  WorldOptions options = Options();
  options.spreads_fills = true;
  Room room(TwoRooms(), Uniform(0.2f, 1), options, Lean());
  HangDoor(room, 0);
  room.PlaceSource(0, kRoomSource);
  room.PlaceListener(0, kRoomListener);
  room.PlaceListener(1, kNextRoom);
  room.Update(1);
  EXPECT_EQ(room.world().stats().is_filling, options.backend != Backend::kCuda);
  room.Update(2);
  EXPECT_NEAR(Db(room.Hear().Reflected()), -2.67, 1.5);
  for (int i = 0; i < 40 && room.world().stats().is_filling; ++i) {
    EXPECT_FALSE(room.Hear(1).audible);
    room.Update(1);
  }
  EXPECT_FALSE(room.world().stats().is_filling);
  EXPECT_NEAR(Db(room.Hear().Reflected()), -2.67, 0.5);
  EXPECT_NEAR(room.Hear().metrics.t30_s[k1kHz], 0.8, 0.04);
}

TEST_P(ChangeTest, AChangingWorldGivesEqualBitsAtAnyThreadCount) {
  if (Options().backend == Backend::kCuda) GTEST_SKIP() << "A GPU adds in no fixed order.";
  const auto play = [](int threads) {
    return tbb::task_arena(threads).execute([] {
      WorldOptions options = Options();
      options.spreads_fills = true;
      Room room(TwoRooms(), Lossy(0.2f, 0.5f, 25), options, Lean());
      room.PlaceSource(0, kRoomSource);
      room.PlaceListener(0, kNextRoom);
      for (int step = 0; step < 8; ++step) {
        HangDoor(room, 0.2 * step);
        room.Update(1);
      }
      return room.Hear();
    });
  };
  const Heard one = play(1), two = play(tbb::task_arena::automatic);
  EXPECT_EQ(one.late.energy, two.late.energy);
  EXPECT_EQ(TotalOf(one), TotalOf(two));
}

EARSHOT_TEST_UPRIGHT_AND_TILTED(ChangeTest);

}  // namespace
}  // namespace earshot
