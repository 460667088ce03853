#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "packet/compact/bits.h"
#include "packet/packet.h"
#include "packet/usable.h"

// Quantises and codes the acoustic values. The writers take any floats, NaN included.
namespace earshot::compact {

using namespace usable;

inline constexpr int kMaxOtherPaths = kMaxPathsPerSource - 1;
inline constexpr int kMaxPathId = 255;
// Each grain doubles the steps of spectra and decay times. Only 0 is under what can be heard.
inline constexpr int kMaxGrain = 3;

inline int Round(float value) { return static_cast<int>(value + std::copysign(0.5f, value)); }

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
