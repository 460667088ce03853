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

// Reads kQuantum + taps.size() - 1 samples. Writes the input from sample taps.size() / 2 - 1 on,
// and the midpoint after each of those that the symmetric `taps` give.
void Upsample(const float* input, std::span<const float> taps, float* samples, float* midpoints);

// Where a tap reads. Samples and midpoints alternate, and frame t lies start + (2 + drift) t of
// those steps after the first sample. The drift is at most a half.
struct TapCursor {
  static constexpr std::array<float, kQuantum + 8> kSilence{};

  std::array<const float*, 2> phases = {kSilence.data(), kSilence.data()};  // Samples, midpoints.
  float start = 2;
  float drift = 0;
};
using TapCursors = std::array<TapCursor, kLanes>;
// Also fetches the samples of the `upcoming` taps into the cache.
void ReadTaps(const TapCursors& cursors, const TapCursors& upcoming, LaneBlock& output);

// Puts kLanes blocks side by side.
void ToLanes(const Block* blocks, LaneBlock& output);

// Eight equalizers whose coefficients move in straight lines.
struct GlidingShelves {
  Lanes share{};  // How much of the offset applies. Each quantum takes a step off it.
  Lanes share_step{};
  std::array<Section<Lanes>, kShelfCount> target{};
  std::array<Section<Lanes>, kShelfCount> offset{};  // From the target back to the glide's start.
  std::array<SectionState, kShelfCount> state{};
};
void Equalize(GlidingShelves& shelves, LaneBlock& signal);
void EqualizeLightly(GlidingShelves& shelves, LaneBlock& signal);

using SplitterState = std::array<SectionState, kBandPassSections>;
using BandBlocks = std::array<Block, kBandCount>;
void SplitBands(const BandSplitter& splitter, SplitterState& state, const float* input,
                BandBlocks& bands);

// Third-order ambisonic gains for a head with this forward, left and up.
void EncodeHarmonics(const std::array<Direction, 3>& head, const LaneAims& aims, LaneGains& gains);

// Adds each lane to at least the first `channels` of the bus, with gains that move linearly.
void MixToBus(const LaneBlock& signal, const LaneGains& from, const LaneGains& to, int channels,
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
