
#include <thread>

#include "tests/engine/room.h"

namespace earshot {
namespace {

using WorldsTest = BackendTest;

TEST_P(WorldsTest, TheBackendPassesItsOwnCheck) {
  EXPECT_EQ(CheckBackend(GetParam()).status(), absl::OkStatus());
}

TEST_P(WorldsTest, WorldsTracedAtOnceKeepToThemselves) {
  const auto level_db = [](float absorption) {
    return Db(Room(BoxMesh(kRoomSize), Uniform(absorption, 1), Options())
                  .Settle(kRoomSource, kRoomListener)
                  .Reflected());
  };
  double live_db = 0;
  std::thread other([&] { live_db = level_db(0.05f); });
  EXPECT_NEAR(level_db(0.2f), -2.67, 0.5);
  other.join();
  EXPECT_NEAR(live_db, 4.72, 0.5);
}

EARSHOT_TEST_ON_EVERY_BACKEND(WorldsTest);

// With a GPU the fault is the budget, and without one it is the lack of a device.
TEST(DeviceFaultTest, MovesTheWorldToEmbreeWithinTheUpdate) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 1),
            {.backend = Backend::kCuda, .device_budget_bytes = 20 << 20});
  room.PlaceSource(0, kRoomSource);
  room.PlaceListener(0, kRoomListener);
  ASSERT_EQ(room.world().Update(), absl::OkStatus());
  EXPECT_NE(room.world().stats().device_fault, "");
  EXPECT_NEAR(Db(room.Hear().Reflected()), -2.67, 0.5);

  room.Update(1);  // Expects no further fault.
  EXPECT_NEAR(Db(room.Hear().Reflected()), -2.67, 0.5);
}

}  // namespace
}  // namespace earshot
