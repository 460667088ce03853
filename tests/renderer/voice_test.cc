#include <gtest/gtest.h>

#include "tests/renderer/rig.h"

namespace earshot {
namespace {

using audio::Decibels;
using audio::Energy;

// Holds an impulse that arrives at `time_s`.
std::span<const float> Around(const Signal& response, double time_s) {
  return Between(response, std::max(0.0, time_s - 0.002), time_s + 0.002);
}

void ExpectArrival(const Signal& response, double time_s, double energy) {
  EXPECT_NEAR(Decibels(Energy(Around(response, time_s)) / energy), 0, 0.25) << time_s;
}

double LevelDb(const Signal& signal, double from_s, double to_s) {
  return Decibels(2 * Energy(Between(signal, from_s, to_s)) / ((to_s - from_s) * kRate) + 1e-30);
}

// 20 m away, with a reflection 20 ms later and reverb 50 ms later.
constexpr double kArrival = 20 / kSpeedOfSound;
Packet Hall() {
  LateReverb late = FlatLate(0.1f, 0.01f);
  late.onset_s = kArrival + 0.05;
  return PacketOf({StraightPath(20), Reflection(1, kArrival + 0.02, 0.001f)}, late);
}

void ExpectHall(const Signal& response, double first_s, std::array<double, 3> gains) {
  ExpectArrival(response, first_s, gains[0] * gains[0] / 400);
  ExpectArrival(response, first_s + 0.02, gains[1] * gains[1] * 0.001);
  EXPECT_LT(Energy(Between(response, first_s + 0.03, first_s + 0.049)), 1e-9);
  EXPECT_GT(Energy(Between(response, first_s + 0.049, first_s + 0.06)),
            gains[2] * gains[2] * 0.003);
  EXPECT_NEAR(
      Decibels(audio::BandEnergy(Between(response, first_s + 0.04, 0.4), kRate, 2000) / 0.01),
      Decibels(gains[2] * gains[2]), 0.3);
}

TEST(ControlsTest, DryEarlyAndLateScaleTheirOwnParts) {
  Rig rig;
  rig->SetPacket(Hall());
  rig.voice().controls = {.dry = 0.5f, .early = 2, .late = 0.25f};
  ExpectHall(rig.Impulse(0.4), kArrival, {0.5, 2, 0.25});
}

// Scenario 27.
TEST(ControlsTest, WithoutTravelDelayTapsKeepTheirOffsets) {
  Rig rig;
  rig->SetPacket(Hall());
  for (const bool doppler : {true, false}) {
    for (const bool is_placed : {false, true}) {
      rig.voice().controls = {.doppler = doppler, .travel_delay = false};
      rig.voice().position = is_placed ? std::optional<Position>({0, 0, -20}) : std::nullopt;
      const Signal response = rig.Impulse(0.4);
      EXPECT_EQ(PeakFrame(response), 0);
      ExpectHall(response, 0, {1, 1, 1});
    }
  }
  rig->SetPacket(PacketOf({}, Hall().sources[0].late));
  EXPECT_GT(Energy(rig.Impulse(0.01)), 0.003) << "a tail that comes first";
}

// Scenario 27.
TEST(ControlsTest, ARollOffScalesPathsAndReverbTogetherOnce) {
  Rig rig(OutputLayout::kMono, kRate, {.metres_per_unit = 0.01});
  rig->SetPacket(Hall());
  rig.voice().controls.roll_off = {.points = {{{100, 1}, {1000, 0.6f}, {3000, 0.2f}}}, .count = 3};
  ExpectHall(rig.Impulse(0.4), kArrival, {8, 8, 8});  // 0.4 in place of 1 / 20.
  rig.voice().position = {0, 0, -2000};
  ExpectHall(rig.Impulse(0.4), kArrival, {8, 8, 8});

  rig->SetPacket({.is_stale = true});
  for (const auto& [metres, gain] : {std::pair{0.5, 1.0}, {5.5, 0.8}, {60.0, 0.2}}) {
    rig.voice().position = {0, 0, -100 * metres};
    rig.Play({}, kRate);
    EXPECT_NEAR(Decibels(Energy(rig.Impulse(0.4))), Decibels(gain * gain), 0.25) << metres;
  }
}

TEST(ControlsTest, WithoutOcclusionTheStraightPathIsThatOfFreeField) {
  Path through = StraightPath(10);
  through.energy = FromDecibels({-40, -45, -50, -55, -60, -65, -70, -75});
  Path round = StraightPath(15);
  round.id = 1;
  round.kind = PathKind::kDiffracted;
  Rig rig;
  rig.voice().controls.occlusion = false;
  rig->SetPacket(PacketOf({through, round}));
  const Signal response = rig.Impulse(0.1);
  ExpectArrival(response, 10 / kSpeedOfSound, 0.01);
  EXPECT_NEAR(Decibels(Energy(response)), -20, 0.25);

  rig->SetPacket({});  // Behind a wall that lets nothing through.
  rig.voice().position = {0, 0, -5};
  ExpectArrival(rig.Impulse(0.1), 5 / kSpeedOfSound, 0.04);
}

TEST(ControlsTest, EveryChangeIsSmooth) {
  const std::vector<VoiceControls> changes = {{.dry = 0},
                                              {.early = 4},
                                              {.late = 0},
                                              {.doppler = false},
                                              {.travel_delay = false},
                                              {.occlusion = false},
                                              {.directional = false},
                                              {.roll_off = {{{{0, 0.2f}}}, 1}}};
  Packet packet = Hall();
  packet.paths[0].energy = Flat(0.001f);
  packet.paths[0].direction = kRight;
  Rig rig(OutputLayout::kStereo);
  rig->SetPacket(packet);
  for (const VoiceControls& change : changes) {
    rig.StartClean();
    const Signal heard = rig.Stream(Tone(1000, kRate), 100, [&](double now_s) {
      rig.voice().controls = now_s > 0.45 && now_s < 0.7 ? change : VoiceControls{};
    });
    EXPECT_LT(OutsideDb(Between(heard, 0.3, 1), 700, 1400), -55) << &change - changes.data();
  }
}

TEST(ControlsTest, NoPathIsLostToSwitchesThatChangeFasterThanItFades) {
  std::vector<Path> paths(kMaxTaps);
  for (int i = 0; i < kMaxTaps; ++i) paths[i] = Reflection(i + 1, 0.001 * i, 1);
  Rig rig;
  rig->SetPacket(PacketOf(paths));
  const Signal heard = rig.Stream(Tone(1000, kRate / 2), 128, [&](double now_s) {
    if (now_s < 0.1) rig.voice().controls.doppler = !rig.voice().controls.doppler;
  });
  EXPECT_NEAR(Peak(Between(heard, 0.4, 0.5)), kMaxTaps, 0.2);
}

TEST(PositionTest, ALocalPositionAimsTheStraightPathAndKeepsItsLoss) {
  constexpr double kFar = 1e8;  // 1,000 km.
  Rig rig(OutputLayout::kStereo, kRate, Space::Unreal());
  Packet packet = PacketOf({FlatPath(10.0f / 300, 1e-4f, {0, 1, 0}), Reflection(1, 0.06, 1e-4f)});
  packet.paths[1].direction = {0, -1, 0};
  packet.speed_m_per_s = 300;
  rig->SetPacket(packet);
  rig->SetListenerPosition({kFar, kFar, 0});
  rig->SetListenerPosition({NAN, 0, 0});
  rig.voice().position = {kFar, kFar - 500,
                          0};  // On the left, where the packet has it on the right.
  const Signal left = rig.Impulse(0.1);
  EXPECT_EQ(PeakFrame(left), 5 * kRate / 300);
  ExpectArrival(left, 5.0 / 300, 4e-4);
  ExpectArrival(left, 0.06, 1e-4);

  rig.voice().position = {HUGE_VAL, 0, std::nan("")};
  ExpectArrival(rig.Play(Signal{1}, kRate), 2 * (5.0 / 300 + 1.0 * rig->latency_frames() / kRate),
                4e-4);
}

TEST(PositionTest, NothingComesBeforeTheStraightPath) {
  Rig rig;
  rig->SetPacket(Hall());
  rig.voice().position = {0, 0, -33};
  const Signal response = rig.Impulse(0.2);
  EXPECT_LT(Peak(Between(response, 0, 33 / kSpeedOfSound - 0.001)), 1e-6);
  EXPECT_GT(Energy(Around(response, 33 / kSpeedOfSound)), 1.0 / (33 * 33) + 0.001);
}

TEST(PositionTest, ANewPositionTurnsTheSoundWithinAFewBlocks) {
  Rig rig(OutputLayout::kStereo);
  const Signal left = rig.Stream(Tone(1000, kRate), 256, [&](double now_s) {
    rig.voice().position = {now_s < 0.5 ? 1.0 : -1.0, 0, 0};
  });
  EXPECT_LT(LevelDb(left, 0.1, 0.5), -100);
  EXPECT_NEAR(LevelDb(left, 0.54, 0.56), 0, 0.1);
}

Packet Standing(float decay_s) {
  return {.standing = {.onset_s = 0.02f, .energy = Flat(0.1f), .decay_s = Flat(decay_s)},
          .tick = 100};
}

TEST(EstimateTest, IsFreeFieldAndTheStandingReverbAsBarronHasIt) {
  Rig rig;
  rig.voice().position = {3, 4, 0};
  const Signal before_any_packet = rig.Impulse(0.1);
  ExpectArrival(before_any_packet, 5 / kSpeedOfSound, 0.04);

  rig->SetPacket(Standing(0.5f));
  rig.voice().generation = 101;
  for (const double distance : {5, 20, 40}) {
    if (distance == 40) rig->SetPacket({.is_stale = true});  // It keeps the last that it knew.
    rig.voice().position = {0, 0, -distance};
    const Signal response = rig.Impulse(1);
    const double arrival_s = distance / kSpeedOfSound;
    ExpectArrival(response, arrival_s, 1 / (distance * distance));
    EXPECT_LT(Peak(Between(response, arrival_s + 0.002, arrival_s + 0.0199)), 1e-5);
    const double tail = audio::BandEnergy(Between(response, arrival_s + 0.01, 1), kRate, 1000);
    EXPECT_NEAR(Decibels(tail), Decibels(0.1 * std::exp(-0.04 * distance / 0.5)), 0.3) << distance;
  }
}

TEST(EstimateTest, OnlyASourceOfWhichNothingIsKnownGetsOne) {
  Rig rig;
  const auto energy = [&](const Packet& packet) {
    rig->SetPacket(packet);
    return Energy(rig.Impulse(0.05));
  };
  const auto listed = [](SourceState state, const std::vector<Path>& paths, Tick generation = 5) {
    Packet packet = PacketOf(paths);
    packet.sources[0].state = state;
    packet.sources[0].generation = generation;
    packet.tick = 4;
    return packet;
  };
  const std::vector<Path> muffled = {FlatPath(1 / kSpeedOfSound, 0.01f)};
  rig.voice().generation = 5;
  EXPECT_EQ(energy({.tick = 4}), 0) << "it has no position";
  rig.voice().position = {1, 0, 0};
  EXPECT_NEAR(energy({.tick = 4}), 1, 0.05);
  EXPECT_NEAR(energy({.tick = 9, .is_stale = true}), 1, 0.05);
  EXPECT_NEAR(energy(listed(SourceState::kHeard, muffled, 3)), 1, 0.05);
  EXPECT_NEAR(energy(listed(SourceState::kStale, {})), 1, 0.05);
  EXPECT_EQ(energy({.tick = 5}), 0);
  EXPECT_EQ(energy(listed(SourceState::kShed, {})), 0);
  for (const SourceState state : {SourceState::kHeard, SourceState::kShed, SourceState::kStale}) {
    EXPECT_NEAR(energy(listed(state, muffled)), 0.01, 5e-4);
  }
}

TEST(EstimateTest, AnInaudibleVoiceStaysSilentThroughAShortOutage) {
  Rig rig;
  rig.voice().position = {1, 0, 0};
  const Signal heard = rig.Stream(Tone(1000, 4 * kRate), 4800, [&](double now_s) {
    if (now_s < 0.55) rig->SetPacket({.is_stale = now_s > 0.45});
  });
  EXPECT_EQ(Peak(Between(heard, 0, 3.4)), 0);
  EXPECT_NEAR(LevelDb(heard, 3.6, 4), 0, 0.1);
  EXPECT_LT(OutsideDb(Between(heard, 3, 4), 800, 1250), -60);
}

Packet BehindAWall(double distance_m, Tick generation) {
  Packet packet = PacketOf({StraightPath(distance_m)});
  packet.paths[0].kind = PathKind::kTransmitted;
  for (float& energy : packet.paths[0].energy) energy *= 1e-4f;
  packet.sources[0].generation = packet.tick = generation;
  return packet;
}

// Scenario 23.
TEST(EstimateTest, DataThatComesWhileAShotIsOnItsWayAppliesFromItsFirstSample) {
  Packet late_data = BehindAWall(60, 101);
  late_data.sources[0].has_late = true;
  late_data.sources[0].late = {.onset_s = 0.2f, .energy = Flat(1e-8f), .decay_s = Flat(0.1f)};
  const auto play = [&](bool is_placed, double round_trip_s) {
    Rig rig;
    rig.voice().generation = 101;
    if (is_placed) rig.voice().position = {60, 0, 0};
    Signal shot = Noise(kRate / 20);
    shot.resize(kRate / 2);
    return rig.Stream(shot, 480, [&](double now_s) {
      rig->SetPacket(now_s < round_trip_s ? Standing(1) : late_data);
    });
  };
  for (const bool is_placed : {true, false}) {
    const Signal settled = play(is_placed, 0);
    ASSERT_GT(Peak(settled), 1e-4);
    for (const double round_trip_s : {0.05, 0.15}) {
      const Signal heard = play(is_placed, round_trip_s);
      for (std::size_t i = 0; i < heard.size(); ++i) ASSERT_NEAR(heard[i], settled[i], 1e-7) << i;
    }
  }
}

TEST(EstimateTest, DataTakesOverFromAnEstimateThatIsBeingHeardSmoothly) {
  Rig rig;
  rig.voice().generation = 101;
  rig.voice().position = {4, 0, 0};
  const Signal heard = rig.Stream(Tone(1000, kRate), 480, [&](double now_s) {
    rig->SetPacket(now_s < 0.3 ? Packet{} : BehindAWall(5, 101));
  });
  EXPECT_LT(Peak(heard), 0.2501 * 1.1);
  EXPECT_NEAR(LevelDb(heard, 0.1, 0.3), Decibels(1.0 / 16), 0.1);
  EXPECT_NEAR(LevelDb(heard, 0.45, 1), Decibels(1e-4 / 16), 0.1);
  EXPECT_LT(OutsideDb(Between(heard, 0.1, 1), 800, 1250), -50);
  EXPECT_NEAR(PitchHz(Between(heard, 0.3, 0.4)), 1000, 0.1);
}

// Scenario 24. The old source's packets go on coming for 100 ms.
TEST(EstimateTest, AReusedIdStartsCleanWithOrWithoutGenerations) {
  for (const auto& [generation, is_placed] : {std::pair{9u, true}, {9u, false}, {0u, true}}) {
    SCOPED_TRACE(testing::Message() << generation << " " << is_placed);
    Rig rig;
    const Signal heard = rig.Stream(
        Tone(1000, kRate), 480, [&, generation = generation, is_placed = is_placed](double now_s) {
          const bool is_reused = now_s >= 0.3;
          rig.voice().generation = is_reused ? generation : 0;
          if (is_placed) rig.voice().position = {is_reused ? 50.0 : 1.0, 0, 0};
          rig->SetPacket(now_s < 0.4 ? PacketOf({StraightPath(1)}) : BehindAWall(50, generation));
        });
    EXPECT_NEAR(LevelDb(heard, 0.1, 0.3), 0, 0.1);
    EXPECT_EQ(Peak(Between(heard, 0.305, 0.44)), 0);
    EXPECT_NEAR(Peak(Between(heard, 0.44, 1)), 0.01 / 50, 2e-5);
    EXPECT_NEAR(LevelDb(heard, 0.452, 0.462), Decibels(1e-4 / 2500), 0.1);
    EXPECT_NEAR(PitchHz(Between(heard, 0.452, 0.5)), 1000, 0.1);
  }
}

TEST(EstimateTest, TheReverbOfAnEarlierGenerationRingsOn) {
  const auto play = [](Tick later_generation) {
    Rig rig;
    rig->SetPacket(PacketOf({}, FlatLate(1)));
    rig.Play(Signal{1}, kRate / 4);
    rig.voice().generation = later_generation;
    return Energy(rig.Play({}, kRate / 4));
  };
  EXPECT_NEAR(Decibels(play(1) / play(0)), 0, 0.01);
}

TEST(EstimateTest, AVoiceKeepsOldDataWhileItWalksAway) {
  Rig rig;
  rig->SetPacket(BehindAWall(2, 0));
  const Signal heard = rig.Stream(Tone(1000, 2 * kRate), 800, [&](double now_s) {
    rig.voice().position = {2 + 28 * std::min(now_s, 1.0), 0, 0};
  });
  EXPECT_NEAR(LevelDb(heard, 1.5, 2), Decibels(1e-4 / 900), 0.1);
}

}  // namespace
}  // namespace earshot
