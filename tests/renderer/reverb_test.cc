#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>

#include "tests/renderer/rig.h"

namespace earshot {
namespace {

using audio::Decibels;
using audio::Energy;

// From 125 Hz to 4 kHz, with the channels' energies added. Records the worst errors.
void ExpectMeasuresAs(const std::vector<Signal>& channels, int rate, const LateReverb& late) {
  double worst_db = 0;
  double worst_decay = 0;
  for (int band = 1; band < 7 && 2 * kBandCentresHz[band] < rate; ++band) {
    const int hz = kBandCentresHz[band];
    double energy = 0;
    Signal envelope(channels[0].size());
    for (const Signal& channel : channels) {
      energy += audio::BandEnergy(channel, rate, hz);
      const Signal filtered = audio::OctaveBand(channel, rate, hz);
      for (std::size_t i = 0; i < envelope.size(); ++i) {
        envelope[i] = std::hypot(envelope[i], filtered[i]);
      }
    }
    const double error_db = Decibels(energy / late.energy[band]);
    const double decay_error = audio::T30(envelope, rate) / late.decay_s[band] - 1;
    EXPECT_NEAR(error_db, 0, 1) << hz << " Hz, " << late.decay_s[band] << " s";
    EXPECT_NEAR(decay_error, 0, 0.1) << hz << " Hz, " << late.decay_s[band] << " s";
    worst_db = std::max(worst_db, std::abs(error_db));
    worst_decay = std::max(worst_decay, std::abs(decay_error));
  }
  const std::string name =
      "worst_at_" + std::to_string(std::lround(1000 * late.decay_s[4])) + "_ms";
  testing::Test::RecordProperty(
      name, std::to_string(worst_db) + " dB, " + std::to_string(100 * worst_decay) + " %");
}

void ExpectRenders(const LateReverb& late, OutputLayout layout = OutputLayout::kMono,
                   int rate = kRate) {
  ExpectMeasuresAs(Rig(layout, rate).Responses(PacketOf({}, late)), rate, late);
}

TEST(ReverbTest, LevelAndDecayAreThoseOfThePacket) {
  for (const float decay_s : {0.2f, 0.27f, 0.35f, 0.5f, 0.8f, 1.3f, 2.0f, 3.4f, 8.0f}) {
    ExpectRenders(FlatLate(decay_s, 0.1f));
  }
}

TEST(ReverbTest, EachBandHasItsOwnLevelAndDecay) {
  // A stone hall, where the air takes the top; a furnished room; and a hall through a wall.
  ExpectRenders({.energy = FromDecibels({2, 2, 1.5f, 1, 0, -1, -3.5f, -8}),
                 .decay_s = {5, 5, 4.6f, 4.2f, 3.7f, 2.9f, 1.8f, 0.8f}});
  ExpectRenders({.energy = FromDecibels({-4, -2, 0, -3, -6, -8, -8, -9}),
                 .decay_s = {0.5f, 0.7f, 0.9f, 0.6f, 0.42f, 0.33f, 0.3f, 0.25f}});
  ExpectRenders(
      {.energy = FromDecibels({-20, -26, -32, -38, -44, -50, -56, -62}), .decay_s = Flat(1.5f)});
}

TEST(ReverbTest, HoldsAtEverySampleRate) {
  for (const int rate : {8'000, 22'050, 44'100, 96'000, 192'000}) {
    SCOPED_TRACE(rate);
    ExpectRenders(FlatLate(0.4f), OutputLayout::kMono, rate);
  }
}

TEST(ReverbTest, HoldsInEveryLayout) {
  for (const OutputLayout layout : {OutputLayout::kStereo, OutputLayout::kBinaural}) {
    for (const float decay_s : {0.3f, 1.2f}) ExpectRenders(FlatLate(decay_s), layout);
  }
  ExpectRenders(FlatLate(0.5f), OutputLayout::kSurround51);
}

// Checks each band's level and final slope, and that its Schroeder curve, down to -45 dB, is the
// sum of those of the two slopes played apart. Records the worst errors.
void ExpectTwoSlopes(const std::string& name, const LateReverb& late) {
  SCOPED_TRACE(name);
  LateReverb fast = {late.onset_s, late.energy, late.decay_s};
  for (int band = 0; band < kBandCount; ++band) fast.energy[band] -= late.slow_energy[band];
  const LateReverb slow = {late.onset_s, late.slow_energy, late.slow_decay_s};
  const Signal both = Rig().Response(PacketOf({}, late));
  std::array apart = {Rig().Response(PacketOf({}, fast)), Rig().Response(PacketOf({}, slow))};
  for (Signal& part : apart) part.resize(both.size());

  std::array<double, 3> worst{};
  const auto expect_within = [&](int which, double error, double limit, int hz) {
    EXPECT_NEAR(error, 0, limit) << "check " << which << " at " << hz << " Hz";
    worst[which] = std::max(worst[which], std::abs(error));
  };
  for (int band = 1; band < 7; ++band) {
    const int hz = kBandCentresHz[band];
    expect_within(0, Decibels(audio::BandEnergy(both, kRate, hz) / late.energy[band]), 1, hz);

    const Signal heard = audio::OctaveBand(both, kRate, hz);
    const std::array parts = {audio::OctaveBand(apart[0], kRate, hz),
                              audio::OctaveBand(apart[1], kRate, hz)};
    const auto from = [](const Signal& signal, std::size_t frame) {
      return std::span(signal).subspan(frame);
    };
    const double floor = Energy(heard) * std::pow(10, -4.5);
    for (std::size_t frame = kRate / 20; Energy(from(heard, frame)) > floor; frame += frame / 4) {
      const double sum = Energy(from(parts[0], frame)) + Energy(from(parts[1], frame));
      expect_within(1, Decibels(Energy(from(heard, frame)) / sum), 1, hz);
    }
    // By then the fast slope is 30 dB down.
    const auto end = from(heard, std::lround((late.onset_s + late.decay_s[band] / 2) * kRate));
    expect_within(2, audio::T30(end, kRate) / late.slow_decay_s[band] - 1, 0.1, hz);
  }
  testing::Test::RecordProperty(name, "level " + std::to_string(worst[0]) + " dB, curve " +
                                          std::to_string(worst[1]) + " dB, slow decay " +
                                          std::to_string(100 * worst[2]) + " %");
}

LateReverb TwoSlopes(float decay_s, float slow_decay_s, float slow_share) {
  LateReverb late = FlatLate(decay_s);
  late.slow_energy = Flat(slow_share);
  late.slow_decay_s = Flat(slow_decay_s);
  return late;
}

TEST(ReverbTest, TheEnergiesOfTwoSlopesAdd) {
  ExpectTwoSlopes("faint", TwoSlopes(0.35f, 3, 0.01f));
  ExpectTwoSlopes("even", TwoSlopes(0.5f, 2, 0.5f));
  ExpectTwoSlopes("close", TwoSlopes(0.8f, 1.3f, 0.2f));
  ExpectTwoSlopes("all_slow", TwoSlopes(0.3f, 1.5f, 1));
  ExpectTwoSlopes("by_band", {.energy = FromDecibels({0, 0, -1, -2, -3, -4, -6, -9}),
                              .decay_s = {0.6f, 0.6f, 0.55f, 0.5f, 0.45f, 0.4f, 0.35f, 0.3f},
                              .slow_energy = FromDecibels({-9, -10, -12, -15, -18, -20, -24, -30}),
                              .slow_decay_s = {4, 4, 3.7f, 3.3f, 2.9f, 2.4f, 1.9f, 1.4f}});
}

TEST(ReverbTest, ASlowSlopeStaysInItsBands) {
  LateReverb late = FlatLate(0.5f);
  late.slow_energy = {0.1f, 0.1f, 0.1f};
  late.slow_decay_s = {3, 3, 3};
  const Signal response = Rig().Response(PacketOf({}, late));
  EXPECT_NEAR(audio::T30(audio::OctaveBand(response, kRate, 2000), kRate), 0.5, 0.05);
  const Signal low = audio::OctaveBand(response, kRate, 125);
  EXPECT_NEAR(audio::T30(std::span(low).subspan(kRate / 2), kRate), 3, 0.3);
}

TEST(ReverbTest, StartsAtItsOnsetWithTheClarityOfAnExponential) {
  LateReverb late = FlatLate(1);
  late.onset_s = 0.25f;
  Rig rig;
  const Signal response = rig.Response(PacketOf({}, late));
  const std::size_t onset = rig->latency_frames() + kRate / 4;
  EXPECT_EQ(Peak(std::span(response).first(onset)), 0);
  for (const int ms : {20, 40, 80, 160}) {
    const double share = Energy(std::span(response).first(onset + ms * kRate / 1000));
    EXPECT_NEAR(Decibels(share / Energy(response) / (1 - std::pow(1e-6, ms / 1000.0))), 0, 1) << ms;
  }
}

// The worst error, in decibels, of a tail's energy before a time over that after it.
double WorstClarityDb(const std::vector<Signal>& channels, std::size_t onset, int band,
                      double decay_s, int from_ms) {
  std::vector<Signal> octaves;
  octaves.reserve(channels.size());
  for (const Signal& channel : channels) {
    octaves.push_back(audio::OctaveBand(channel, kRate, kBandCentresHz[band]));
  }
  double worst_db = 0;
  for (int ms = from_ms; ms <= 80; ms += 5) {
    const std::size_t split = onset + ms * kRate / 1000;
    double early = 0;
    double later = 0;
    for (const Signal& octave : octaves) {
      early += Energy(std::span(octave).first(split));
      later += Energy(std::span(octave).subspan(split));
    }
    const double error_db = Decibels(early / later / (std::pow(1e6, ms / 1000.0 / decay_s) - 1));
    worst_db = std::max(worst_db, std::abs(error_db));
  }
  return worst_db;
}

TEST(ReverbTest, EachBandFollowsItsExponentialFromTheOnset) {
  std::mt19937 generator(5);
  std::uniform_real_distribution<float> uniform(0, 1);
  for (const OutputLayout layout :
       {OutputLayout::kMono, OutputLayout::kStereo, OutputLayout::kBinaural}) {
    Rig rig(layout);
    std::array<double, 6> worst_db{};
    for (int trial = 0; trial < (layout == OutputLayout::kMono ? 8 : 2); ++trial) {
      LateReverb late = FlatLate(0.4f + uniform(generator));
      late.onset_s = 0.02f + 0.1f * uniform(generator);
      const float ratio = 1 + 0.3f * uniform(generator);
      for (int band = 5; band < kBandCount; ++band) {
        late.decay_s[band] = late.decay_s[band - 1] / ratio;
      }
      const auto channels = rig.Responses(PacketOf({}, late));
      rig.Play({}, kRate);
      const std::size_t onset = rig->latency_frames() + std::lround(late.onset_s * kRate);
      for (int band = 1; band < 7; ++band) {
        // The low bands' filters are slow to rise.
        const double error_db =
            WorstClarityDb(channels, onset, band, late.decay_s[band], band <= 2 ? 30 : 15);
        EXPECT_LT(error_db, layout == OutputLayout::kMono ? 1 : 1.5)
            << kBandCentresHz[band] << " Hz, " << late.decay_s[band] << " s";
        worst_db[band - 1] = std::max(worst_db[band - 1], error_db);
      }
    }
    RecordProperty("worst_db_in_layout_" + std::to_string(static_cast<int>(layout)),
                   testing::PrintToString(worst_db));
  }
}

TEST(ReverbTest, AWholeResponseHasTheLevelDecayAndClarityOfItsPacket) {
  const LateReverb late = {.onset_s = 0.05f,
                           .energy = FromDecibels({-12, -12, -12.5f, -13, -14, -15, -17, -21}),
                           .decay_s = {1.9f, 1.8f, 1.6f, 1.4f, 1.2f, 1, 0.7f, 0.45f}};
  const std::vector<Path> paths = {StraightPath(8), Reflection(1, 0.0371, 0.004f),
                                   Reflection(2, 0.0513, 0.003f), Reflection(3, 0.131, 0.001f)};
  Rig rig;
  rig->SetPacket(PacketOf(paths, late));
  const Signal response = rig.Impulse(2);
  const double early_s = paths[0].delay_s + 0.08;
  std::array<double, 3> worst{};
  for (int band = 1; band < 7; ++band) {
    const int hz = kBandCentresHz[band];
    double later =
        late.energy[band] * std::pow(1e-6, (early_s - late.onset_s) / late.decay_s[band]);
    double early = late.energy[band] - later;
    for (const Path& path : paths) (path.delay_s < early_s ? early : later) += path.energy[band];
    const Signal octave = audio::OctaveBand(response, kRate, hz);
    const std::array errors = {
        Decibels(audio::BandEnergy(response, kRate, hz) / (early + later)),
        audio::T30(octave, kRate) / late.decay_s[band] - 1,
        audio::C80(octave, kRate, std::lround(paths[0].delay_s * kRate)) - Decibels(early / later)};
    for (int i = 0; i < 3; ++i) worst[i] = std::max(worst[i], std::abs(errors[i]));
  }
  RecordProperty("worst_level_decay_clarity", testing::PrintToString(worst));
  EXPECT_LT(worst[0], 1);
  EXPECT_LT(worst[1], 0.1);
  EXPECT_LT(worst[2], 1.5);
}

TEST(ReverbTest, IsAsDenseAsNoise) {
  Rig rig;
  const Signal response = rig.Response(PacketOf({}, FlatLate(2)));
  // In Gaussian noise 31.7% of the samples exceed the standard deviation; among sparse echoes, few.
  for (const int ms : {80, 130, 330, 830}) {
    const auto window = std::span(response).subspan(ms * kRate / 1000, kRate / 50);
    const auto size = static_cast<double>(window.size());
    const double deviation = std::sqrt(Energy(window) / size);
    const auto beyond =
        std::ranges::count_if(window, [&](float x) { return std::abs(x) > deviation; });
    EXPECT_GT(static_cast<double>(beyond) / size, 0.75 * 0.317) << ms;
  }
}

TEST(ReverbTest, IsUncoloured) {
  const Signal response = Rig().Response(PacketOf({}, FlatLate(2)));
  for (int third = 0; third < 19; ++third) {
    const double low_hz = 223 * std::exp2(third / 3.0);
    const double high_hz = low_hz * std::exp2(1 / 3.0);
    const double energy = audio::EnergyBetween(response, kRate, low_hz, high_hz);
    EXPECT_NEAR(Decibels(energy * kRate / 2 / (high_hz - low_hz)), 0, 2) << low_hz;
  }
}

TEST(ReverbTest, DiffersBetweenTheEars) {
  for (const OutputLayout layout : {OutputLayout::kStereo, OutputLayout::kBinaural}) {
    const auto ears = Rig(layout).Responses(PacketOf({}, FlatLate(1)));
    EXPECT_NEAR(Decibels(Energy(ears[0]) / Energy(ears[1])), 0, 1);
    for (const int hz : {1000, 4000}) {
      const Signal left = audio::OctaveBand(ears[0], kRate, hz);
      const Signal right = audio::OctaveBand(ears[1], kRate, hz);
      for (int lag = -48; lag <= 48; lag += 3) {
        EXPECT_LT(std::abs(audio::Correlation(left, right, lag)), 0.35) << hz << " Hz, lag " << lag;
      }
    }
  }
}

TEST(ReverbTest, LeansToItsDirectionAndKeepsItsLevel) {
  LateReverb late = FlatLate(0.6f);
  late.direction = {0.8f, 0, 0};
  for (const OutputLayout layout : {OutputLayout::kStereo, OutputLayout::kBinaural}) {
    Rig rig(layout);
    auto ears = rig.Responses(PacketOf({}, late));
    EXPECT_GT(Decibels(Energy(ears[1]) / Energy(ears[0])), 4);
    const double energy =
        audio::BandEnergy(ears[0], kRate, 1000) + audio::BandEnergy(ears[1], kRate, 1000);
    EXPECT_NEAR(Decibels(energy), 0, 1);
    rig->SetHeadOrientation({.forward = {0, 0, 1}});
    ears = rig.Responses(PacketOf({}, late));
    EXPECT_GT(Decibels(Energy(ears[0]) / Energy(ears[1])), 4);
  }
}

TEST(ReverbTest, ANarrowerSpreadLeansFurtherInBothSlopes) {
  // A cone of this width has a mean direction of length (1 + cos(width / 2)) / 2.
  double last_db = -3;
  for (const float spread_deg : {360.0f, 240.0f, 170.0f}) {
    LateReverb late = TwoSlopes(0.3f, 1.2f, 0.1f);
    late.direction = {(1 + std::cos(spread_deg * std::numbers::pi_v<float> / 360)) / 2, 0, 0};
    const auto ears = Rig(OutputLayout::kStereo).Responses(PacketOf({}, late));
    const auto lean_db = [&](std::size_t from) {
      return Decibels(Energy(std::span(ears[1]).subspan(from)) /
                      Energy(std::span(ears[0]).subspan(from)));
    };
    EXPECT_GT(lean_db(0), last_db + 2) << spread_deg;
    EXPECT_NEAR(lean_db(kRate / 2), lean_db(0), 1) << spread_deg;
    last_db = lean_db(0);
    RecordProperty("lean_db_at_" + std::to_string(std::lround(spread_deg)),
                   std::to_string(last_db));
  }
}

// The energy-weighted mean direction, from the first-order channels of AmbiX.
Direction MeanDirection(const std::vector<Signal>& ambix) {
  const auto along = [&](int channel) {
    return static_cast<float>(audio::Correlation(ambix[0], ambix[channel]) *
                              std::sqrt(Energy(ambix[channel]) / Energy(ambix[0])));
  };
  return {-along(1), along(2), -along(3)};
}

TEST(ReverbTest, IsAsNarrowAsItsDirectionSays) {
  Rig rig({.layout = OutputLayout::kAmbisonics, .ambisonic_order = 1, .ceiling = kInfinity});
  for (const Direction& towards : {kRight, Direction{0, 0.6f, -0.8f}, Direction{-0.6f, 0, 0.8f}}) {
    for (const float length : {0.3f, 0.55f, 0.62f, 0.8f, 0.95f, 1.0f}) {
      LateReverb late = FlatLate(0.3f);
      for (int axis = 0; axis < 3; ++axis) late.direction[axis] = length * towards[axis];
      const auto ambix = rig.Responses(PacketOf({}, late));
      const Direction mean = MeanDirection(ambix);
      rig.Play({}, kRate / 4);  // Until its beam is free.
      for (int axis = 0; axis < 3; ++axis) {
        EXPECT_NEAR(mean[axis], late.direction[axis], length > 0.9f ? 0.02 : 0.08) << length;
      }
      EXPECT_NEAR(Decibels(audio::BandEnergy(ambix[0], kRate, 2000)), 0, 1) << length;
    }
  }
}

TEST(ReverbTest, TailsFromMoreDoorwaysThanBeamsKeepTheirLevelAndSide) {
  constexpr int kDoorways = 12;
  Rig rig({.layout = OutputLayout::kAmbisonics, .ambisonic_order = 1, .ceiling = kInfinity});
  Packet packet;
  for (int i = 0; i < kDoorways; ++i) {
    LateReverb late = FlatLate(0.2f);
    late.direction = {0.95f * std::cos(2.4f * i), 0, 0.95f * std::sin(2.4f * i)};
    AddSource(packet, i, {}, late);
  }
  rig->SetPacket(packet);
  const Signal faint(kRate / 4, 1e-9f);
  const Signal impulse = {1};
  for (int loud = 0; loud < kDoorways; ++loud) {
    std::vector<VoiceInput> voices(kDoorways);
    for (SourceId i = 0; i < kDoorways; ++i) voices[i] = {i, faint};
    voices[loud].samples = impulse;
    Signal frames(4 * faint.size());
    rig->Render(voices, frames);
    std::vector<Signal> ambix(4);
    for (int c = 0; c < 4; ++c) ambix[c] = audio::Channel(frames, c, 4);
    const Direction mean = MeanDirection(ambix);
    const Direction& wanted = packet.sources[loud].late.direction;
    EXPECT_GT(mean[0] * wanted[0] + mean[2] * wanted[2], 0.45) << loud;
    EXPECT_NEAR(Decibels(audio::BandEnergy(ambix[0], kRate, 4000)), 0, 1) << loud;
  }
}

TEST(ReverbTest, ALoudTailIsNarrowWhenQuietOnesHaveTakenEveryBeam) {
  constexpr int kQuiet = 8;
  Rig rig({.layout = OutputLayout::kAmbisonics, .ambisonic_order = 1, .ceiling = kInfinity});
  const Signal noise = Noise(kRate);
  Packet packet;
  std::vector<VoiceInput> voices;
  for (SourceId i = 0; i <= kQuiet; ++i) {
    LateReverb late = FlatLate(0.2f, i < kQuiet ? 1e-5f : 1);
    late.direction =
        i < kQuiet ? Direction{std::cos(0.8f * i), 0, std::sin(0.8f * i)} : Direction{0, 1, 0};
    AddSource(packet, i, {}, late);
    voices.push_back({i, std::span(noise).subspan(100 * i)});
  }
  rig->SetPacket(packet);
  Signal frames(2 * noise.size());
  rig->Render(voices, frames);
  rig->Render(voices, frames);
  std::vector<Signal> ambix(4);
  for (int c = 0; c < 4; ++c) ambix[c] = audio::Channel(frames, c, 4);
  EXPECT_GT(MeanDirection(ambix)[1], 0.98);
}

TEST(ReverbTest, SourcesThatShareItDoNotAffectEachOther) {
  LateReverb hall = FlatLate(1.1f, 0.1f);
  hall.direction = kRight;
  Packet packet;
  AddSource(packet, 1, {}, FlatLate(0.9f));
  AddSource(packet, 2, {}, hall);
  const auto play = [&](const Signal& first, const Signal& second) {
    Rig rig(OutputLayout::kStereo);
    rig->SetPacket(packet);
    Signal output(kRate);
    rig->Render(std::vector<VoiceInput>{{1, first}, {2, second}}, output);
    return output;
  };
  const Signal both = play(Noise(2000, 1), Noise(2000, 2));
  const Signal first = play(Noise(2000, 1), {});
  const Signal second = play({}, Noise(2000, 2));
  EXPECT_GT(Energy(second), 10);
  for (std::size_t i = 0; i < both.size(); ++i) ASSERT_NEAR(both[i], first[i] + second[i], 1e-4);
}

TEST(ReverbTest, EndsWhenTailFramesSays) {
  Rig rig;
  const double energy = Energy(rig.Response(PacketOf({FlatPath(0.01f)}, FlatLate(0.8f))));
  const double rest_db = Decibels(Energy(rig.Play({}, kRate)) / energy);
  EXPECT_LT(rest_db, -55);
  EXPECT_GT(rest_db, -75);
}

}  // namespace
}  // namespace earshot
