#pragma once

#include <array>
#include <vector>

#include "client/renderer/band_filters.h"
#include "client/renderer/block.h"
#include "client/renderer/panner.h"
#include "client/renderer/reverb_network.h"
#include "client/renderer/reverb_tuning.h"
#include "packet/packet.h"

namespace earshot::render {

// The part of a tail that comes from all round, and its lean along each world axis.
inline constexpr int kComponentCount = 4;

// How one source feeds the reverb, as amplitudes.
struct SendGains {
  BandSends bands{};
  std::array<float, kComponentCount> components{};
};

// The late reverb of all voices: a bank of networks with fixed decay times. Each band of each
// source feeds the two whose times lie on either side of its own. Networks without sound sleep.
class Reverb {
 public:
  Reverb(int sample_rate_hz, const Panner& panner);
  Reverb(const Reverb&) = delete;
  Reverb& operator=(const Reverb&) = delete;

  // Any thread. The values in `late` must be in range.
  [[nodiscard]] SendGains GainsFor(const LateReverb& late) const;

  [[nodiscard]] const BandSplitter& splitter() const { return splitter_; }

  // The block to add to in this quantum.
  Block& Input(int decay, int component);

  // Adds the tails to `bus`, and clears the inputs.
  void Process(const Panner& panner, Bus& bus);

 private:
  struct Tail {
    ReverbNetwork network;
    int ring_quanta = 0;  // Until its output is negligible.
    int awake_quanta = 0;
    Block input{};
  };
  struct Component {
    std::vector<Tail> tails;
    Diffuser diffuser;
  };

  [[nodiscard]] BusFrame PanLine(const Panner& panner, int line) const;
  [[nodiscard]] ReverbTuning Tune(const Panner& panner) const;

  NetworkShape shape_;
  BandSplitter splitter_;
  std::array<Direction, kLineCount> directions_;  // Where each line is heard from.
  ReverbTuning tuning_;
  std::vector<Component> components_;
  std::array<LaneGains, kLineCount / kLanes> bus_gains_{};
};

}  // namespace earshot::render
