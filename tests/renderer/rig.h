#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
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
inline constexpr double kSpeedOfSound = 343.2;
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

// In free field, straight ahead unless told otherwise.
inline Path StraightPath(double distance_m, Direction direction = kAhead) {
  return FlatPath(static_cast<float>(distance_m / kSpeedOfSound),
                  static_cast<float>(1 / (distance_m * distance_m)), direction);
}

inline Path Reflection(std::uint32_t id, double delay_s, float energy) {
  return {id, PathKind::kReflected, static_cast<float>(delay_s), kAhead, Flat(energy)};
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

inline std::ptrdiff_t PeakFrame(std::span<const float> signal) {
  return std::ranges::max_element(signal, {}, [](float x) { return std::abs(x); }) - signal.begin();
}

inline float Peak(std::span<const float> signal) {
  float peak = 0;
  for (const float sample : signal) {
    if (std::isnan(sample)) return sample;
    peak = std::max(peak, std::abs(sample));
  }
  return peak;
}

inline std::span<const float> Between(const Signal& signal, double from_s, double to_s) {
  return std::span(signal).subspan(std::lround(from_s * kRate),
                                   std::lround((to_s - from_s) * kRate));
}

// The share of the energy outside a range of frequencies, with the signal's own ends faded.
inline double OutsideDb(std::span<const float> signal, double low_hz, double high_hz) {
  Signal faded(signal.begin(), signal.end());
  constexpr int kFade = kRate / 10;
  for (int i = 0; i < kFade; ++i) {
    const auto gain = static_cast<float>(0.5 - 0.5 * std::cos(std::numbers::pi * i / kFade));
    faded[i] *= gain;
    faded[faded.size() - 1 - i] *= gain;
  }
  return audio::Decibels((audio::EnergyBetween(faded, kRate, 0, low_hz) +
                          audio::EnergyBetween(faded, kRate, high_hz, kRate)) /
                         audio::Energy(faded));
}

// From the first and last times at which it rises through zero.
inline double PitchHz(std::span<const float> tone) {
  std::vector<double> rises;
  for (int i = 1; i < std::ssize(tone); ++i) {
    if (tone[i - 1] < 0 && tone[i] >= 0)
      rises.push_back(i - 1.0 * tone[i] / (tone[i] - tone[i - 1]));
  }
  if (rises.size() < 2) return 0;
  return static_cast<double>(rises.size() - 1) * kRate / (rises.back() - rises.front());
}

inline float OddValue(std::mt19937& generator) {
  constexpr std::array<float, 10> kOdd = {0,     -0.0f,  NAN, kInfinity, -kInfinity,
                                          1e38f, 1e-42f, -1,  2,         1e-12f};
  if (generator() % 4 == 0) return kOdd[generator() % kOdd.size()];
  return static_cast<float>(generator() % 1000) / 5000;
}

// Any of its values may be nonsense.
inline Packet RandomPacket(std::mt19937& generator) {
  const auto value = [&] { return OddValue(generator); };
  Packet packet;
  for (int source = 0; source < 3; ++source) {
    std::vector<Path> paths(generator() % 60);
    for (Path& path : paths) {
      path = {.id = static_cast<std::uint32_t>(generator() % 40),
              .kind = static_cast<PathKind>(generator() % 4),
              .delay_s = value()};
      std::ranges::generate(path.direction, value);
      std::ranges::generate(path.energy, value);
      if (generator() % 2 == 0) path.energy.fill(value());
    }
    LateReverb late = {.onset_s = value()};
    std::ranges::generate(late.energy, value);
    std::ranges::generate(late.direction, value);
    std::ranges::generate(late.decay_s, value);
    std::ranges::generate(late.slow_energy, value);
    std::ranges::generate(late.slow_decay_s, value);
    AddSource(packet, kSource + generator() % 2, paths, late);
    packet.sources.back().state = static_cast<SourceState>(generator() % 5);
    packet.standing = late;
    if (generator() % 8 == 0) packet.sources.back().first_path = 0xFFFF'FFF0;
    if (generator() % 8 == 0) packet.sources.back().path_count = 1000;
  }
  packet.is_stale = generator() % 4 == 0;
  packet.speed_m_per_s = 3000 * value();
  return packet;
}

// The same of a voice, which has no samples.
inline VoiceInput RandomVoice(std::mt19937& generator) {
  const auto value = [&] { return OddValue(generator); };
  const auto mostly = [&] { return generator() % 4 != 0; };
  VoiceInput voice = {.source = kSource + (mostly() ? 0 : 1), .generation = mostly() ? 0u : 1u};
  if (mostly()) voice.position = {100.0 * value(), value(), value()};
  voice.controls = {value(), value(), value(), mostly(), mostly(), mostly(), mostly()};
  for (RollOff::Point& point : voice.controls.roll_off.points) point = {100 * value(), value()};
  voice.controls.roll_off.count = mostly() ? 0 : static_cast<int>(generator() % 22) - 2;
  return voice;
}

// A renderer, with shorthands for playing its first voice.
class Rig {
 public:
  explicit Rig(OutputLayout layout = OutputLayout::kMono, int sample_rate_hz = kRate,
               const Space& space = {})
      : Rig({.sample_rate_hz = sample_rate_hz,
             .layout = layout,
             .voice_count = 2,
             .space = space,
             .ceiling = kInfinity}) {}
  explicit Rig(const RendererOptions& options) : renderer_(Renderer::Create(options).value()) {}

  Renderer* operator->() { return renderer_.get(); }

  // Interleaved, latency included.
  Signal Play(std::span<const float> input, std::size_t frames) {
    Signal output(frames * renderer_->channel_count());
    voice_.samples = input;
    renderer_->Render({&voice_, 1}, output);
    return output;
  }
  Signal Play(std::span<const float> input) { return Play(input, input.size()); }

  void SetSource(SourceId source) { voice_.source = source; }
  VoiceInput& voice() { return voice_; }

  void StartClean() {
    ++voice_.source;
    Play({}, 0);
    --voice_.source;
  }

  // The first channel of a voice that starts clean, without the latency.
  Signal Impulse(double seconds) {
    StartClean();
    const int latency = renderer_->latency_frames();
    const Signal frames = Play(Signal{1}, latency + std::lround(seconds * kRate));
    const Signal channel = audio::Channel(frames, 0, renderer_->channel_count());
    return {channel.begin() + latency, channel.end()};
  }

  // The first channel. `before_block` is given the time at which each block starts.
  Signal Stream(std::span<const float> input, std::size_t block_frames,
                const std::function<void(double)>& before_block) {
    Signal frames;
    for (std::size_t i = 0; i < input.size(); i += block_frames) {
      before_block(static_cast<double>(i) / kRate);
      const Signal block = Play(input.subspan(i, std::min(block_frames, input.size() - i)));
      frames.insert(frames.end(), block.begin(), block.end());
    }
    return audio::Channel(frames, 0, renderer_->channel_count());
  }

  // Each channel's whole response, latency included, from a voice that starts clean.
  std::vector<Signal> Responses(const Packet& packet) {
    renderer_->SetPacket(packet);
    StartClean();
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
  VoiceInput voice_ = {.source = kSource};
};

}  // namespace earshot
