#include <algorithm>
#include <cmath>
#include <random>

#include "tests/engine/tilted.h"

namespace earshot {
namespace {

enum class Make { kSheet, kSlab, kShells, kDoubleSided };

constexpr Position kNear = {0, 1.5, 0};
constexpr Position kFar = {10, 1.5, 0};

void AddPartition(MeshData& mesh, Make make, double x, const std::string& material,
                  double thickness = 0.2) {
  if (make == Make::kSlab) {
    AddSolid(mesh, {x, -1, -3}, {x + thickness, 4, 3});
  } else {
    AddSheet(mesh, x, -1, -1, -3, 4, 3);
    if (make != Make::kSheet)
      AddSheet(mesh, make == Make::kShells ? x + thickness : x, 1, -1, -3, 4, 3);
  }
  Paint(mesh, material);
}

class WallsTest : public TiltedTest {
 protected:
  // The loss on the straight path of 10 m, which must be the same both ways.
  static double LossDb(const MeshData& mesh, Walls walls = Walls::kAuto) {
    Room room = Build({}, {});
    Put(room, 0, mesh, {}, {.walls = walls});
    Material ghost = Uniform(1, 1);
    ghost.ignored = true;
    EXPECT_EQ(room.world().SetMaterials({{{"thin", Lossy(1, 1, 6)},
                                          {"thick", Lossy(1, 1, 40)},
                                          {"opaque", Uniform(1, 1)},
                                          {"ghost", ghost}}}),
              absl::OkStatus());
    for (const int id : {0, 1}) {
      room.PlaceSource(id, id == 0 ? kFar : kNear);
      room.PlaceListener(id, id == 0 ? kNear : kFar);
    }
    room.Update(1);
    const auto straight = [&](int id) {
      const Heard heard = room.Hear(id, id);
      EXPECT_EQ(heard.Reflected(), 0);
      return 1e-30 + EnergyOf(heard, PathKind::kTransmitted) + EnergyOf(heard, PathKind::kDirect);
    };
    EXPECT_NEAR(Db(straight(0)), Db(straight(1)), 0.01);
    return -20 - Db(straight(0));
  }

