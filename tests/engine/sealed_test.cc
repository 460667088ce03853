#include <random>

#include "tests/engine/room.h"

namespace earshot {
namespace {

class SealedTest : public BackendTest {
 protected:
  // Expects silence from `inside` to `outside`, and back.
  static void ExpectSilence(const MeshData& mesh, const std::vector<Position>& inside,
                            const std::vector<Position>& outside,
                            Quality quality = Quality::kRealtime) {
    for (const Transform& transform : {Transform{}, Tilt()}) {
      for (const bool is_swapped : {false, true}) {
        Room room(mesh, Uniform(0.1f, 0.5f), Options({quality}), transform);
        const auto& sources = is_swapped ? outside : inside;
        const auto& listeners = is_swapped ? inside : outside;
        for (std::size_t i = 0; i < sources.size(); ++i) room.PlaceSource(i, sources[i]);
        for (std::size_t i = 0; i < listeners.size(); ++i) room.PlaceListener(i, listeners[i]);
        room.Update(quality == Quality::kRealtime ? 3 : 1);
        for (const Packet& packet : room.world().packets()) {
          EXPECT_TRUE(packet.sources.empty())
              << "listener " << packet.listener << ", swapped " << is_swapped;
        }
      }
    }
  }
};

TEST_P(SealedTest, NothingLeavesAClosedCube) {
  MeshData mesh = BoxMesh({4, 4, 4});
  AddBox(mesh, {-7, -7, -7}, {11, 11, 11});  // Would bring any leak round to every listener.
  // On the lines from the centre through each corner, edge and face, and at random.
  std::vector<Position> outside;
  for (const double x : {-1, 2, 5}) {
    for (const double y : {-1, 2, 5}) {
      for (const double z : {-1, 2, 5}) outside.push_back({x, y, z});
    }
  }
  std::erase(outside, Position{2, 2, 2});
  std::mt19937 random(3);
  std::uniform_real_distribution<double> anywhere(-6, 10), beside(4.01, 6);
  for (int i = 0; i < 10; ++i)
    outside.push_back({beside(random), anywhere(random), anywhere(random)});
  ExpectSilence(mesh, {{2, 2, 2}, {0.1, 2, 2}, {3.9, 3.9, 3.9}, {1, 0.1, 3}}, outside);
}

TEST_P(SealedTest, NothingCrossesAThinWallOnASharedFloor) {
  MeshData slab = BoxMesh(kRoomSize);
  AddBox(slab, {5, 0, 0}, {5.05, 4, 8});
  MeshData sheet = BoxMesh(kRoomSize);
  AddWall(sheet, 5, 0, 5, 8, 0, 4);
  for (const MeshData& mesh : {slab, sheet}) {
    ExpectSilence(mesh, {{2, 1.5, 3}, {4.9, 0.1, 4}}, {{7, 1.5, 5}, {5.15, 0.1, 4}});
  }
  ExpectSilence(sheet, {{4.9, 0.1, 4}}, {{5.15, 0.1, 4}}, Quality::kReference);
}

TEST_P(SealedTest, AHutOnOpenGroundIsSilentOutsideAndRingsInside) {
  MeshData mesh = Ground(100);
  AddBox(mesh, {0, -1, 0}, {2, 2.5, 2});
  ExpectSilence(mesh, {{1, 1, 1}}, {{2.2, 1, 1}, {8, 1.5, 8}, {1, 3, 1}});

  const auto reflected_db = [](const MeshData& scene) {
    return Db(Room(scene, Uniform(0.2f, 0.5f), Options())
                  .Settle({0.5, 1, 0.6}, {1.4, 1.5, 1.2})
                  .Reflected());
  };
  EXPECT_NEAR(reflected_db(mesh), reflected_db(BoxMesh({2, 2.5, 2})), 0.5);
}

TEST_P(SealedTest, OpenGroundReflectsNothingRoundALongScreen) {
  for (const auto& [x, height] : {std::pair(0.0, 2.5), {2.6, 0.8}, {0.7, 0.8}}) {
    MeshData mesh = Ground(40);
    AddWall(mesh, x, -40, x, 40, -1, height);
    for (const Transform& transform : {Transform{}, Tilt()}) {
      Room room(mesh, Uniform(0.1f, 0.5f), Options(), transform);
      EXPECT_EQ(room.Settle({x - 3, 0.5, 0}, {x + 3, 0.5, 0}).Reflected(), 0);
      EXPECT_EQ(room.Settle({x + 1, 0.5, 9}, {x - 1, 0.5, 11}).Reflected(), 0);
    }
  }
}

TEST_P(SealedTest, ASourceThatSlipsThroughAWallIsSilentAtOnce) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddWall(mesh, 5, 0, 5, 8, 0, 4);
  Room room(mesh, Uniform(0.1f, 0.5f), Options());
  ASSERT_TRUE(room.Settle({5.1, 1.5, 3}, kRoomListener).audible);
  room.PlaceSource(0, {4.9, 1.5, 3});
  room.Update(1);
  EXPECT_FALSE(room.Hear().audible);
}

TEST_P(SealedTest, AnInstanceShutsADoorwayUntilItIsMovedOrRemoved) {
  MeshData door;
  AddWall(door, 0, -0.6, 0, 0.6, -0.1, 2.1);
  const auto mesh = Mesh::Create(door).value();
  Room room(TwoRooms(), Uniform(0.2f, 0.5f), Options());
  const auto hear = [&] { return room.Settle({5, 1, 4}, {15, 1, 4}); };
  const double open_db = Db(hear().Reflected());

  ASSERT_TRUE(room.world().SetInstance(1, mesh, {.translation_m = {10, 0, 4}}).ok());
  EXPECT_FALSE(hear().audible);
  ASSERT_TRUE(room.world().SetInstance(1, mesh, {.translation_m = {10, 0, 20}}).ok());
  EXPECT_NEAR(Db(hear().Reflected()), open_db, 1);
  ASSERT_TRUE(room.world().RemoveInstance(1).ok());
  EXPECT_NEAR(Db(hear().Reflected()), open_db, 1);
}

EARSHOT_TEST_ON_EVERY_BACKEND(SealedTest);

}  // namespace
}  // namespace earshot
