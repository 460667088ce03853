#include "tests/support/audio_measure.h"

#include <gtest/gtest.h>

#include "tests/renderer/rig.h"

namespace earshot {
namespace {

TEST(AudioMeasureTest, AUnitImpulseHasUnitEnergyInEveryBand) {
  for (const int hz : kBandCentresHz) {
    EXPECT_NEAR(audio::BandEnergy(Signal{0, 1}, kRate, hz), 1, 0.03) << hz;
    EXPECT_NEAR(audio::EnergyAt(Signal{0, 1}, kRate, hz), 1, 1e-9) << hz;
  }
}

TEST(AudioMeasureTest, EachBandOfDecayingTonesHasItsOwnDecayAndClarity) {
  const Signal low = Tone(250, kRate);
  const Signal high = Tone(2000, kRate);
  Signal sum(kRate);
  for (int i = 0; i < kRate; ++i) {
    const float t = static_cast<float>(i) / kRate;
    sum[i] = low[i] * std::pow(1e-3f, t / 0.8f) + high[i] * std::pow(1e-3f, t / 0.4f);
  }
  EXPECT_NEAR(audio::T30(audio::OctaveBand(sum, kRate, 250), kRate), 0.8, 0.005);
  const Signal band = audio::OctaveBand(sum, kRate, 2000);
  EXPECT_NEAR(audio::T30(band, kRate), 0.4, 0.005);
  // The tone has fallen by 12 dB at 80 ms.
  EXPECT_NEAR(audio::C80(band, kRate, 0), audio::Decibels(std::pow(10, 1.2) - 1), 0.1);
}

}  // namespace
}  // namespace earshot
