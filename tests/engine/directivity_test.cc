#include "engine/directivity.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "engine/validate.h"

namespace earshot {
namespace {

// The level on the axis over the mean level on a sphere.
double IndexDb(const std::string& name, int band) {
  const std::vector<BandValues>& rows = BuiltInDirectivities().at(name).gains_db;
  const double step = std::numbers::pi / static_cast<double>(rows.size() - 1);
  double mean = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    mean += std::pow(10, rows[row][band] / 10) * std::sin(step * row) * step / 2;
  }
  return -10 * std::log10(mean);
}

TEST(DirectivityTest, EveryPresetIsValidAndLoudestOnItsAxis) {
  for (const auto& [name, directivity] : BuiltInDirectivities()) {
    EXPECT_TRUE(Validate(name, directivity).ok()) << name;
    EXPECT_THAT(directivity.gains_db[0], testing::Each(0)) << name;
    EXPECT_THAT(directivity.gains_db, testing::Each(testing::Each(testing::Le(0)))) << name;
  }
}

TEST(DirectivityTest, FirstOrderPatternsHaveTheirTextbookIndices) {
  for (int band = 0; band < kBandCount; ++band) {
    EXPECT_NEAR(IndexDb("omni", band), 0, 0.02);
    EXPECT_NEAR(IndexDb("cardioid", band), 10 * std::log10(3), 0.02);
    EXPECT_NEAR(IndexDb("dipole", band), 10 * std::log10(3), 0.02);
  }
}

TEST(DirectivityTest, RadiatorsAreRoundAtLowPitchAndBeamAsItRises) {
  for (const char* name : {"voice", "loudspeaker", "horn"}) {
    EXPECT_LT(IndexDb(name, 0), 0.5) << name;
    for (int band = 1; band < kBandCount; ++band) {
      EXPECT_GT(IndexDb(name, band), IndexDb(name, band - 1)) << name << band;
    }
  }
  // A piston in a wall has an index of (k a)^2 once k a is large, and the horn's k a stops at 4.
  EXPECT_NEAR(IndexDb("horn", kBandCount - 1), 10 * std::log10(16), 0.5);
}

}  // namespace
}  // namespace earshot
