#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "packet/compact/bits.h"
#include "packet/packet.h"

// Quantises and codes the acoustic values. The writers take any floats, NaN included.
namespace earshot::compact {

inline constexpr float kMaxEnergy = 1e4f;    // A source 1 cm away.
inline constexpr float kMinEnergy = 1e-20f;  // Anything weaker is silence.
inline constexpr float kMaxDelaySeconds = 128;
inline constexpr int kMaxOtherPaths = kMaxPathsPerSource - 1;
inline constexpr int kMaxPathId = 255;
// Each grain doubles the steps of spectra and decay times. Only 0 is under what can be heard.
inline constexpr int kMaxGrain = 3;

// NaN gives `low`.
inline float Clamp(float value, float low, float high) {
  return value > low ? std::min(value, high) : low;
}

inline BandValues UsableEnergy(BandValues energy) {
  for (float& band : energy) {
    const bool is_usable = (band >= kMinEnergy) & (band <= std::numeric_limits<float>::max());
    band = is_usable ? std::min(band, kMaxEnergy) : 0;
  }
  return energy;
}

// All of a source but its straight path.
struct Body {
  std::vector<Path> paths;  // In order of delay, with ids from 1 to kMaxPathId.
  std::optional<LateReverb> late;
};

// What a packet says of the listener's own place.
struct Ambience {
  float speed_m_per_s = Packet{}.speed_m_per_s;
  OpenAir open_air;
  LateReverb standing;
};

// `path` may be null.
void WriteStraight(const Path* path, int grain, BitWriter& out);
std::optional<Path> ReadStraight(BitReader& in);

void WriteBody(const Body& body, int grain, BitWriter& out);
Body ReadBody(BitReader& in);

void WriteSpeed(float speed_m_per_s, BitWriter& out);
float ReadSpeed(BitReader& in);

void WriteAmbience(const Ambience& ambience, BitWriter& out);
Ambience ReadAmbience(BitReader& in);

}  // namespace earshot::compact
