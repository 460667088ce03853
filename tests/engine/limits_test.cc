#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "engine/validate.h"
#include "tests/engine/room.h"

namespace earshot {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Space kCentimetres = Space::Unreal();

void ExpectRefusal(const absl::Status& status, const char* words) {
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << words;
  EXPECT_THAT(std::string(status.message()), testing::HasSubstr(words));
}

TEST(LimitsTest, ASpaceNeedsUnitAxesAtRightAngles) {
  for (const Space& space : {Space::Unreal(), Space::Unity(), Space::Godot()}) {
    EXPECT_TRUE(Validate(space).ok());
  }
  ExpectRefusal(Validate(Space{.metres_per_unit = 0}), "metres per unit is 0");
  ExpectRefusal(Validate(Space{.up = {0, 2, 0}}), "up has length 2");
  ExpectRefusal(Validate(Space{.right = {kNan, 0, 0}}), "right has length");
  ExpectRefusal(Validate(Space{.forward = {0, 1, 0}}), "up and forward must be at right angles");
}

TEST(LimitsTest, LengthsAreLimitedInMetresAndReportedInTheGamesUnits) {
  const Source source = {.id = 7, .position_m = {5e8, 0, 0}, .radius = 10'000};
  EXPECT_TRUE(Validate(source, kCentimetres).ok());
  ExpectRefusal(Validate(source), "source 7: position x");
  ExpectRefusal(Validate(Source{.radius = 10'001}, kCentimetres),
                "radius is 10001, but must be from 0 to 10000");
  EXPECT_TRUE(Validate(Capsule{.radius = 40}, kCentimetres).ok());
  ExpectRefusal(Validate(Capsule{.id = 3, .radius = 40}, {}), "capsule 3: radius is 40");

  EXPECT_TRUE(Mesh::Create(Ground(5e8), 0.01).ok());
  ExpectRefusal(Mesh::Create(Ground(5e4), 1000).status(), "within 10000 of the origin");
  ExpectRefusal(Mesh::Create(Ground(1), kNan).status(), "metres per unit");
}

TEST(LimitsTest, ASourceNeedsAForwardOnlyIfItHasADirectivity) {
  EXPECT_TRUE(Validate(Source{}).ok());
  EXPECT_TRUE(Validate(Source{.directivity = "voice", .forward = {0, 0, 30}}).ok());
  ExpectRefusal(Validate(Source{.id = 2, .directivity = "voice"}), "source 2: forward is zero");
  ExpectRefusal(Validate(Source{.forward = {0, kNan, 0}}), "forward y is nan");
  ExpectRefusal(Validate(Source{.side = {0, 0, kNan}}), "side z is nan");
  ExpectRefusal(Validate(Source{.range = -1}), "range is -1");
}

TEST(LimitsTest, BadCapsulesVolumesAndDirectivitiesAreRefusedByName) {
  ExpectRefusal(Validate(Capsule{}, {}), "radius is 0");
  ExpectRefusal(Validate(Capsule{.end = {kNan, 0, 0}, .radius = 1}, {}), "end x");
  EXPECT_TRUE(Validate(Volume{}, kCentimetres).ok());
  ExpectRefusal(Validate(Volume{.id = 5, .transform = {.linear = {}}}, {}), "volume 5: the matrix");
  ExpectRefusal(Validate(Volume{.loss_db_per_m = {0, 101}}, {}), "at 125 Hz is 101");
  ExpectRefusal(Validate("gun", {{BandValues{}}}), "\"gun\": the number of rows is 1");
  ExpectRefusal(Validate("gun", {{BandValues{}, BandValues{21}}}), "row 1: gain at 63 Hz is 21");
  ExpectRefusal(Validate("", {{BandValues{}, BandValues{}}}), "name");
}

}  // namespace
}  // namespace earshot