  // A live room from x = 0 to 10, and a second one behind a wall of 0.2 m that alone lets sound by.
  static Room Neighbours(float own_absorption, const TraceSettings& trace = {}) {
    MeshData mesh;
    for (const auto& [x, name] : {std::pair(0.0, "live"), std::pair(10.2, "own")}) {
      for (const double y : {0, 4}) AddFloor(mesh, x, 0, x + 10, 8, y);
      for (const double z : {0, 8}) AddWall(mesh, x, z, x + 10, z, 0, 4);
      AddSheet(mesh, x == 0 ? 0 : 20.2, 1, 0, 0, 4, 8);
      Paint(mesh, name);
      AddSheet(mesh, x == 0 ? 10 : 10.2, x == 0 ? -1 : 1, 0, 0, 4, 8);
      Paint(mesh, std::string(name) + " wall");
    }
    MaterialTable table = {{{"live", Uniform(0.05f, 1)}, {"own", Uniform(own_absorption, 1)}}};
    for (const std::string name : {"live", "own"}) {
      (table.named[name + " wall"] = table.named[name]).transmission_loss_db = {20, 20, 20, 25,
                                                                                30, 35, 40, 45};
    }
    Room room = Build(mesh, {}, trace);
    EXPECT_EQ(room.world().SetMaterials(table), absl::OkStatus());
    return room;
  }
};

TEST_P(WallsTest, EveryWallIsChargedOnceHoweverItIsMade) {
  for (const Make make : {Make::kSheet, Make::kSlab, Make::kShells, Make::kDoubleSided}) {
    SCOPED_TRACE(static_cast<int>(make));
    MeshData mesh;
    AddPartition(mesh, make, 7, "thick");
    EXPECT_NEAR(LossDb(mesh), 40, 0.05);
    AddPartition(mesh, make, 3, "thin");
    EXPECT_NEAR(LossDb(mesh), 46, 0.05);
    Flip(mesh);
    EXPECT_NEAR(LossDb(mesh), 46, 0.05);

    MeshData six;
    for (int i = 0; i < 6; ++i) AddPartition(six, make, 1 + 1.5 * i, "thin");
    EXPECT_NEAR(LossDb(six), 36, 0.05);
  }
}

TEST_P(WallsTest, AnInstanceCanSayHowItsFacesMakeWalls) {
  MeshData thin, wide, close;
  AddPartition(thin, Make::kShells, 4, "thin", 0.9);
  AddPartition(wide, Make::kShells, 4, "thin", 2);
  for (const double x : {4.0, 4.4, 4.8}) AddPartition(close, Make::kSlab, x, "thin", 0.3);
  EXPECT_NEAR(LossDb(thin), 6, 0.05);
  EXPECT_NEAR(LossDb(thin, Walls::kSheets), 12, 0.05);
  EXPECT_NEAR(LossDb(wide), 12, 0.05);
  EXPECT_NEAR(LossDb(wide, Walls::kSolids), 6, 0.05);
  EXPECT_NEAR(LossDb(close), 18, 0.05);
}

TEST_P(WallsTest, APosterIsPartOfItsWallAndAnIgnoredMaterialIsNothing) {
  MeshData mesh;
  AddPartition(mesh, Make::kSlab, 5, "thick");
  AddPartition(mesh, Make::kSheet, 4.99, "thin");
  AddPartition(mesh, Make::kSlab, 2, "ghost");
  EXPECT_NEAR(LossDb(mesh), 40, 0.05);
  AddPartition(mesh, Make::kSheet, 8, "opaque");
  EXPECT_GT(LossDb(mesh), 200);
}

TEST_P(WallsTest, AnotherWallNeverLetsMoreThrough) {
  std::mt19937 random(3);
  for (int run = 0; run < 3; ++run) {
    MeshData mesh;
    double loss_db = 0;
    for (int i = 0; i < 5; ++i) {
      AddPartition(mesh, static_cast<Make>(random() % 3),
                   1 + 0.7 * (i * 3 % 5) + 4e-4 * static_cast<double>(random() % 1000),
                   i < 2 ? "thick" : "thin");
      const double more_db = LossDb(mesh);
      EXPECT_GT(more_db, loss_db - 0.01) << run << ", wall " << i;
      loss_db = more_db;
    }
  }
}

TEST_P(WallsTest, ALiveRoomNextDoorBringsItsTailMuffledByTheWall) {
  Room room = Neighbours(0.2f);
  const Heard heard = room.Settle(kRoomSource, {16, 1.5, 5});

  // The source's room has a diffuse field of +4.72 dB, a quarter of which falls on the 32 m2 of
  // wall, beside 0.46 sr of direct sound. Sabine spreads that power through the second room.
  const double power = 32 * std::pow(10, 0.472) / 4 + 0.46;
  const double unmuffled_db = Db(4 * power / (304 * 0.2));
  EXPECT_NEAR(Db(heard.Reflected(2)), unmuffled_db - 20, 1.5);
  EXPECT_NEAR(Db(heard.Reflected(k1kHz)), unmuffled_db - 30, 1.5);
  EXPECT_NEAR(Db(heard.Reflected(7)), unmuffled_db - 45, 1.5);
  EXPECT_NEAR(heard.late.decay_s[k1kHz], 3.34, 0.5);

  Room reference = Neighbours(0.2f, {.quality = Quality::kReference});
  reference.PlaceSource(0, kRoomSource);
  reference.PlaceListener(0, {16, 1.5, 5});
  reference.Update(3);
  EXPECT_NEAR(Db(heard.Reflected()), Db(reference.Hear().Reflected()), 1);
  EXPECT_NEAR(Db(room.Settle({16, 1.5, 5}, kRoomSource).Reflected()), Db(heard.Reflected()), 1);
}

TEST_P(WallsTest, InADeadRoomTheNeighboursTailComesFromTheWall) {
  const Heard heard = Neighbours(1).Settle(kRoomSource, {16, 2, 4});
  EXPECT_LT(DegreesBetween(heard.late.direction, {}, Turned({-1, 0, 0})), 12);
  EXPECT_LT(heard.late.SpreadDegrees(), 90);
}

TEST_P(WallsTest, ReverbCrossesAnEmptyRoomAndStopsAtAnOpaqueWall) {
  MeshData mesh = BoxMesh({24, 4, 8});
  AddSheet(mesh, 10, 1, 0, 0, 4, 8);
  Paint(mesh, "first");
  AddSheet(mesh, 14, 1, 0, 0, 4, 8);
  Paint(mesh, "second");
  Room room = Build(mesh, Lossy(0.2f, 1, 20));
  // As above, with -2.67 dB in the source's room. The empty room's own gain is within 2 dB of none.
  EXPECT_NEAR(Db(room.Settle(kRoomSource, {20, 1.5, 5}).Reflected()),
              Db(4 * (8 * 0.54 + 0.46) / 60.8) - 40, 2);

  ASSERT_EQ(room.world().SetMaterials({{{"second", Uniform(0.2f, 1)}}, Lossy(0.2f, 1, 20)}),
            absl::OkStatus());
  room.Update(1);
  EXPECT_FALSE(room.Hear().audible);
}

EARSHOT_TEST_UPRIGHT_AND_TILTED(WallsTest);

}  // namespace
}  // namespace earshot
