#pragma once

#include <array>
#include <cstddef>

// The shapes in which audio moves between the renderer's stages.
namespace earshot::render {

// Frames processed at a time, whatever the caller's block size.
inline constexpr int kQuantum = 128;
// Signals filtered side by side: eight taps, or the eight bands of one voice.
inline constexpr int kLanes = 8;
// Enough for third-order ambisonics.
inline constexpr int kBusChannels = 16;
// Delay lines in a reverb network.
inline constexpr int kLineCount = 16;

template <typename T, std::size_t N>
struct alignas(32) Aligned : std::array<T, N> {};

using Block = Aligned<float, kQuantum>;
using LineBlocks = std::array<Block, kLineCount>;

using Lanes = Aligned<float, kLanes>;
using LaneBlock = std::array<Lanes, kQuantum>;

// All voices are mixed on one bus. Panner gives its channels their meaning.
using BusFrame = Aligned<float, kBusChannels>;
using Bus = std::array<BusFrame, kQuantum>;
using LaneGains = std::array<BusFrame, kLanes>;

// Where eight sounds are to be heard from.
struct LaneAims {
  // A zero direction is taken as straight ahead.
  void Set(int lane, const std::array<float, 3>& direction, float its_gain) {
    x[lane] = direction[0];
    y[lane] = direction[1];
    z[lane] = direction[2];
    gain[lane] = its_gain;
  }

  Lanes x{};  // In the default Space, and of any length.
  Lanes y{};
  Lanes z{};
  Lanes gain{};
};

// Has no early exit, so that it is vectorised.
template <std::size_t N>
bool IsZero(const std::array<float, N>& values) {
  int others = 0;
  for (const float value : values) others += value != 0 ? 1 : 0;
  return others == 0;
}

// A second-order filter in powers of d = z - 1, which stays precise in single precision far below
// the sample rate, and passes its input untouched when c1 and c2 are zero:
//   H = 1 + (c1 d + c2) / (d^2 + (1 - keep) d + a2)
// T is float for one filter, or Lanes for eight.
template <typename T>
struct Section {
  T keep{};
  T c1{};
  T a2{};
  T c2{};
};

struct SectionState {
  Lanes s1{};
  Lanes s2{};
};

inline void SetLane(Section<Lanes>& to, int lane, const Section<float>& value) {
  to.keep[lane] = value.keep;
  to.a2[lane] = value.a2;
  to.c1[lane] = value.c1;
  to.c2[lane] = value.c2;
}

}  // namespace earshot::render
