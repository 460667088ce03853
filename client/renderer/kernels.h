#pragma once

#include <array>
#include <span>

#include "client/renderer/band_filters.h"
#include "client/renderer/block.h"
#include "client/renderer/prefetch.h"

// The renderer's inner loops, each over one quantum. They are compiled for several instruction
// sets and chosen at run time. None allocates once ChooseKernels has been called. Some
// fetch `upcoming` into the cache as they go.
namespace earshot::render {

void ChooseKernels();

// Reads kQuantum + kUpsamplerTaps - 1 samples. Writes the input from sample kUpsamplerTaps / 2 - 1
// on, and the midpoint after each of those that `taps` give.
inline constexpr int kUpsamplerTaps = 48;
void Upsample(const float* input, const float* taps, float* samples, float* midpoints);

// Where a tap reads. Samples and midpoints alternate, and frame t lies start + (2 + drift) t of
// those steps after the first sample. The drift is at most a half. A full tap lies a further
// bend u (1 - u) on, at the share u of the quantum, so that its pitch does not move in steps. The
// bend is at most 1.
struct TapCursor {
  static constexpr std::array<float, kQuantum + 8> kSilence{};

  const float* samples = kSilence.data();
  int stride = 0;  // From the samples to the midpoints.
  float start = 2;
  float drift = 0;
  float bend = 0;
};
struct TapCursors {
  TapCursors() {
    for (int lane = 0; lane < kLanes; ++lane) Set(lane, {});
  }

  void Set(int lane, const TapCursor& cursor) {
    samples[lane] = cursor.samples;
    stride[lane] = cursor.stride;
    start[lane] = cursor.start;
    drift[lane] = cursor.drift;
    bend[lane] = cursor.bend;
  }

  std::array<const float*, kLanes> samples;
  Aligned<int, kLanes> stride;
  Lanes start;
  Lanes drift;
  Lanes bend;
};
void ReadTaps(const TapCursors& cursors, LaneBlock& output);
// With a parabola through three values in place of a cubic through four.
void ReadTapsLightly(const TapCursors& cursors, LaneBlock& output);

// Puts kLanes blocks side by side.
void ToLanes(const Block* blocks, LaneBlock& output);

// Eight equalizers whose coefficients move in straight lines.
struct alignas(64) GlidingShelves {
  Lanes share{};  // How much of the offset applies. Each quantum takes a step off it.
  Lanes share_step{};
  std::array<Section<Lanes>, kShelfCount> target{};
  std::array<Section<Lanes>, kShelfCount> offset{};  // From the target back to the glide's start.
  std::array<SectionState, kShelfCount> state{};
};
void Equalize(GlidingShelves& shelves, const Upcoming& upcoming, LaneBlock& signal);
void EqualizeLightly(GlidingShelves& shelves, const Upcoming& upcoming, LaneBlock& signal);

// Each section works a frame behind the one before, so that none waits for another.
struct SplitterState {
  std::array<SectionState, kBandPassSections> sections{};
  std::array<Lanes, kBandPassSections - 1> between{};
};
using BandBlocks = std::array<Block, kBandCount>;
void SplitBands(const BandSplitter& splitter, SplitterState& state, const float* input,
                const Upcoming& upcoming, BandBlocks& bands);

// Third-order ambisonic gains for a head with this forward, left and up.
void EncodeHarmonics(const std::array<Direction, 3>& head, const LaneAims& aims, LaneGains& gains);

// Replaces the first kLanes of each lane's gains by the sum of `rows`, weighted by all its gains.
void Project(const std::array<Lanes, kBusChannels>& rows, LaneGains& gains);

// Adds each lane to at least the first `channels` of the bus, with gains that move linearly,
// or in steps too small to hear. Leaves those channels of `from` as in `to`.
void MixToBus(const LaneBlock& signal, LaneGains& from, const LaneGains& to, int channels,
              Bus& bus);

// Adds kQuantum samples to `output`, with a gain that moves linearly.
void AddScaled(const float* input, float from, float to, Block& output);

// A gain that moves linearly over the quantum, and the block that it applies to.
struct RampedBlock {
  Block* block;
  float from;
  float to;
};
// Adds the sum of the inputs to each of the outputs.
void SumAndSpread(std::span<const RampedBlock> inputs, std::span<const RampedBlock> outputs);

// output = H (gain * line), where H is the Hadamard matrix of ones and minus ones.
struct LineMix {
  std::array<const float*, kLineCount> lines{};
  std::array<float, kLineCount> gains{};
  std::array<float*, kLineCount> outputs{};
};
void MixLines(const LineMix& mix);

// line = H (feedback gain * line) + input gain * input, and then output += output gain * line.
struct NetworkGains {
  std::array<float, kLineCount> feedback{};
  std::array<float, kLineCount> input{};
  std::array<float, kLineCount> output{};
};
void RunNetwork(const std::array<float*, kLineCount>& lines, const Upcoming& upcoming,
                const NetworkGains& gains, const Block& input, LineBlocks& output);

// Frame t of each ear is the sum of its filter's products with the frames from history[t] on.
void FilterBus(const BusFrame* history, std::span<const BusFrame> left,
               std::span<const BusFrame> right, Bus& ears);

}  // namespace earshot::render
