#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "engine/physics/air.h"
#include "engine/physics/echogram.h"
#include "engine/physics/scattering.h"
#include "engine/stages/aim.h"

namespace earshot {
namespace {

TEST(AirTest, MatchesTheTableOfIso9613) {
  // ISO 9613-2, table 2, in dB/km.
  const std::pair<Atmosphere, BandValues> rows[] = {
      {{10, 70}, {0.1f, 0.4f, 1.0f, 1.9f, 3.7f, 9.7f, 32.8f, 117}},
      {{20, 70}, {0.1f, 0.3f, 1.1f, 2.8f, 5.0f, 9.0f, 22.9f, 76.6f}},
      {{15, 20}, {0.3f, 0.6f, 1.2f, 2.7f, 8.2f, 28.2f, 88.8f, 202}}};
  for (const auto& [atmosphere, expected] : rows) {
    for (int band = 0; band < kBandCount; ++band) {
      EXPECT_NEAR(1000 * AirLossDbPerMetre(atmosphere)[band], expected[band],
                  0.05 + 0.005 * expected[band]);
    }
  }
}

TEST(BandsTest, FastFunctionsAreAsExactAsTheyClaim) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> exponent(0, 90);
  for (int trial = 0; trial < 2000; ++trial) {
    BandValues x;
    for (float& value : x) value = exponent(random);
    const Bands power = HalfToThe(ToBands(x));
    for (int band = 0; band < kBandCount; ++band) {
      ASSERT_NEAR(power[band] / std::exp2(-double{x[band]}), 1, 1e-4);
      ASSERT_NEAR(Log2(power)[band], std::log2(power[band]), 1e-4);
      ASSERT_NEAR(Unpack(Pack(power))[band] / power[band], 1, 0.004);
    }
  }
}

TEST(EchogramTest, EveryDetourFallsInTheBinThatSpansIt) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 5000; ++trial) {
    const float detour_m = std::exp(std::uniform_real_distribution<float>(-3, 8.7f)(random));
    const int bin = Echogram::BinOf(detour_m);
    ASSERT_LE(Echogram::StartOf(bin), detour_m + 1e-3f);
    ASSERT_GT(Echogram::StartOf(bin + 1), detour_m - 1e-3f);
  }
}

TEST(EchogramTest, TheFitRecoversAnyExponentialDecay) {
  const BandValues expected_m = {20, 50, 100, 300, 700, 1500, 3000, 5000};
  Echogram echogram;
  Bands total = Splat(0);
  for (int bin = 0; bin < Echogram::kBins; ++bin) {
    BandValues energy;
    for (int band = 0; band < kBandCount; ++band) {
      energy[band] = std::pow(10.0f, -6 * Echogram::StartOf(bin) / expected_m[band]) -
                     std::pow(10.0f, -6 * Echogram::StartOf(bin + 1) / expected_m[band]);
    }
    total += echogram.bins[bin] = ToBands(energy);
  }
  for (const float direct : {0.0f, 10.0f}) {  // A step at the start leaves the slope as it is.
    const Bands fitted_m = DecayRecord(echogram, total).Metres(total + Splat(direct), -5, -35);
    for (int band = 0; band < kBandCount; ++band)
      EXPECT_NEAR(fitted_m[band] / expected_m[band], 1, 0.002);
  }
}

TEST(ScatteringTest, BandsThatShareARayEachKeepTheirOwnOdds) {
  const BandValues mirrored = {1, 0.95f, 0.8f, 0.6f, 0.5f, 0.3f, 0.1f, 0};
  const Surface wall = {Splat(0.9f), ToBands(mirrored)};
  constexpr int kRays = 4096;
  Bands third_is_diffuse = Splat(0);
  for (int ray = 0; ray < kRays; ++ray) {
    const float luck = (static_cast<float>(ray) + 0.5f) / kRays;
    RayEnergy energy;
    int bounces = 1;
    energy.StartChain(luck);
    while (bounces < 4 && energy.Bounce(wall)) ++bounces;
    if (bounces == 3) third_is_diffuse += energy.value() * (1.0f / kRays);
  }
  for (int band = 0; band < kBandCount; ++band) {
    EXPECT_NEAR(third_is_diffuse[band],
                std::pow(0.9, 3) * std::pow(mirrored[band], 2) * (1 - mirrored[band]), 1e-3);
  }
}

TEST(SamplingTest, TheSphereIsEvenWhateverItsTurn) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Vec3 sum = {0, 0, 0};
    float squares = 0;
    for (std::uint32_t i = 0; i < 256; ++i) {
      const Vec3 direction = SphereDirection(i, 256, Scramble(seed));
      ASSERT_NEAR(Length(direction), 1, 1e-5);
      sum = sum + direction;
      squares += Square(direction.y);
    }
    EXPECT_LT(Length(sum) / 256, 0.002);
    EXPECT_NEAR(squares / 256, 1.0 / 3, 0.002);
  }
}

TEST(SamplingTest, ACombDrawsEachThingWithinOneOfItsShare) {
  constexpr std::uint32_t kRoom = 64;
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const std::uint32_t size = 1 + random.Below(kRoom), count = 1 + random.Below(kRoom);
    std::vector<float> worths(size);
    float total = 0;
    for (float& worth : worths) total += worth = random.Below(3) == 0 ? 0 : random.Uniform();
    if (total == 0) continue;
    const float per_worth = static_cast<float>(count) / total;
    const Comb<kRoom> comb(worths.data(), size, per_worth, random.Uniform(), count);
    std::vector<int> draws(size);
    for (std::uint32_t i = 0; i < count; ++i) ++draws[comb.drawn[i]];
    for (std::uint32_t i = 0; i < size; ++i)
      EXPECT_NEAR(draws[i], worths[i] * per_worth, worths[i] > 0 ? 1.001 : 0);
  }
}

TEST(SamplingTest, GuidedRaysStillIntegrateTheSphere) {
  constexpr std::uint32_t kRays = 256;
  constexpr int kTrials = 400;
  Random random(5);
  Guide learnt = {.has_learnt = true};
  for (float& seen_m2 : learnt.seen_m2) seen_m2 = random.Below(8) == 0 ? 900 : random.Uniform();
  const Vec3 axis = Normalized({1, 2, -3});
  double all = 0, cap = 0, far_rays = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Endpoint endpoint = {.seed = Scramble(trial + 1), .is_needed = 1};
    Guide guide;
    GuideStage{&endpoint, &learnt, 0.25f, &guide}(0);
    std::vector<Aim> aims(kRays);
    for (std::uint32_t item = 0; item < kRays / AimStage::kRaysPerItem; ++item)
      AimStage{&endpoint, &guide, kRays, aims.data()}(item);
    for (const Aim& aim : aims) {
      all += aim.solid_angle;
      cap += Dot(aim.direction, axis) > 0.8f ? aim.solid_angle : 0;
      far_rays += learnt.seen_m2[aim.cell] > 1 ? 1 : 0;
    }
  }
  EXPECT_NEAR(all / kTrials, 4 * kPi, 0.05);
  EXPECT_NEAR(cap / kTrials, 2 * kPi * (1 - 0.8), 0.03);
  EXPECT_GT(far_rays / kTrials, kRays / 2);
}

}  // namespace
}  // namespace earshot
