#pragma once

#include <array>
#include <optional>

#include "client/renderer/block.h"
#include "packet/packet.h"

namespace earshot::render {

inline constexpr int kShelfCount = kBandCount - 1;
inline constexpr int kLightShelfCount = 4;
inline constexpr int kBandPassSections = 5;

// How many bands, from the lowest, the sample rate has room for.
int UsableBands(int sample_rate_hz);

// A minimum-phase filter: one shelf between each two bands, then a gain.
struct Equalizer {
  std::array<Section<float>, kShelfCount> shelves{};
  float gain = 1;
  // A light one has kLightShelfCount shelves, all but the last of first order: a third of the work.
  bool is_light = false;
  BandValues excess{};  // A light one's energy, less that which was asked for.
};

class EqualizerDesigner {
 public:
  explicit EqualizerDesigner(int sample_rate_hz);

  // Meets `energy` at the band centres. It must be finite, and positive in some band. Bands more
  // than 80 dB under the strongest are raised to that.
  [[nodiscard]] Equalizer Design(const BandValues& energy) const;

 private:
  using Shelves = std::array<float, kShelfCount>;

  [[nodiscard]] BandValues EnergyAtCentres(const Shelves& spreads) const;

  int band_count_;
  // Squares of frequencies, warped for the bilinear transform.
  BandValues centres_{};
  Shelves midpoints_{};
};

// Fits the shapes that most reflections have: gentle, but for the top, which the air takes.
class LightEqualizerDesigner {
 public:
  explicit LightEqualizerDesigner(int sample_rate_hz);

  // Nothing if the energy at some band's centre would be out by more than the factor `tolerance`.
  // The top band is raised to 17 dB under the one before.
  [[nodiscard]] std::optional<Equalizer> Design(const BandValues& energy, float tolerance) const;

 private:
  BandValues usable_{};     // 1 in the bands that the sample rate has room for.
  BandValues centres_{};    // Squares of warped frequencies.
  BandValues midpoints_{};  // Warped frequencies.
  // For each band, how the logarithms of the shelves' spreads, and then that of the gain, should
  // change for an error in the logarithm of its energy.
  std::array<BandValues, kBandCount> corrections_{};
};

// Butterworth band-passes, one band to a lane, that add up to a nearly flat magnitude. The outer
// ones extend to the ends of the spectrum. Every section's numerator is d^2 + 2 d.
struct BandSplitter {
  std::array<Section<Lanes>, kBandPassSections> sections{};
  Lanes gain{};
};

BandSplitter DesignBandSplitter(int sample_rate_hz);

}  // namespace earshot::render
