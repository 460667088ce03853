#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>
#include <thread>

#include "tests/renderer/rig.h"

namespace {

thread_local int heap_calls = 0;

}  // namespace

// Counts this thread's use of the heap. The array and non-throwing forms are built on these.
// Inlined into a caller, they would look to the compiler like a mismatched new and free.
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  ++heap_calls;
  const auto unit = static_cast<std::size_t>(alignment);
  if (void* memory = std::aligned_alloc(unit, (size / unit + 1) * unit)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  ++heap_calls;
  std::free(memory);
}
void* operator new(std::size_t size) {
  return operator new(size, std::align_val_t{alignof(std::max_align_t)});
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  operator delete(memory);
}

namespace earshot {
namespace {

using testing::HasSubstr;

// Any of its values may be nonsense.
Packet RandomPacket(std::mt19937& generator) {
  const auto value = [&] {
    constexpr std::array<float, 10> kOdd = {0,     -0.0f,  NAN, kInfinity, -kInfinity,
                                            1e38f, 1e-42f, -1,  2,         1e-12f};
    if (generator() % 4 == 0) return kOdd[generator() % kOdd.size()];
    return static_cast<float>(generator() % 1000) / 5000;
  };
  Packet packet;
  for (int source = 0; source < 3; ++source) {
    std::vector<Path> paths(generator() % 60);
    for (Path& path : paths) {
      path = {.id = static_cast<std::uint32_t>(generator() % 40), .delay_s = value()};
      std::ranges::generate(path.direction, value);
      std::ranges::generate(path.energy, value);
    }
    LateReverb late = {.onset_s = value()};
    std::ranges::generate(late.energy, value);
    std::ranges::generate(late.direction, value);
    std::ranges::generate(late.decay_s, value);
    std::ranges::generate(late.slow_energy, value);
    std::ranges::generate(late.slow_decay_s, value);
    AddSource(packet, kSource + generator() % 2, paths, late);
    if (generator() % 8 == 0) packet.sources.back().first_path = 0xFFFF'FFF0;
    if (generator() % 8 == 0) packet.sources.back().path_count = 1000;
  }
  return packet;
}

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
    // Each of up to 78 taps may have the greatest gain, 100.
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

TEST(SafetyTest, TheAudioThreadNeverUsesTheHeapWhilePacketsPourIn) {
  Rig rig(OutputLayout::kBinaural);
  std::atomic<int> sent = 0;
  std::atomic<bool> done = false;
  std::thread control([&] {
    std::mt19937 generator(9);
    for (; !done; ++sent) rig->SetPacket(RandomPacket(generator));
  });

  const Signal noise = Noise(200);
  Signal output(2 * noise.size());
  const int calls_before = heap_calls;
  double energy = 0;
  for (int block = 0; block < 300; ++block) {
    while (sent <= block) std::this_thread::yield();
    const std::array<VoiceInput, 2> voices = {
        {{kSource, noise}, {kSource + block / 50 % 2, noise}}};
    rig->SetHeadOrientation({.forward = {1, 0, static_cast<float>(block)}});
    rig->Render(voices, output);
    energy += audio::Energy(output);
  }
  const int calls_after = heap_calls;
  done = true;
  control.join();
  EXPECT_GT(calls_before, 0) << "the counter is not in use";
  EXPECT_EQ(calls_after, calls_before);
  EXPECT_TRUE(std::isnormal(energy));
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
