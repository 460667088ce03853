#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "tests/renderer/rig.h"

namespace earshot {
namespace {

using audio::Decibels;
using audio::Energy;

constexpr double kSpeedOfSound = 343.2;

std::span<const float> Between(const Signal& signal, double from_s, double to_s) {
  return std::span(signal).subspan(std::lround(from_s * kRate),
                                   std::lround((to_s - from_s) * kRate));
}

// The share of the energy outside a range of frequencies, with the signal's own ends faded.
double OutsideDb(std::span<const float> signal, double low_hz, double high_hz) {
  Signal faded(signal.begin(), signal.end());
  constexpr int kFade = kRate / 10;
  for (int i = 0; i < kFade; ++i) {
    const auto gain = static_cast<float>(0.5 - 0.5 * std::cos(std::numbers::pi * i / kFade));
    faded[i] *= gain;
    faded[faded.size() - 1 - i] *= gain;
  }
  return Decibels((audio::EnergyBetween(faded, kRate, 0, low_hz) +
                   audio::EnergyBetween(faded, kRate, high_hz, kRate)) /
                  Energy(faded));
}

double PitchHz(std::span<const float> tone) {
  int crossings = 0;
  for (std::size_t i = 1; i < tone.size(); ++i) crossings += (tone[i - 1] < 0) != (tone[i] < 0);
  return crossings * kRate / (2.0 * static_cast<double>(tone.size()));
}

struct Network {
  double jitter_s = 0;
  double loss = 0;
  int block_frames = 256;
};

// The first channel of a 1 kHz tone, as packets made ten times a second come over `network`.
Signal PlayTone(OutputLayout layout, double seconds, const std::function<Packet(double)>& packet_at,
                const Network& network = {}) {
  Rig rig(layout);
  std::mt19937 generator(3);
  const auto random = [&] { return static_cast<double>(generator()) / 0x1p32; };
  const Signal tone = Tone(1000, static_cast<int>(seconds * kRate) + network.block_frames);
  Signal frames;
  int update = 0;
  double arrival_s = 0;
  for (int i = 0; i < seconds * kRate; i += network.block_frames) {
    if (i >= arrival_s * kRate) {
      if (update == 0 || random() >= network.loss) rig->SetPacket(packet_at(update / 10.0));
      arrival_s = ++update / 10.0 + network.jitter_s * random();
    }
    const Signal block = rig.Play(std::span(tone).subspan(i, network.block_frames));
    frames.insert(frames.end(), block.begin(), block.end());
  }
  return audio::Channel(frames, 0, rig->channel_count());
}

// A source that passes 2 m ahead after two seconds. Its delay is that of the sound now arriving.
Packet FlyBy(double speed_m_per_s, double time_s) {
  double x = 0;
  double distance = 0;
  for (int i = 0; i < 10; ++i) {
    x = speed_m_per_s * (time_s - 2 - distance / kSpeedOfSound);
    distance = std::hypot(x, 2);
  }
  return PacketOf({FlatPath(
      static_cast<float>(distance / kSpeedOfSound), static_cast<float>(1 / (distance * distance)),
      {static_cast<float>(x / distance), 0, static_cast<float>(-2 / distance)})});
}

TEST(MotionTest, AFastSourceOnABadNetworkMakesNoZipperNoise) {
  double worst_db = -200;
  for (const OutputLayout layout : {OutputLayout::kMono, OutputLayout::kBinaural}) {
    for (const int block_frames : {64, 1024}) {
      const Signal heard = PlayTone(layout, 4, [](double t) { return FlyBy(30, t); },
                                    {.jitter_s = 0.03, .loss = 0.05, .block_frames = block_frames});
      worst_db = std::max(worst_db, OutsideDb(Between(heard, 0.3, 4), 800, 1250));
    }
  }
  RecordProperty("worst_db", std::to_string(worst_db));
  EXPECT_LT(worst_db, -60);
}

TEST(MotionTest, PitchFollowsDoppler) {
  const Signal heard = PlayTone(OutputLayout::kMono, 4, [](double t) { return FlyBy(30, t); });
  EXPECT_NEAR(PitchHz(Between(heard, 0.7, 1.5)), 1000 / (1 - 30 / kSpeedOfSound), 2);
  EXPECT_NEAR(PitchHz(Between(heard, 3.0, 3.8)), 1000 / (1 + 30 / kSpeedOfSound), 2);
}

TEST(MotionTest, SteadyMotionGivesASteadyPitch) {
  const Signal heard = PlayTone(OutputLayout::kMono, 3, [](double t) {
    return PacketOf({FlatPath(static_cast<float>(5 * t / kSpeedOfSound))});
  });
  // A pitch that wavered with the packets would have side bands 10 Hz away.
  const double pitch_hz = 1000 * (1 - 5 / kSpeedOfSound);
  const auto steady = Between(heard, 1, 3);
  for (const double side_hz : {pitch_hz - 10, pitch_hz + 10}) {
    EXPECT_LT(Decibels(audio::EnergyAt(steady, kRate, side_hz) /
                       audio::EnergyAt(steady, kRate, pitch_hz)),
              -40);
  }
}

TEST(MotionTest, AJumpInDelayCrossFadesWithoutASweep) {
  const Signal heard = PlayTone(OutputLayout::kMono, 1, [](double t) {
    return PacketOf({FlatPath(t < 0.5 ? 0.01f : 0.0503f)});
  });
  // Gliding by 40 ms would take the pitch down to 680 Hz.
  EXPECT_LT(OutsideDb(Between(heard, 0.1, 1), 900, 1100), -40);
  EXPECT_NEAR(Peak(Between(heard, 0.6, 1)), 1, 0.01);
}

TEST(MotionTest, PathsFadeInAndOut) {
  const Signal heard = PlayTone(OutputLayout::kMono, 1, [](double t) {
    return t > 0.25 && t < 0.55 ? PacketOf({FlatPath(0.01f)}) : Packet{};
  });
  EXPECT_LT(OutsideDb(Between(heard, 0, 1), 800, 1250), -55);
  EXPECT_EQ(Peak(Between(heard, 0, 0.3)), 0);
  EXPECT_NEAR(Peak(Between(heard, 0.37, 0.38)), 1, 0.01);
  EXPECT_EQ(Peak(Between(heard, 0.67, 1)), 0);
}

TEST(MotionTest, AClosingDoorMufflesSmoothlyAndWithoutASwell) {
  const Signal heard = PlayTone(OutputLayout::kMono, 1, [](double t) {
    const BandValues shut = FromDecibels({-5, -8, -12, -16, -20, -26, -32, -38});
    return PacketOf(
        {t < 0.5 ? Path{.energy = Flat(1)} : Path{.kind = PathKind::kTransmitted, .energy = shut}});
  });
  EXPECT_LT(OutsideDb(Between(heard, 0.1, 1), 800, 1250), -60);
  EXPECT_LT(Peak(Between(heard, 0.1, 1)), 1.01);
  EXPECT_NEAR(Peak(Between(heard, 0.85, 1)), 0.1, 0.005);
}

TEST(MotionTest, TheStraightPathGlidesWhenItsKindChanges) {
  const auto play = [](PathKind later_kind) {
    return PlayTone(OutputLayout::kMono, 1, [=](double t) {
      Path path = FlatPath(static_cast<float>(5 * t / kSpeedOfSound));
      path.kind = t < 0.5 ? PathKind::kDirect : later_kind;
      return PacketOf({path});
    });
  };
  EXPECT_EQ(play(PathKind::kTransmitted), play(PathKind::kDirect));
}

TEST(MotionTest, AChangingReverbMakesNoZipperNoise) {
  const Signal heard = PlayTone(OutputLayout::kStereo, 1.5, [](double t) {
    const auto time = static_cast<float>(t);
    LateReverb late = FlatLate(0.3f + 0.2f * time, 1 + time);
    late.onset_s = 0.02f + 0.0317f * time;
    late.slow_energy = Flat(t < 0.8 ? 0 : 0.2f * time);
    late.slow_decay_s = Flat(1 + time);
    late.direction = {0.4f * std::sin(5 * time), 0, 0};
    return PacketOf({}, late);
  });
  EXPECT_LT(OutsideDb(Between(heard, 0.4, 1.5), 800, 1250), -50);
}

TEST(MotionTest, AVoiceGivenAnotherSourceStartsClean) {
  Packet packet;
  AddSource(packet, 1, {FlatPath(0.003f)});
  AddSource(packet, 2, {FlatPath(0.25f, 1e-4f)});
  Rig rig;
  rig->SetPacket(packet);
  rig.SetSource(1);
  rig.Play(Noise(3 * kRate + 77));
  rig.SetSource(2);
  const Signal heard = rig.Play(Signal{1}, kRate);
  const auto after_latency = std::span(heard).subspan(rig->latency_frames());
  EXPECT_NEAR(after_latency[kRate / 4], 0.01, 1e-6);
  EXPECT_NEAR(Energy(after_latency), 1e-4, 1e-8);
}

TEST(MotionTest, AVoiceThatWasSilentWakesToTheNewestPacket) {
  Rig rig;
  rig->SetPacket(PacketOf({FlatPath(0.003f)}));
  rig.Play(Signal{1}, std::size_t{3} * kRate);
  rig->SetPacket(PacketOf({FlatPath(0, 100)}));
  rig->SetPacket(PacketOf({FlatPath(0, 0.25f)}));
  EXPECT_NEAR(rig.Play(Signal{1}, 1000)[rig->latency_frames()], 0.5, 1e-6);
}

}  // namespace
}  // namespace earshot
