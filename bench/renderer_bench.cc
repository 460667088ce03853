#include <benchmark/benchmark.h>

#include <cmath>
#include <random>
#include <vector>

#include "client/renderer/renderer.h"

namespace earshot {
namespace {

constexpr int kRate = 48'000;
constexpr int kBlockFrames = 512;
constexpr int kVoices = 64;
constexpr int kReflections = 16;
constexpr int kBlocksPerPacket = 9;  // About 10 Hz.
constexpr int kPacketCount = 64;

// Every path moves at up to 5 m/s and changes colour, and in each packet one reflection of each
// source gives way to a new one. The sources' decay times span 0.3 to 3 s across bands and rooms.
// `slow_share` of each tail decays three times as slowly as the rest.
Packet MakePacket(int update, float slow_share) {
  std::mt19937 generator(1);
  const auto random = [&](float low, float high) {
    return std::uniform_real_distribution<float>(low, high)(generator);
  };
  const float phase = 6.2831853f * update / kPacketCount;
  Packet packet;
  for (int voice = 0; voice < kVoices; ++voice) {
    HeardSource source = {.id = static_cast<SourceId>(voice),
                          .first_path = static_cast<std::uint32_t>(packet.paths.size()),
                          .path_count = 1 + kReflections,
                          .has_late = true};
    const float nearest_s = random(0.02f, 0.1f);
    for (int i = 0; i <= kReflections; ++i) {
      const float angle = phase + random(0, 7);
      const int generation = i == 0 ? 0 : (update + i) % kPacketCount / kReflections;
      Path path = {.id = static_cast<std::uint32_t>(i + 100 * generation),
                   .delay_s = nearest_s + 0.005f * i + 0.014f * std::sin(angle),
                   .direction = {0.8f * std::cos(angle), 0.6f, 0.8f * std::sin(angle)}};
      float energy = 0.01f / (1 + i);
      for (float& band : path.energy) band = energy *= random(0.6f, 0.9f) + 0.1f * std::sin(angle);
      packet.paths.push_back(path);
    }
    const float angle = phase + random(0, 7);
    source.late = {.onset_s = 2 * nearest_s,
                   .direction = {0.3f * std::cos(angle), 0.1f, 0.3f * std::sin(angle)}};
    const float decay_s = random(0.8f, 2.8f) * (1 + 0.05f * std::sin(angle));
    for (int band = 0; band < kBandCount; ++band) {
      source.late.energy[band] = 0.01f;
      source.late.decay_s[band] = decay_s * (1 - 0.012f * band * band);
      source.late.slow_energy[band] = slow_share * source.late.energy[band];
      source.late.slow_decay_s[band] = 3 * source.late.decay_s[band];
    }
    packet.sources.push_back(source);
  }
  return packet;
}

// One iteration is one block. It includes its share of SetPacket, which a game calls elsewhere.
void MovingVoices(benchmark::State& state, OutputLayout layout, float slow_share = 0) {
  const auto renderer =
      Renderer::Create({.sample_rate_hz = kRate, .layout = layout, .voice_count = kVoices}).value();
  std::vector<Packet> packets(kPacketCount);
  for (int update = 0; update < kPacketCount; ++update) {
    packets[update] = MakePacket(update, slow_share);
  }

  std::mt19937 generator(2);
  std::vector<float> noise(std::size_t{kVoices} * kBlockFrames);
  for (float& sample : noise) sample = std::uniform_real_distribution<float>(-1, 1)(generator);
  std::vector<VoiceInput> voices(kVoices);
  for (std::size_t i = 0; i < voices.size(); ++i) {
    voices[i] = {.source = i, .samples = std::span(noise).subspan(i * kBlockFrames, kBlockFrames)};
  }

  std::vector<float> output(std::size_t{kBlockFrames} * renderer->channel_count());
  int block = 0;
  for ([[maybe_unused]] auto iteration : state) {
    if (block % kBlocksPerPacket == 0) {
      renderer->SetPacket(packets[block / kBlocksPerPacket % kPacketCount]);
    }
    const float yaw = 0.01f * block++;
    renderer->SetHeadOrientation({.forward = {std::sin(yaw), 0, -std::cos(yaw)}});
    renderer->Render(voices, output);
    benchmark::DoNotOptimize(output.data());
  }
  state.counters["cpu_per_voice"] = benchmark::Counter(
      kVoices, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
}

BENCHMARK_CAPTURE(MovingVoices, binaural, OutputLayout::kBinaural)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(MovingVoices, binaural_two_slopes, OutputLayout::kBinaural, 0.1f)
    ->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(MovingVoices, stereo, OutputLayout::kStereo)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(MovingVoices, mono, OutputLayout::kMono)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace earshot

BENCHMARK_MAIN();
