#include <benchmark/benchmark.h>

#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "client/renderer/renderer.h"

namespace earshot {
namespace {

constexpr int kRate = 48'000;
constexpr int kBlockFrames = 512;
constexpr int kVoices = 64;
constexpr int kReflections = 16;
constexpr int kPacketsPerSecond = 30;
constexpr int kPassesPerUpdate = 3;
constexpr int kGameFramesPerSecond = 60;
constexpr int kUpdateCount = 64;  // Then it all repeats.
constexpr int kPacketCount = kUpdateCount * kPassesPerUpdate;
constexpr float kSpeedOfSound = 343.2f;

struct Scene {
  float slow_share = 0;  // Of each tail, which decays three times as slowly as the rest.
  int doorways = 0;      // Every second tail comes through one of these.
};

float PhaseAt(double time_s) {
  return static_cast<float>(2 * std::numbers::pi * time_s * kPacketsPerSecond / kPacketCount);
}

float NearestSeconds(int voice) { return 0.02f + 0.08f * (voice * 37 % kVoices) / kVoices; }

Path Circling(int voice, int index, float angle) {
  return {.delay_s = NearestSeconds(voice) + 0.005f * index + 0.014f * std::sin(angle),
          .direction = {0.8f * std::cos(angle), 0.6f, 0.8f * std::sin(angle)}};
}

Position PositionAt(int voice, double time_s) {
  const Path path = Circling(voice, 0, PhaseAt(time_s) + voice);
  const double distance = path.delay_s * kSpeedOfSound;
  return {distance * path.direction[0], distance * path.direction[1], distance * path.direction[2]};
}

float InHalfDecibels(float energy) {
  return std::pow(10.0f, std::round(20 * std::log10(energy)) / 20);
}

// Every path moves at up to 5 m/s and changes colour: the straight one in each packet, and the rest
// and the reverb in every third, when one reflection of each source also gives way to a new one.
// The sources' decay times span 0.3 to 3 s across bands and rooms.
Packet MakePacket(int number, const Scene& scene) {
  std::mt19937 generator(1);
  const auto random = [&](float low, float high) {
    return std::uniform_real_distribution<float>(low, high)(generator);
  };
  const int update = number / kPassesPerUpdate;
  const float phase = PhaseAt(1.0 * update * kPassesPerUpdate / kPacketsPerSecond);
  Packet packet;
  for (int voice = 0; voice < kVoices; ++voice) {
    HeardSource source = {.id = static_cast<SourceId>(voice),
                          .first_path = static_cast<std::uint32_t>(packet.paths.size()),
                          .path_count = 1 + kReflections,
                          .has_late = true};
    for (int i = 0; i <= kReflections; ++i) {
      const float angle =
          i == 0 ? PhaseAt(1.0 * number / kPacketsPerSecond) + voice : phase + random(0, 7);
      Path path = Circling(voice, i, angle);
      if (i > 0) {
        path.id = i + 100 * ((update + i) % kUpdateCount / kReflections);
        path.kind = PathKind::kReflected;
      }
      float energy = 0.01f / (1 + i);
      for (float& band : path.energy) {
        band = InHalfDecibels(energy *= random(0.6f, 0.9f) + 0.1f * std::sin(angle));
      }
      packet.paths.push_back(path);
    }
    const float angle = phase + random(0, 7);
    source.late = {.onset_s = 2 * NearestSeconds(voice),
                   .direction = {0.3f * std::cos(angle), 0.1f, 0.3f * std::sin(angle)}};
    if (scene.doorways > 0 && voice % 2 == 0) {
      const float bearing = phase + voice / 2 % scene.doorways;
      source.late.direction = {0.9f * std::cos(bearing), 0, 0.9f * std::sin(bearing)};
    }
    const float decay_s = random(0.8f, 2.8f) * (1 + 0.05f * std::sin(angle));
    for (int band = 0; band < kBandCount; ++band) {
      source.late.energy[band] = 0.01f;
      source.late.decay_s[band] = decay_s * (1 - 0.012f * band * band);
      source.late.slow_energy[band] = scene.slow_share * source.late.energy[band];
      source.late.slow_decay_s[band] = 3 * source.late.decay_s[band];
    }
    packet.sources.push_back(source);
  }
  return packet;
}

// One iteration is one block. It includes its share of SetPacket, which a game calls elsewhere.
void MovingVoices(benchmark::State& state, OutputLayout layout, const Scene& scene = {}) {
  const auto renderer =
      Renderer::Create({.sample_rate_hz = kRate, .layout = layout, .voice_count = kVoices}).value();
  std::vector<Packet> packets(kPacketCount);
  for (int i = 0; i < kPacketCount; ++i) packets[i] = MakePacket(i, scene);

  std::mt19937 generator(2);
  std::vector<float> noise(std::size_t{kVoices} * kBlockFrames);
  for (float& sample : noise) sample = std::uniform_real_distribution<float>(-1, 1)(generator);
  std::vector<VoiceInput> voices(kVoices);
  for (std::size_t i = 0; i < voices.size(); ++i) {
    voices[i] = {.source = i, .samples = std::span(noise).subspan(i * kBlockFrames, kBlockFrames)};
  }

  std::vector<float> output(std::size_t{kBlockFrames} * renderer->channel_count());
  int block = 0;
  int sent = 0;
  const auto play_block = [&] {
    const double time_s = 1.0 * block * kBlockFrames / kRate;
    if (sent <= time_s * kPacketsPerSecond) renderer->SetPacket(packets[sent++ % kPacketCount]);
    const double frame_s = std::floor(time_s * kGameFramesPerSecond) / kGameFramesPerSecond;
    for (int i = 0; i < kVoices; ++i) voices[i].position = PositionAt(i, frame_s);
    const float yaw = 0.01f * block++;
    renderer->SetHeadOrientation({.forward = {std::sin(yaw), 0, -std::cos(yaw)}});
    renderer->Render(voices, output);
    benchmark::DoNotOptimize(output.data());
  };
  // Until every reflection has been replaced, and every reverb is ringing.
  while (block < 2 * kRate / kBlockFrames) play_block();
  for ([[maybe_unused]] auto iteration : state) play_block();
  state.counters["cpu_per_voice"] = benchmark::Counter(
      kVoices, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
}

#define EARSHOT_BENCHMARK(name, ...) \
  BENCHMARK_CAPTURE(MovingVoices, name, __VA_ARGS__)->Unit(benchmark::kMicrosecond)

EARSHOT_BENCHMARK(binaural, OutputLayout::kBinaural);
EARSHOT_BENCHMARK(binaural_two_slopes, OutputLayout::kBinaural, {.slow_share = 0.1f});
EARSHOT_BENCHMARK(binaural_doorways, OutputLayout::kBinaural, {.doorways = 4});
EARSHOT_BENCHMARK(ambisonics, OutputLayout::kAmbisonics);
EARSHOT_BENCHMARK(surround71, OutputLayout::kSurround71);
EARSHOT_BENCHMARK(stereo, OutputLayout::kStereo);
EARSHOT_BENCHMARK(mono, OutputLayout::kMono);

}  // namespace
}  // namespace earshot

BENCHMARK_MAIN();
