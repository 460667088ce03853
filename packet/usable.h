#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "packet/packet.h"

// For code that must take any packet, with values that are out of range or not numbers.
namespace earshot::usable {

inline constexpr float kMaxEnergy = 1e4f;    // A source 1 cm away.
inline constexpr float kMinEnergy = 1e-20f;  // Anything weaker is silence.
inline constexpr float kMaxDelaySeconds = 128;

// NaN gives `low`.
inline float Clamp(float value, float low, float high) {
  return value > low ? std::min(value, high) : low;
}

inline BandValues UsableEnergy(BandValues energy) {
  for (float& band : energy) {
    const float finite = band <= std::numeric_limits<float>::max() ? band : 0;
    band = finite >= kMinEnergy ? std::min(finite, kMaxEnergy) : 0;
  }
  return energy;
}

inline float UsableDecay(float decay_s) {
  return Clamp(decay_s, kMinDecaySeconds, kMaxDecaySeconds);
}

// Empty if the source's run is not within the packet.
inline std::span<const Path> PathsWithin(const Packet& packet, const HeardSource& source) {
  if (std::uint64_t{source.first_path} + source.path_count > packet.paths.size()) return {};
  return packet.PathsOf(source).first(std::min<std::size_t>(source.path_count, kMaxPathsPerSource));
}

inline float Sum(const BandValues& v) {
  return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

inline float Peak(const BandValues& v) {
  return std::max(std::max(std::max(v[0], v[4]), std::max(v[2], v[6])),
                  std::max(std::max(v[1], v[5]), std::max(v[3], v[7])));
}

inline void Add(const BandValues& more, float scale, BandValues& sum) {
  for (int band = 0; band < kBandCount; ++band) sum[band] += scale * more[band];
}

}  // namespace earshot::usable
