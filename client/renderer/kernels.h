#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "client/renderer/band_filters.h"
#include "client/renderer/block.h"

// The renderer's inner loops, each over one quantum. They are compiled for several instruction
// sets and chosen at run time. None allocates once ChooseKernels has been called.
namespace earshot::render {

void ChooseKernels();

// Doubles the rate. Reads kQuantum + taps.size() - 1 samples and writes 2 * kQuantum: the input
// from sample taps.size() / 2 - 1 on, each followed by the midpoint that the symmetric `taps` give.
void Upsample(const float* input, std::span<const float> taps, float* output);

// Where eight taps read. Frame t lies at (start + t * step) / 2^kFractionBits samples after
// samples[1], and uses two samples on either side.
struct TapCursors {
  static constexpr int kFractionBits = 22;

  std::array<const float*, kLanes> samples{};
  Aligned<std::int32_t, kLanes> start{};
  Aligned<std::int32_t, kLanes> step{};
};
// Also fetches 2 * kQuantum samples of each of the `upcoming` taps into the cache.
void ReadTaps(const TapCursors& cursors, const TapCursors& upcoming, LaneBlock& output);

// Eight equalizers whose coefficients move in straight lines.
struct GlidingShelves {
  std::array<Section<Lanes>, kShelfCount> target{};
  std::array<Section<Lanes>, kShelfCount> offset{};  // From the target back to the glide's start.
  std::array<SectionState, kShelfCount> state{};
};
// The share of `offset` that applies goes from `from` to `to` over the quantum.
void Equalize(GlidingShelves& shelves, const Lanes& from, const Lanes& to, LaneBlock& signal);

using SplitterState = std::array<SectionState, kBandPassSections>;
using BandBlocks = std::array<Block, kBandCount>;
void SplitBands(const BandSplitter& splitter, SplitterState& state, const Block& input,
                BandBlocks& bands);

// Adds each lane to at least the first `channels` of the bus, with gains that move linearly.
void MixToBus(const LaneBlock& signal, const LaneGains& from, const LaneGains& to, int channels,
              Bus& bus);

// Adds kQuantum samples to `output`, with a gain that moves linearly.
void AddScaled(const float* input, float from, float to, Block& output);

// A gain that moves linearly over the quantum, and the block that it applies to.
struct RampedBlock {
  Block* block = nullptr;
  float from = 0;
  float to = 0;
};
// Adds the sum of the inputs to each of the outputs.
void SumAndSpread(std::span<const RampedBlock> inputs, std::span<const RampedBlock> outputs);

// output = H (gain * line) + input_gain * input, where H is the Hadamard matrix of ones and minus
// ones.
struct LineMix {
  std::array<const float*, kLineCount> lines{};
  std::array<float, kLineCount> gains{};
  std::array<float, kLineCount> input_gains{};
  std::array<float*, kLineCount> outputs{};
};
void MixLines(const LineMix& mix, const Block& input);

// Frame t of each ear is the sum of its filter's products with the frames from history[t] on.
void FilterBus(const BusFrame* history, std::span<const BusFrame> left,
               std::span<const BusFrame> right, Bus& ears);

}  // namespace earshot::render
