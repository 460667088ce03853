#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "tests/renderer/rig.h"

namespace earshot {
namespace {

using audio::Decibels;
using audio::Energy;

// When things that are sent at a steady rate come. The first comes at once.
class Arrivals {
 public:
  Arrivals(double rate_hz, double jitter_s, double loss = 0)
      : rate_hz_(rate_hz), jitter_s_(jitter_s), loss_(loss) {}

  // When the newest of those that have come since the last call was sent.
  std::optional<double> Poll(double now_s) {
    std::optional<double> sent_s;
    while (now_s >= due_s_) {
      if (count_ == 0 || Random() >= loss_) sent_s = count_ / rate_hz_;
      due_s_ = ++count_ / rate_hz_ + jitter_s_ * Random();
    }
    return sent_s;
  }

 private:
  double Random() { return static_cast<double>(generator_()) / 0x1p32; }

  double rate_hz_;
  double jitter_s_;
  double loss_;
  std::mt19937 generator_{3};
  int count_ = 0;
  double due_s_ = 0;
};

struct Network {
  double jitter_s = 0;
  double loss = 0;
  int block_frames = 256;
  double rate_hz = 10;
};

// The first channel of a 1 kHz tone, as packets come over `network`.
Signal PlayTone(OutputLayout layout, double seconds, const std::function<Packet(double)>& packet_at,
                const Network& network = {}) {
  Rig rig(layout);
  Arrivals packets(network.rate_hz, network.jitter_s, network.loss);
  const int frames = static_cast<int>(seconds * kRate);
  return rig.Stream(Tone(1000, frames), network.block_frames, [&](double now_s) {
    if (const auto sent_s = packets.Poll(now_s)) rig->SetPacket(packet_at(*sent_s));
  });
}

// The most by which the pitch strays in any 20 ms.
double PitchErrorHz(const Signal& tone, double from_s, double to_s, double pitch_hz) {
  double worst = 0;
  for (int i = 0; from_s + 0.02 * (i + 1) <= to_s; ++i) {
    const double start_s = from_s + 0.02 * i;
    worst = std::max(worst, std::abs(PitchHz(Between(tone, start_s, start_s + 0.02)) - pitch_hz));
  }
  return worst;
}

// A source that passes 2 m ahead after two seconds.
Packet FlyBy(double speed_m_per_s, double time_s) {
  const double x = speed_m_per_s * (time_s - 2);
  const double distance = std::hypot(x, 2);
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

// Scenario 25, with values as coarse as those of the compact form, and 1,000 km from the origin.
TEST(MotionTest, AFlyByIsCleanWithOrWithoutPositionsAndDoppler) {
  constexpr double kFar = 1e6;
  const auto coarse = [](Packet packet) {
    Path& path = packet.paths[0];
    path.delay_s = std::round(path.delay_s / 2e-5f) * 2e-5f;
    path.energy.fill(std::pow(10.0f, std::round(20 * std::log10(path.energy[0])) / 20));
    for (float& part : path.direction) part = std::round(25 * part) / 25;
    return packet;
  };
  const Signal tone = Tone(1000, 4 * kRate);
  Rig stereo(OutputLayout::kStereo);
  Rig binaural(OutputLayout::kBinaural);
  double worst_db = -200;
  for (const bool doppler : {true, false}) {
    for (const double frame_rate_hz : {0, 30, 60, 144}) {
      for (const int block_frames : {64, 1024}) {
        SCOPED_TRACE(testing::Message() << doppler << " " << frame_rate_hz << " " << block_frames);
        Rig& rig = doppler && block_frames == 1024 && frame_rate_hz <= 30 ? binaural : stereo;
        rig->SetListenerPosition({kFar, 0, kFar});
        rig.voice() = {.source = kSource, .controls = {.doppler = doppler}};
        rig.StartClean();
        Arrivals packets(30, 0.03, 0.05);
        Arrivals frames(frame_rate_hz, 0.004);
        const Signal heard = rig.Stream(tone, block_frames, [&](double now_s) {
          if (const auto sent_s = packets.Poll(now_s)) rig->SetPacket(coarse(FlyBy(30, *sent_s)));
          if (const auto frame_s = frame_rate_hz > 0 ? frames.Poll(now_s) : std::nullopt) {
            rig.voice().position = {kFar + 30 * (*frame_s - 2), 0, kFar - 2};
          }
        });
        const double outside_db = OutsideDb(Between(heard, 0.3, 4), 800, 1250);
        EXPECT_LT(outside_db, -60);
        worst_db = std::max(worst_db, outside_db);
        const double mach = doppler ? 30 / kSpeedOfSound : 0;
        const double margin_hz = frame_rate_hz > 0 ? 1 : 3;  // Jitter moves a window's ends.
        EXPECT_NEAR(PitchHz(Between(heard, 0.7, 1.6)), 1000 / (1 - mach), margin_hz);
        EXPECT_NEAR(PitchHz(Between(heard, 2.8, 3.9)), 1000 / (1 + mach), margin_hz);
        if (!doppler) {
          EXPECT_LT(PitchErrorHz(heard, 0.3, 1.7, 1000), 0.5);
        } else if (frame_rate_hz > 0) {
          EXPECT_LT(PitchErrorHz(heard, 0.7, 1.6, 1000 / (1 - mach)), 10);
        }
      }
    }
  }
  RecordProperty("worst_db", std::to_string(worst_db));
}

// Weak reflections have cheaper filters, and gains that may move in steps.
TEST(MotionTest, WeakReflectionsThatMoveAndComeAndGoMakeNoZipperNoise) {
  const Signal heard = PlayTone(OutputLayout::kBinaural, 4,
                                [](double t) {
                                  Packet packet = FlyBy(30, t);
                                  for (int i = 1; i <= 8; ++i) {
                                    Path path = packet.paths[0];
                                    path.id = i + 10 * static_cast<int>(2 * t + i / 8.0);
                                    path.kind = PathKind::kReflected;
                                    path.delay_s += 0.00317f * i;
                                    path.direction[1] = 0.2f * i - 1;
                                    for (int band = 0; band < kBandCount; ++band)
                                      path.energy[band] *=
                                          0.1f - 0.003f * band * static_cast<float>(t);
                                    packet.paths.push_back(path);
                                  }
                                  packet.sources[0].path_count = packet.paths.size();
                                  return packet;
                                },
                                {.jitter_s = 0.03, .loss = 0.05, .rate_hz = 30});
  EXPECT_LT(OutsideDb(Between(heard, 0.3, 4), 800, 1250), -60);
}

TEST(MotionTest, AMovingListenerHearsTheShiftOfAMovingListener) {
  Rig rig;
  rig.voice().position = {0, 0, -80};
  Arrivals frames(60, 0);
  const Signal heard = rig.Stream(Tone(1000, 2 * kRate), 256, [&](double now_s) {
    if (const auto frame_s = frames.Poll(now_s)) rig->SetListenerPosition({0, 0, -30 * *frame_s});
  });
  EXPECT_NEAR(PitchHz(Between(heard, 0.7, 2)), 1000 * (1 + 30 / kSpeedOfSound), 1);
}

TEST(MotionTest, WithoutDopplerAToneAndItsEchoDoNotFlutter) {
  Rig rig;
  rig.voice().controls.doppler = false;
  const Signal heard = rig.Stream(Tone(1000, 2 * kRate), 1600, [&](double now_s) {
    const double delay_s = 0.01 + 20 * now_s / kSpeedOfSound;
    rig->SetPacket(
        PacketOf({FlatPath(static_cast<float>(delay_s)), Reflection(1, delay_s + 0.005, 0.25f)}));
  });
  // Five whole cycles apart, the two add up.
  for (int i = 2; i < 40; ++i) {
    EXPECT_NEAR(Energy(Between(heard, 0.05 * i, 0.05 * (i + 1))) / (0.05 * kRate), 1.5 * 1.5 / 2,
                1e-3);
  }
}

TEST(MotionTest, EachPathGlidesAtThePaceOfItsOwnChanges) {
  for (const double rate_hz : {30, 10, 2}) {
    const Signal heard =
        PlayTone(OutputLayout::kMono, 5,
                 [&](double t) {
                   const double refreshed_s = std::floor(t * rate_hz + 1e-6) / rate_hz;
                   return PacketOf({FlatPath(static_cast<float>(t / kSpeedOfSound), 1e-12f),
                                    Reflection(1, 0.02 + 5 * refreshed_s / kSpeedOfSound, 1)});
                 },
                 {.block_frames = 64, .rate_hz = 30});
    // A staircase would swing by the whole shift, 15 Hz.
    EXPECT_LT(PitchErrorHz(heard, 3, 5, 1000 / (1 + 5 / kSpeedOfSound)), 1.5) << rate_hz;
  }
}

TEST(MotionTest, APathThatStoodStillSetsOffPromptly) {
  const Signal heard = PlayTone(OutputLayout::kMono, 4, [](double t) {
    return PacketOf({Reflection(1, 0.02 + 5 * std::max(0.0, t - 3) / kSpeedOfSound, 1)});
  });
  EXPECT_LT(PitchErrorHz(heard, 3.35, 4, 1000 / (1 + 5 / kSpeedOfSound)), 1.5);
}

TEST(MotionTest, RepeatingAPacketChangesNothing) {
  const auto play = [](double rate_hz) {
    return PlayTone(OutputLayout::kMono, 1,
                    [](double t) {
                      const double update_s = std::floor(t * 10 + 1e-6) / 10;
                      return PacketOf({StraightPath(2 + 5 * update_s),
                                       Reflection(1, 0.03 - update_s / 100, 0.1f)},
                                      FlatLate(0.3f, 0.1f + static_cast<float>(update_s)));
                    },
                    {.block_frames = 250, .rate_hz = rate_hz});
  };
  EXPECT_EQ(play(10), play(40));
}

TEST(MotionTest, PitchFollowsDoppler) {
  const Signal heard = PlayTone(OutputLayout::kMono, 4, [](double t) { return FlyBy(30, t); });
  EXPECT_NEAR(PitchHz(Between(heard, 0.7, 1.5)), 1000 / (1 - 30 / kSpeedOfSound), 3);
  EXPECT_NEAR(PitchHz(Between(heard, 3.0, 3.8)), 1000 / (1 + 30 / kSpeedOfSound), 2);
}

TEST(MotionTest, SteadyMotionGivesASteadyPitch) {
  const Signal heard = PlayTone(OutputLayout::kMono, 3, [](double t) {
    return PacketOf({FlatPath(static_cast<float>(5 * t / kSpeedOfSound))});
  });
  // A pitch that wavered with the packets would have side bands 10 Hz away.
  const double pitch_hz = 1000 / (1 + 5 / kSpeedOfSound);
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
