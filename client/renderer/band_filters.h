#pragma once

#include <array>

#include "client/renderer/block.h"
#include "packet/packet.h"

namespace earshot::render {

inline constexpr int kShelfCount = kBandCount - 1;
inline constexpr int kBandPassSections = 5;

// How many bands, from the lowest, the sample rate has room for.
int UsableBands(int sample_rate_hz);

// A minimum-phase filter: one shelf between each two bands, then a gain.
struct Equalizer {
  std::array<Section<float>, kShelfCount> shelves{};
  float gain = 1;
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

// Butterworth band-passes, one band to a lane, that add up to a nearly flat magnitude. The outer
// ones extend to the ends of the spectrum.
struct BandSplitter {
  std::array<Section<Lanes>, kBandPassSections> sections{};
  Lanes gain{};
};

BandSplitter DesignBandSplitter(int sample_rate_hz);

}  // namespace earshot::render
