#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "client/renderer/directions.h"
#include "tests/renderer/rig.h"

namespace earshot {
namespace {

using audio::Energy;

constexpr double kDegree = std::numbers::pi / 180;

Direction From(double degrees_left, double degrees_up = 0) {
  const double level = std::cos(degrees_up * kDegree);
  return {static_cast<float>(-level * std::sin(degrees_left * kDegree)),
          static_cast<float>(std::sin(degrees_up * kDegree)),
          static_cast<float>(-level * std::cos(degrees_left * kDegree))};
}

std::vector<float> Gains(Rig& rig, const Direction& direction) {
  std::vector<float> gains;
  for (const Signal& channel : rig.Responses(PacketOf({FlatPath(0, 1, direction)}))) {
    gains.push_back(channel[rig->latency_frames()]);
  }
  return gains;
}

void ExpectSurround(OutputLayout layout, const std::vector<double>& degrees_left) {
  constexpr int kLfe = 3;
  Rig rig(layout, 44'100);
  const int count = rig->channel_count();
  ASSERT_EQ(count, std::ssize(degrees_left));
  for (int channel = 0; channel < count; ++channel) {
    if (channel == kLfe) continue;
    EXPECT_NEAR(Gains(rig, From(degrees_left[channel]))[channel], 1, 1e-4) << channel;
    for (const double up : {-90, 90}) {
      EXPECT_NEAR(Gains(rig, From(0, up))[channel], 1 / std::sqrt(count - 1), 1e-4) << channel;
    }
  }
  const std::vector<float> between = Gains(rig, From(15));
  EXPECT_NEAR(between[0], std::sqrt(0.5), 1e-4);
  EXPECT_NEAR(between[2], std::sqrt(0.5), 1e-4);
  for (int i = 0; i < 100; ++i) {
    const std::vector<float> gains = Gains(rig, render::SpherePoint(i, 100));
    EXPECT_NEAR(Energy(gains), 1, 1e-4) << i;
    EXPECT_GE(std::ranges::min(gains), 0) << i;
  }
  const auto tail = rig.Responses(PacketOf({FlatPath(0)}, FlatLate(0.3f)));
  for (int channel = 0; channel < count; ++channel) {
    EXPECT_EQ(Energy(tail[channel]) > 0, channel != kLfe) << channel;
  }
}

TEST(LayoutTest, SurroundHasTheChannelsOfAWavFileAndConstantEnergy) {
  ExpectSurround(OutputLayout::kSurround51, {30, -30, 0, 0, 110, -110});
  ExpectSurround(OutputLayout::kSurround71, {30, -30, 0, 0, 150, -150, 90, -90});
}

// The definition of AmbiX. std::assoc_legendre has no Condon-Shortley phase, as AmbiX has none.
double Sn3d(int degree, int index, double azimuth, double elevation) {
  const int m = std::abs(index);
  return std::sqrt((m == 0 ? 1 : 2) * std::tgamma(degree - m + 1) / std::tgamma(degree + m + 1)) *
         std::assoc_legendre(degree, m, std::sin(elevation)) *
         (index < 0 ? std::sin(m * azimuth) : std::cos(m * azimuth));
}

TEST(LayoutTest, AmbisonicsIsAmbixAndTurnsWithTheHead) {
  for (int order = 1; order <= 3; ++order) {
    Rig rig({.sample_rate_hz = order == 3 ? 96'000 : 16'000,
             .layout = OutputLayout::kAmbisonics,
             .voice_count = 1,
             .ambisonic_order = order,
             .ceiling = kInfinity});
    ASSERT_EQ(rig->channel_count(), (order + 1) * (order + 1));
    for (int i = 0; i < 12; ++i) {
      const double left = 47.0 * i;
      const double up = -85 + 15.0 * i;
      rig->SetHeadOrientation({.forward = From(20.0 * i)});
      const std::vector<float> gains = Gains(rig, From(left + 20.0 * i, up));
      for (int degree = 0; degree <= order; ++degree) {
        for (int index = -degree; index <= degree; ++index) {
          EXPECT_NEAR(gains[degree * (degree + 1) + index],
                      Sn3d(degree, index, left * kDegree, up * kDegree), 1e-5);
        }
      }
    }
  }
}

TEST(LayoutTest, ASoundWithNoDirectionIsTheSameOnBothSides) {
  for (const OutputLayout layout : {OutputLayout::kStereo, OutputLayout::kBinaural}) {
    Rig rig(layout);
    rig.voice().controls.directional = false;
    const auto ears = rig.Responses(PacketOf({FlatPath(0, 1, kRight)}));
    EXPECT_EQ(ears[0], ears[1]);
    EXPECT_NEAR(ears[0][rig->latency_frames()], std::sqrt(0.5), 1e-6);
    Path reflection = Reflection(1, 0, 1);
    reflection.direction = kRight;
    const auto reflected = rig.Responses(PacketOf({reflection}));
    EXPECT_GT(Energy(reflected[1]), 4 * Energy(reflected[0]));
  }
}

TEST(LimiterTest, HundredsOfLoudVoicesStayUnderTheCeiling) {
  constexpr int kVoices = 300;
  constexpr int kFrames = kRate / 4;
  Rig rig({.layout = OutputLayout::kStereo,
           .voice_count = kVoices,
           .max_delay_s = 0.2f,
           .ceiling = 0.9f});
  const Signal noise = Noise(kFrames + kVoices);
  Packet packet;
  std::vector<VoiceInput> voices;
  for (SourceId i = 0; i < kVoices; ++i) {
    const auto n = static_cast<int>(i);
    AddSource(packet, i, {FlatPath(0.0005f * n, 1.0f + n, From(n))}, FlatLate(0.5f));
    voices.push_back({i, std::span(noise).subspan(i)});
  }
  rig->SetPacket(packet);
  Signal output(std::size_t{2} * kFrames);
  rig->Render(voices, output);
  EXPECT_LE(Peak(output), 0.9f);
  EXPECT_GT(Peak(output), 0.85f);
  // Clipping would leave many samples at the ceiling.
  EXPECT_LT(std::ranges::count_if(output, [](float x) { return std::abs(x) == 0.9f; }), 20);
}

TEST(LimiterTest, ChangesNothingBelowTheCeilingAndTurnsAllChannelsDownWithoutAClick) {
  // A tone that swells to four times the ceiling within 20 ms, and then falls back.
  Signal tone = Tone(1000, 2 * kRate);
  for (int i = 0; i < std::ssize(tone); ++i) {
    const double swell = std::clamp((0.25 - std::abs(1.0 * i / kRate - 0.75)) / 0.02, 0.0, 1.0);
    tone[i] *= static_cast<float>(0.5 + 3.5 * swell * swell * (3 - 2 * swell));
  }
  const auto play = [&](float ceiling) {
    Rig rig({.layout = OutputLayout::kStereo, .voice_count = 1, .ceiling = ceiling});
    rig->SetPacket(PacketOf({FlatPath(0, 1, From(30))}));
    const Signal frames = rig.Play(tone);
    return std::array{audio::Channel(frames, 0, 2), audio::Channel(frames, 1, 2)};
  };
  const auto [left, right] = play(1);
  const Signal unlimited = play(kInfinity)[0];
  EXPECT_GT(Peak(unlimited), 3.5);
  EXPECT_NEAR(Peak(left), 1, 1e-3);
  EXPECT_TRUE(std::ranges::equal(Between(left, 0, 0.5), Between(unlimited, 0, 0.5)));
  EXPECT_TRUE(std::ranges::equal(Between(left, 1.5, 2), Between(unlimited, 1.5, 2)));
  EXPECT_NEAR(Peak(right) / Peak(left), 1.0 / 3, 1e-4);
  EXPECT_LT(OutsideDb(left, 500, 2000), -55);
}

}  // namespace
}  // namespace earshot
