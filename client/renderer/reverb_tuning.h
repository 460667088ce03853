#pragma once

#include <array>
#include <span>

#include "client/renderer/band_filters.h"
#include "client/renderer/block.h"
#include "client/renderer/reverb_network.h"
#include "packet/packet.h"

namespace earshot::render {

// The reverb's fixed decay times, in equal ratios from kMinDecaySeconds to kMaxDecaySeconds.
inline constexpr int kDecayCount = 16;
float DecaySeconds(int index);

// How strongly each band of a source feeds the network of each decay time, as amplitudes.
using BandSends = std::array<BandValues, kDecayCount>;

// Finds the sends that give a tail its energy and decay time in every band.
//
// In a low band the energy of a short burst of noise can be several decibels from its expected
// value, and bands overlap, so the constructor measures the networks' actual responses.
class ReverbTuning {
 public:
  // `channel_gains` mix the diffuser's lines into channels whose energies add up to the level.
  ReverbTuning(const NetworkShape& shape, const BandSplitter& splitter,
               std::span<const std::array<float, kLineCount>> channel_gains);

  // Thread-safe. The values in `late` must be in range, `slow_decay_s` in every band.
  [[nodiscard]] BandSends SendsFor(const LateReverb& late) const;

 private:
  // An octave's energy is this quadratic form in the amplitudes of the band below, the band itself
  // and the band above.
  using Overlap = std::array<std::array<float, 3>, 3>;

  // One exponential decay in each band.
  struct Slope {
    BandValues energy{};
    BandValues decay_s{};
  };

  // The share of a band's energy that comes from the band on one side of it, -1 or 1.
  [[nodiscard]] float LeakedShare(const Slope& slope, int band, int side) const;
  // The decay time of the exponential that starts as loud as the band's own tail should.
  [[nodiscard]] float StartSeconds(const Slope& slope, int band) const;
  [[nodiscard]] BandValues OwnDecays(const Slope& slope) const;
  // Adds the sends for `slope`, each band's times its `gain`.
  void AddSends(const Slope& slope, const BandValues& gain, BandSends& sends) const;

  int band_count_;
  std::array<std::array<Overlap, kBandCount>, kDecayCount> overlaps_{};
};

}  // namespace earshot::render
