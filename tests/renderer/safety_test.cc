#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <fstream>

#include "tests/renderer/rig.h"

namespace earshot {
namespace {

using testing::HasSubstr;

TEST(SafetyTest, IsSilentBeforeAnyPacketThenAppliesItAtOnce) {
  Rig rig;
  EXPECT_EQ(Peak(rig.Play(Signal(1024, 1))), 0);
  rig->SetPacket(PacketOf({FlatPath(0)}));
  EXPECT_NEAR(rig.Play(Signal(1024, 1))[rig->latency_frames()], 1, 1e-6);
}

TEST(SafetyTest, NonsenseGivesBoundedOutputAndAGoodPacketRecovers) {
  Rig rig(OutputLayout::kStereo);
  std::mt19937 generator(5);
  const Signal noise = Noise(1500);
  for (int i = 0; i < 150; ++i) {
    const Packet packet = RandomPacket(generator);
    rig->SetPacket(packet);
    ASSERT_LE(rig->TailFrames(packet), 33 * kRate);
    // Each of up to 80 taps may have the greatest gain, 100.
    ASSERT_LT(Peak(rig.Play(std::span(noise).first(generator() % noise.size()))), 1e4) << i;
  }

  // Such a reverb may ring for long, so compare the same state with and without a sound.
  rig->SetPacket(PacketOf({FlatPath(0, 1e4f, kRight)}));
  rig.Play({}, kRate);
  const float ringing = Peak(rig.Play({}, kRate / 4));
  const Signal heard = rig.Play(Signal{1000}, 1000);
  EXPECT_NEAR(heard[2 * rig->latency_frames() + 1], 1e5, 2 * ringing + 1);
}

TEST(SafetyTest, AnImpossibleDecayTimeIsTakenAsTheShortest) {
  const Signal shortest = Rig().Response(PacketOf({}, FlatLate(kMinDecaySeconds)));
  EXPECT_GT(audio::Energy(shortest), 0.5);
  for (const float decay_s : {0.0f, -0.0f, -1.0f, NAN}) {
    EXPECT_EQ(Rig().Response(PacketOf({}, FlatLate(decay_s))), shortest) << decay_s;
  }
}

TEST(SafetyTest, AnImpossibleSlowSlopeIsLeftOutOrCutToTheWholeTail) {
  const auto response = [](float slow_energy, float slow_decay_s) {
    LateReverb late = FlatLate(0.2f);
    late.slow_energy = Flat(slow_energy);
    late.slow_decay_s = Flat(slow_decay_s);
    return Rig(OutputLayout::kMono, 8'000).Response(PacketOf({}, late));
  };
  const Signal plain = response(0, 0);
  for (const float bad : {-0.0f, -1.0f, NAN, -kInfinity}) {
    EXPECT_EQ(response(bad, 1), plain) << bad;
    EXPECT_EQ(response(0.5f, bad), plain) << bad;
  }
  EXPECT_EQ(response(kInfinity, 1), plain);
  EXPECT_EQ(response(50, 1), response(1, 1));
  EXPECT_NE(response(1, 1), plain);
}

TEST(SafetyTest, SamplesThatAreNotFiniteAreSilence) {
  Rig rig;
  rig->SetPacket(PacketOf({FlatPath(0)}, FlatLate(1)));
  const Signal heard = rig.Play(Signal{1, NAN, kInfinity, -3e38f}, 4000);
  EXPECT_NEAR(Peak(heard), 1, 1e-6);
}

TEST(SafetyTest, APathBeyondTheLongestDelayIsLeftOut) {
  Rig rig;
  const Packet packet = PacketOf({FlatPath(2), FlatPath(2.01f)});
  EXPECT_NEAR(audio::Energy(rig.Response(packet)), 1, 1e-5);
}

TEST(SafetyTest, NonsenseInControlsAndPositionsGivesBoundedOutput) {
  Rig rig({.layout = OutputLayout::kStereo, .voice_count = 1, .max_delay_s = 0.15f});
  std::mt19937 generator(6);
  const Signal noise = Noise(700);
  for (int i = 0; i < 600; ++i) {
    if (i % 3 == 0) rig->SetPacket(RandomPacket(generator));
    if (i % 5 == 0) rig.voice() = RandomVoice(generator);
    rig->SetListenerPosition({OddValue(generator), OddValue(generator), OddValue(generator)});
    ASSERT_LE(Peak(rig.Play(std::span(noise).first(generator() % noise.size()))), 1) << i;
  }
}

TEST(SafetyTest, BadOptionsAreRefusedByName) {
  const std::string not_sofa = testing::TempDir() + "earshot_not_an_hrtf.sofa";
  std::ofstream(not_sofa) << "This is text.";
  const auto expect_refused = [](const RendererOptions& options, absl::StatusCode code,
                                 const std::string& name) {
    const absl::Status status = Renderer::Create(options).status();
    EXPECT_EQ(status.code(), code) << name;
    EXPECT_THAT(std::string(status.message()), HasSubstr(name));
  };
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  expect_refused({.sample_rate_hz = 7'999}, kInvalid, "sample_rate_hz");
  expect_refused({.layout = OutputLayout::kAmbisonics, .ambisonic_order = 4}, kInvalid,
                 "ambisonic_order");
  expect_refused({.ceiling = 0}, kInvalid, "ceiling");
  expect_refused({.ceiling = NAN}, kInvalid, "ceiling");
  expect_refused({.space = {.metres_per_unit = 0}}, kInvalid, "metres_per_unit");
  expect_refused({.voice_count = 0}, kInvalid, "voice_count");
  expect_refused({.max_delay_s = NAN}, kInvalid, "max_delay_s");
  expect_refused({.voice_count = 4'096, .max_delay_s = 60}, kInvalid, "times max_delay_s");
  expect_refused({.space = {.up = {1, 0, 0}}}, kInvalid, "right and up");
  expect_refused({.sofa_path = not_sofa}, kInvalid, not_sofa);
  std::remove(not_sofa.c_str());
  expect_refused({.sofa_path = not_sofa}, absl::StatusCode::kNotFound, not_sofa);
}

}  // namespace
}  // namespace earshot
