#pragma once

#include <array>
#include <vector>

#include "client/renderer/block.h"
#include "client/renderer/hrtf.h"

namespace earshot::render {

// Turns the ambisonic bus into two ear signals, so the HRTF is paid for once and not per path.
// At each frequency the ears' energies, averaged over directions, add up to 1.
class BinauralDecoder {
 public:
  BinauralDecoder(const Hrtf& hrtf, int sample_rate_hz);

  // Leaves the left and right ear in the first two channels.
  void Decode(Bus& bus);

  // To the centre of the head: sound from the side reaches one ear a little sooner.
  [[nodiscard]] int latency_frames() const { return latency_frames_; }

  // The eight orthonormal mixes of the bus's channels to which the ears respond most. A sound that
  // keeps only its part in these is half the work to pan.
  [[nodiscard]] const LaneGains& main_mixes() const { return main_mixes_; }

 private:
  int latency_frames_;
  std::array<std::vector<BusFrame>, 2> filters_;  // Reversed in time.
  std::vector<BusFrame> history_;
  LaneGains main_mixes_{};
};

}  // namespace earshot::render
