#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <string>

#include "client/renderer/directions.h"
#include "hwy/targets.h"
#include "tests/renderer/rig.h"

namespace earshot {
namespace {

using audio::BandEnergy;
using audio::Decibels;
using audio::Energy;

class PathsAtRateTest : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Hz, PathsAtRateTest, testing::Values(8'000, 44'100, 48'000, 192'000),
                         testing::PrintToStringParamName());

TEST_P(PathsAtRateTest, AnImpulseKeepsItsEnergyAndArrivesAtItsDelay) {
  const int rate = GetParam();
  Rig rig(OutputLayout::kMono, rate);
  for (const double frames : {0.0, 0.5, 100.0, 100.125, 100.25, 100.5, 100.8, 1.999 * rate}) {
    const float delay_s = static_cast<float>(frames / rate);
    const Signal response = rig.Response(PacketOf({FlatPath(delay_s)}));
    // Half a frame of delay has to remove what lies at the Nyquist frequency itself.
    EXPECT_NEAR(Decibels(Energy(response)), 0, 0.2) << frames;
    double sum = 0;
    double moment = 0;
    for (int i = 0; i < std::ssize(response); ++i) {
      sum += response[i];
      moment += static_cast<double>(response[i]) * (i - rig->latency_frames());
    }
    EXPECT_NEAR(sum, 1, 1e-3) << frames;
    EXPECT_NEAR(moment / sum, static_cast<double>(delay_s) * rate, 0.01) << frames;
  }
}

TEST_P(PathsAtRateTest, BandGainsAreMetAtTheirCentres) {
  const int rate = GetParam();
  Rig rig(OutputLayout::kMono, rate);
  for (const BandValues& gains_db : {
           BandValues{-40, -40, -40.1f, -40.3f, -40.5f, -41, -43, -50.5f},  // Air, over 100 m.
           BandValues{-1, -1, -2, -4, -8, -12, -9, -7},                     // Carpet.
           BandValues{-12, -6, -3, -1, -1, 0, -1, -2},                      // A panel.
           BandValues{-20, -26, -32, -38, -44, -50, -56, -62},              // The mass law.
           BandValues{-20, -20, -20, -35, -35, -35, -50, -50},  // A wall in three steps.
           BandValues{3, -3, 3, -3, 3, -3, 3, -3},
       }) {
    const Signal response = rig.Response(PacketOf({{.energy = FromDecibels(gains_db)}}));
    for (int band = 0; band < kBandCount && 2 * kBandCentresHz[band] < rate; ++band) {
      EXPECT_NEAR(Decibels(audio::EnergyAt(response, rate, kBandCentresHz[band])), gains_db[band],
                  0.6)
          << kBandCentresHz[band] << " Hz of " << testing::PrintToString(gains_db);
    }
  }
}

TEST_P(PathsAtRateTest, TheNearEarHearsASourceSoonerAndLouder) {
  const int rate = GetParam();
  Rig rig(OutputLayout::kBinaural, rate);
  const auto ears = rig.Responses(PacketOf({FlatPath(0.01f, 1, kRight)}));
  EXPECT_GT(Decibels(BandEnergy(ears[1], rate, 2000) / BandEnergy(ears[0], rate, 2000)), 5);

  const Signal left = audio::OctaveBand(ears[0], rate, 500);
  const Signal right = audio::OctaveBand(ears[1], rate, 500);
  int lag = 0;
  while (audio::Correlation(right, left, lag + 1) > audio::Correlation(right, left, lag)) ++lag;
  // Three head radii of travel at low frequencies: 0.76 ms for a sphere of 8.75 cm.
  EXPECT_NEAR(1000.0 * lag / rate, 0.76, 0.12);
}

TEST(PathsTest, FlatGainsAtAWholeDelayLeaveTheSoundUntouched) {
  Rig rig;
  rig->SetPacket(PacketOf({FlatPath(1.0f / 128, 0.25f)}));
  const Signal input = Noise(4000);
  const std::size_t delay = kRate / 128 + rig->latency_frames();
  const Signal output = rig.Play(input, input.size() + delay);
  for (std::size_t i = 0; i < input.size(); ++i) ASSERT_NEAR(output[i + delay], input[i] / 2, 1e-6);
}

TEST(PathsTest, EveryPathOfAFullPacketIsHeard) {
  std::vector<Path> paths;
  for (std::uint32_t i = 0; i < kMaxPathsPerSource; ++i) {
    paths.push_back(FlatPath(i / 128.0f, 1.0f / (1 + i)));
    paths.back().id = i;
  }
  Rig rig;
  const Signal response = rig.Response(PacketOf(paths));
  for (int i = 0; i < kMaxPathsPerSource; ++i) {
    EXPECT_NEAR(response[rig->latency_frames() + i * kRate / 128], 1 / std::sqrt(1 + i), 1e-5);
  }
}

// Reflections of random colours, from gentle to steep, far enough apart to be measured one by one.
TEST(PathsTest, ReflectionsKeepTheirBandGainsAndTheirTotal) {
  constexpr int kCount = 16;
  constexpr double kApartSeconds = 0.1;
  Rig rig;
  std::mt19937 generator(4);
  double worst_db = 0;
  double worst_total_db = 0;
  for (const float step_db : {0.5f, 1.0f, 2.0f, 3.0f, 6.0f}) {
    for (const bool alike : {false, true}) {
      std::vector<Path> paths;
      for (int i = 0; i < kCount; ++i) {
        BandValues gains_db;
        float db = -10;
        for (float& band : gains_db)
          band = db += step_db * std::uniform_real_distribution(-1.0f, 0.4f)(generator);
        paths.push_back(Reflection(i + 1, kApartSeconds * (i + 0.01), 0));
        paths.back().energy = alike && i > 0 ? paths[0].energy : FromDecibels(gains_db);
      }
      rig->SetPacket({});
      rig->SetPacket(PacketOf(paths));
      const Signal response = rig.Impulse(kCount * kApartSeconds);
      for (int band = 0; band < kBandCount; ++band) {
        double total = 0;
        double wanted = 0;
        for (int i = 0; i < kCount; ++i) {
          const double energy =
              audio::EnergyAt(Between(response, i * kApartSeconds, (i + 1) * kApartSeconds), kRate,
                              kBandCentresHz[band]);
          worst_db = std::max(worst_db, std::abs(Decibels(energy / paths[i].energy[band])));
          total += energy;
          wanted += paths[i].energy[band];
        }
        worst_total_db = std::max(worst_total_db, std::abs(Decibels(total / wanted)));
      }
    }
  }
  RecordProperty("worst_db", std::to_string(worst_db));
  RecordProperty("worst_total_db", std::to_string(worst_total_db));
  EXPECT_LT(worst_db, 1.55);
  EXPECT_LT(worst_total_db, 0.5);
}

// Every way of placing the two steps of scenario 22.
TEST(PathsTest, SteepStepsAreMetWhereverTheyFall) {
  Rig rig;
  double worst_db = 0;
  for (unsigned steps = 0; steps < 1u << (kBandCount - 1); ++steps) {
    if (std::popcount(steps) > 2) continue;
    BandValues gains_db{};
    for (int band = 1; band < kBandCount; ++band) {
      gains_db[band] = gains_db[band - 1] - ((steps >> (band - 1) & 1) == 0 ? 0.0f : 15.0f);
    }
    rig.StartClean();
    rig->SetPacket(PacketOf({{.kind = PathKind::kTransmitted, .energy = FromDecibels(gains_db)}}));
    const Signal response = rig.Impulse(0.2);
    for (int band = 0; band < kBandCount; ++band) {
      const double error_db =
          Decibels(audio::EnergyAt(response, kRate, kBandCentresHz[band])) - gains_db[band];
      EXPECT_NEAR(error_db, 0, 2) << "steps " << steps << ", band " << band;
      worst_db = std::max(worst_db, std::abs(error_db));
    }
  }
  RecordProperty("worst_db", std::to_string(worst_db));
}

// Scenario 22.
TEST(PathsTest, NoiseThroughAWallIsMuffled) {
  const BandValues gains_db = {-20, -20, -20, -35, -35, -35, -50, -50};
  Rig rig;
  rig->SetPacket(PacketOf({{.kind = PathKind::kTransmitted, .energy = FromDecibels(gains_db)}}));
  const Signal noise = Noise(2 * kRate);
  const Signal heard = rig.Play(noise, noise.size() + kRate / 4);
  for (int band = 0; band < kBandCount; ++band) {
    const auto near_centre = [&](const Signal& signal) {
      return audio::EnergyBetween(signal, kRate, 0.95 * kBandCentresHz[band],
                                  1.05 * kBandCentresHz[band]);
    };
    EXPECT_NEAR(Decibels(near_centre(heard) / near_centre(noise)), gains_db[band], 1) << band;
  }
}

TEST(PathsTest, EachVoiceHearsItsOwnSource) {
  Packet packet;
  AddSource(packet, 1, {FlatPath(0, 4)});
  AddSource(packet, 2, {FlatPath(1.0f / 128, 9)});
  Rig rig;
  rig->SetPacket(packet);
  const Signal one = {1};
  const Signal half = {0.5f};
  Signal output(1000);
  rig->Render(std::vector<VoiceInput>{{2, one}, {1, half}, {1, one}}, output);
  EXPECT_NEAR(output[rig->latency_frames()], 1, 1e-5) << "the third input has no voice";
  EXPECT_NEAR(output[rig->latency_frames() + kRate / 128], 3, 1e-5);
}

TEST(PathsTest, StereoPansWithConstantPower) {
  Rig rig(OutputLayout::kStereo);
  for (const Direction& direction : {kAhead, kRight, Direction{0.6f, 0, 0.8f}, Direction{}}) {
    const auto speakers = rig.Responses(PacketOf({FlatPath(0, 1, direction)}));
    EXPECT_NEAR(Energy(speakers[0]) + Energy(speakers[1]), 1, 1e-5);
    if (direction[0] == 0) {
      EXPECT_EQ(speakers[0], speakers[1]);
    } else {
      EXPECT_GT(Energy(speakers[1]), 10 * Energy(speakers[0]));
    }
  }
}

TEST(PathsTest, BinauralMatchesMonoInEveryBandOnAverage) {
  constexpr int kDirections = 24;
  Rig rig(OutputLayout::kBinaural);
  std::array<double, kBandCount> mean{};
  for (int i = 0; i < kDirections; ++i) {
    const Path path = FlatPath(0, 1, render::SpherePoint(i, kDirections));
    for (const Signal& ear : rig.Responses(PacketOf({path}))) {
      for (int band = 0; band < kBandCount; ++band) {
        mean[band] += audio::EnergyAt(ear, kRate, kBandCentresHz[band]) / kDirections;
      }
    }
  }
  for (const double energy : mean) EXPECT_NEAR(Decibels(energy), 0, 0.5);
}

TEST(PathsTest, AStrongReflectionIsAsExactAsADryPath) {
  Path path = Reflection(1, 0.0123, 0);
  path.energy = FromDecibels({0, -1, 0, -2, -1, -3, -2, -6});
  const Signal reflected = Rig().Response(PacketOf({path}));
  path.kind = PathKind::kDiffracted;
  EXPECT_EQ(reflected, Rig().Response(PacketOf({path})));
}

TEST(PathsTest, AReflectionReachesTheEarsMuchAsADryPathDoes) {
  constexpr int kDirections = 24;
  Rig rig(OutputLayout::kBinaural);
  const auto levels = [&](Path path, PathKind kind, float other_energy) {
    path.kind = kind;
    const auto ears = rig.Responses(PacketOf({path, Reflection(1, 0.055, other_energy)}));
    std::array<double, kBandCount> energy{};
    for (int band = 0; band < kBandCount; ++band) {
      for (const Signal& ear : ears) {
        energy[band] += BandEnergy(Between(ear, 0, 0.05), kRate, kBandCentresHz[band]);
      }
    }
    return energy;
  };
  std::array<double, kBandCount> dry_total{};
  std::array<double, kBandCount> weak_total{};
  double worst_db = 0;
  for (int i = 0; i < kDirections; ++i) {
    const Path path = FlatPath(0, 1, render::SpherePoint(i, kDirections));
    const auto dry = levels(path, PathKind::kDirect, 1);
    const auto weak = levels(path, PathKind::kReflected, 10);
    const auto strong = levels(path, PathKind::kReflected, 1);
    for (int band = 0; band < kBandCount; ++band) {
      EXPECT_NEAR(Decibels(strong[band] / dry[band]), 0, 0.01);
      worst_db = std::max(worst_db, std::abs(Decibels(weak[band] / dry[band])));
      dry_total[band] += dry[band];
      weak_total[band] += weak[band];
    }
  }
  RecordProperty("worst_db", std::to_string(worst_db));
  EXPECT_GT(worst_db, 0) << "no reflection was weak";
  EXPECT_LT(worst_db, 3);
  for (int band = 0; band < kBandCount; ++band) {
    EXPECT_NEAR(Decibels(weak_total[band] / dry_total[band]), 0, 0.5) << band;
  }
}

TEST(PathsTest, ASourceAheadReachesBothEarsAtItsDelay) {
  Rig rig(OutputLayout::kBinaural);
  const auto ears = rig.Responses(PacketOf({FlatPath(0.01f)}));
  EXPECT_NEAR(Decibels(Energy(ears[0]) / Energy(ears[1])), 0, 1);
  for (const Signal& ear : ears) EXPECT_NEAR(PeakFrame(ear) - rig->latency_frames(), 480, 3);
}

TEST(PathsTest, TurningTheHeadIsLikeMovingTheSource) {
  Rig rig(OutputLayout::kBinaural);
  const auto on_the_right = rig.Responses(PacketOf({FlatPath(0.01f, 1, kRight)}));
  rig->SetHeadOrientation({.forward = {-2, 0, 0}, .up = {0.5f, 1, 0}});
  rig->SetHeadOrientation({.forward = {0, 1, 0}});
  rig->SetHeadOrientation({.forward = {NAN, 0, 0}});
  EXPECT_EQ(rig.Responses(PacketOf({FlatPath(0.01f, 1, kAhead)})), on_the_right);
}

TEST(PathsTest, EverySpaceSoundsTheSame) {
  // Each is right, up and forward, mixed. The head first faces forward, then left with a roll.
  const auto hear = [](const Space& space) {
    const auto toward = [&](double right, double up, double forward) {
      Direction direction;
      for (int i = 0; i < 3; ++i) {
        direction[i] = static_cast<float>(right * space.right[i] + up * space.up[i] +
                                          forward * space.forward[i]);
      }
      return direction;
    };
    LateReverb late = FlatLate(0.1f, 0.1f);
    late.direction = toward(0.25, 0.125, -0.25);
    const Packet packet = PacketOf({FlatPath(0.01f, 1, toward(1, 0.5, -1))}, late);
    Rig rig(OutputLayout::kBinaural, 16'000, space);
    std::vector<Signal> ears = rig.Responses(packet);
    rig->SetHeadOrientation({.forward = toward(-1, 0, 0), .up = toward(0, 1, 0.25)});
    for (const Signal& ear : rig.Responses(packet)) ears.push_back(ear);
    return ears;
  };
  const std::vector<Signal> godot = hear(Space::Godot());
  EXPECT_GT(Energy(godot[1]), 2 * Energy(godot[0]));
  EXPECT_GT(Energy(godot[2]), 2 * Energy(godot[3]));
  EXPECT_EQ(hear(Space::Unity()), godot);
  EXPECT_EQ(hear(Space::Unreal()), godot);
}

TEST(PathsTest, EveryInstructionSetGivesTheSameSound) {
  const Signal input = Noise(4000);
  const auto play = [&](float delay_s, Rig& rig) {
    const BandValues energy = FromDecibels({0, -1, -3, -4, -4, -7, -9, -600 * delay_s});
    LateReverb late = FlatLate(30 * delay_s);
    late.direction = {0.1f, 0.2f, 0.3f};
    Path reflection = Reflection(1, 2 * delay_s, 0);
    reflection.energy = FromDecibels({0, -1, -2, -3, -4, -5, -6, -350 * delay_s});
    for (float& band : reflection.energy) band /= 10;
    rig->SetPacket(
        PacketOf({{.delay_s = delay_s, .direction = kRight, .energy = energy}, reflection}, late));
    return rig.Play(input);
  };
  Signal expected;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    Rig rig(OutputLayout::kBinaural, 16'000);
    hwy::SetSupportedTargetsForTest(target);
    play(0.02f, rig);
    const Signal heard = play(0.023f, rig);
    hwy::SetSupportedTargetsForTest(0);
    if (expected.empty()) expected = heard;
    ASSERT_GT(Energy(heard), 100);
    for (std::size_t i = 0; i < heard.size(); ++i) {
      ASSERT_NEAR(heard[i], expected[i], 1e-3) << hwy::TargetName(target);
    }
  }
}

TEST(PathsTest, TheBlockSizeChangesNothing) {
  const Packet packet = PacketOf({FlatPath(0.0123f, 0.5f, kRight)}, FlatLate(0.5f));
  const Signal input = Noise(6000);
  std::vector<Signal> outputs;
  for (const std::size_t block : {6000, 1, 127, 1024}) {
    Rig rig(OutputLayout::kStereo);
    rig->SetPacket(packet);
    Signal& output = outputs.emplace_back();
    for (std::size_t i = 0; i < input.size(); i += block) {
      const Signal part = rig.Play(std::span(input).subspan(i, std::min(block, input.size() - i)));
      output.insert(output.end(), part.begin(), part.end());
    }
    EXPECT_EQ(output, outputs[0]) << block;
  }
  EXPECT_GT(Energy(outputs[0]), 100);
}

}  // namespace
}  // namespace earshot
