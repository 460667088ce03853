#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numbers>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "client/renderer/renderer.h"
#include "tests/support/audio_measure.h"

namespace earshot {

using Signal = std::vector<float>;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr int kRate = 48'000;
inline constexpr SourceId kSource = 7;
inline constexpr Direction kAhead = {0, 0, -1};
inline constexpr Direction kRight = {1, 0, 0};

inline BandValues Flat(float value) {
  BandValues values;
  values.fill(value);
  return values;
}

inline BandValues FromDecibels(BandValues values) {
  for (float& value : values) value = std::pow(10.0f, value / 10);
  return values;
}

inline Path FlatPath(float delay_s, float energy = 1, Direction direction = kAhead) {
  return {.delay_s = delay_s, .direction = direction, .energy = Flat(energy)};
}

inline LateReverb FlatLate(float decay_s, float energy = 1) {
  return {.onset_s = 0.03f, .energy = Flat(energy), .decay_s = Flat(decay_s)};
}

inline void AddSource(Packet& packet, SourceId id, const std::vector<Path>& paths,
                      const std::optional<LateReverb>& late = std::nullopt) {
  packet.sources.push_back({.id = id,
                            .first_path = static_cast<std::uint32_t>(packet.paths.size()),
                            .path_count = static_cast<std::uint32_t>(paths.size()),
                            .has_late = late.has_value(),
                            .late = late.value_or(LateReverb{})});
  packet.paths.insert(packet.paths.end(), paths.begin(), paths.end());
}

inline Packet PacketOf(const std::vector<Path>& paths,
                       const std::optional<LateReverb>& late = std::nullopt) {
  Packet packet;
  AddSource(packet, kSource, paths, late);
  return packet;
}

inline Signal Tone(double frequency_hz, int frames) {
  Signal tone(frames);
  for (int i = 0; i < frames; ++i) {
    tone[i] = static_cast<float>(std::sin(2 * std::numbers::pi * frequency_hz * i / kRate));
  }
  return tone;
}

inline Signal Noise(int frames, unsigned seed = 1) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  Signal noise(frames);
  for (float& sample : noise) sample = uniform(generator);
  return noise;
}

inline float Peak(std::span<const float> signal) {
  float peak = 0;
  for (const float sample : signal) {
    if (std::isnan(sample)) return sample;
    peak = std::max(peak, std::abs(sample));
  }
  return peak;
}

// A renderer, with shorthands for playing its first voice.
class Rig {
 public:
  explicit Rig(OutputLayout layout = OutputLayout::kMono, int sample_rate_hz = kRate,
               const Space& space = {})
      : renderer_(Renderer::Create({.sample_rate_hz = sample_rate_hz,
                                    .layout = layout,
                                    .voice_count = 2,
                                    .space = space,
                                    .ceiling = kInfinity})
                      .value()) {}

  Renderer* operator->() { return renderer_.get(); }

  // Interleaved, latency included.
  Signal Play(std::span<const float> input, std::size_t frames) {
    Signal output(frames * renderer_->channel_count());
    const VoiceInput voice = {.source = source_, .samples = input};
    renderer_->Render({&voice, 1}, output);
    return output;
  }
  Signal Play(std::span<const float> input) { return Play(input, input.size()); }

  void SetSource(SourceId source) { source_ = source; }

  // Each channel's whole response, latency included, from a voice that starts clean.
  std::vector<Signal> Responses(const Packet& packet) {
    renderer_->SetPacket(packet);
    SetSource(0);
    Play({}, 0);
    SetSource(kSource);
    const Signal frames =
        Play(Signal{1}, renderer_->latency_frames() + renderer_->TailFrames(packet));
    std::vector<Signal> channels(renderer_->channel_count());
    for (int i = 0; i < renderer_->channel_count(); ++i) {
      channels[i] = audio::Channel(frames, i, renderer_->channel_count());
    }
    return channels;
  }
  Signal Response(const Packet& packet) { return Responses(packet)[0]; }

 private:
  std::unique_ptr<Renderer> renderer_;
  SourceId source_ = kSource;
};

}  // namespace earshot
