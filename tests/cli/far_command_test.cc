#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "gmock/gmock.h"
#include "nlohmann/json.hpp"
#include "packet/scene.h"
#include "tests/cli/command_test.h"

namespace earshot {
namespace {

using nlohmann::json;

constexpr Position kSize = {10, 4, 8};
constexpr Position kSource = {2, 1.5, 3};
constexpr Position kListener = {7, 1.5, 5};

// The parameter is where the room's corner lies.
class FarCommandTest : public CommandTest, public testing::WithParamInterface<Position> {
 protected:
  // A point of the room as a line of a file: turned about two axes, then moved out.
  static std::string Line(const Position& point) {
    const double x = 0.8 * point[0] - 0.6 * point[1];
    const double y = 0.6 * point[0] + 0.8 * point[1];
    return absl::StrFormat("%.6f %.6f %.6f\n", GetParam()[0] + x,
                           GetParam()[1] + 0.28 * y + 0.96 * point[2],
                           GetParam()[2] + 0.28 * point[2] - 0.96 * y);
  }

  static double DelayFrom(const Position& point) {
    return std::hypot(point[0] - kListener[0], point[1] - kListener[1], point[2] - kListener[2]) /
           kSpeedOfSound;
  }
};

TEST_P(FarCommandTest, ATiltedRoomWrittenFarOutHasExactDelaysAndNoLeak) {
  std::string obj;
  for (int corner = 0; corner < 8; ++corner) {
    obj += "v " +
           Line({kSize[0] * (corner & 1), kSize[1] * (corner >> 1 & 1), kSize[2] * (corner >> 2)});
  }
  Write("far.obj", obj + "f 1 2 4 3\nf 5 6 8 7\nf 1 2 6 5\nf 3 4 8 7\nf 1 3 7 5\nf 2 4 8 6\n");
  Write("s.txt", Line(kSource));
  Write("l.txt", Line(kListener) + Line({10.1, 2, 4}) + Line({-1, -1, -1}) + Line({5, 4.1, 8.1}));
  const Outcome outcome =
      RunJob("simulate far.obj --json --no-air --absorption 0.2 --scattering 0.05 --updates 3");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const json pairs = json::parse(outcome.out).at("pairs");

  std::vector<double> delays_s;
  for (const json& path : pairs.at(0).at("paths")) delays_s.push_back(path.at("delay_s"));
  EXPECT_NEAR(delays_s.at(0), DelayFrom(kSource), 2e-6);
  for (int wall = 0; wall < 6; ++wall) {
    Position image = kSource;
    image[wall / 2] = 2 * (wall % 2) * kSize[wall / 2] - image[wall / 2];
    EXPECT_THAT(delays_s, testing::Contains(testing::DoubleNear(DelayFrom(image), 2e-6))) << wall;
  }
  for (int outside = 1; outside < 4; ++outside) EXPECT_EQ(pairs.at(outside).at("audible"), false);
}

INSTANTIATE_TEST_SUITE_P(Offsets, FarCommandTest,
                         testing::Values(Position{2e4, 0, 0}, Position{0, -1e5, 0},
                                         Position{-1e6 - 0.37, 1e6, 1e6 + 0.01}));

}  // namespace
}  // namespace earshot
