#pragma once

#include <array>
#include <memory_resource>
#include <vector>

#include "client/renderer/band_filters.h"
#include "client/renderer/block.h"
#include "client/renderer/panner.h"
#include "client/renderer/reverb_network.h"
#include "client/renderer/reverb_tuning.h"
#include "packet/packet.h"

namespace earshot::render {

// A wide tail is a part that comes from all round, and its lean along each world axis.
inline constexpr int kWideComponents = 4;
// A narrow one goes to a beam, which points where its tails come from, such as at a doorway.
inline constexpr int kBeamCount = 6;
inline constexpr int kComponentCount = kWideComponents + kBeamCount;
using ComponentGains = std::array<float, kComponentCount>;

// How one tail is given its direction.
struct Route {
  static constexpr int kNoBeam = -1;

  ComponentGains gains{};  // Amplitudes.
  int beam = kNoBeam;
  Direction direction{};
};

// The late reverb of all voices: a bank of networks with fixed decay times. Each band of each
// source feeds the three whose times lie around its own. Networks without sound sleep.
class Reverb {
 public:
  Reverb(int sample_rate_hz, const Panner& panner, std::pmr::memory_resource* memory);
  Reverb(const Reverb&) = delete;
  Reverb& operator=(const Reverb&) = delete;

  // Any thread. The values in `late` must be in range.
  [[nodiscard]] BandSends SendsFor(const LateReverb& late) const { return tuning_.SendsFor(late); }

  [[nodiscard]] const BandSplitter& splitter() const { return splitter_; }

  // For a tail with this mean direction and energy, which has been feeding `beam`.
  Route RouteFor(const Direction& direction, float weight, int beam);
  // Whether louder tails have drawn the route's beam away.
  [[nodiscard]] bool HasStrayed(const Route& route) const;

  // In each quantum, draws the route's beam towards its direction.
  void Pull(const Route& route, float weight);

  // The block to add to in this quantum.
  Block& Input(int decay, int component) {
    Tail& tail = components_[component].tails[decay];
    tail.awake_quanta = tail.ring_quanta;
    return tail.input;
  }

  // Adds the tails to `bus`, and clears the inputs.
  void Process(const Panner& panner, Bus& bus);

 private:
  using LineGains = std::array<LaneGains, kLineCount / kLanes>;

  struct Tail {
    ReverbNetwork network;
    int ring_quanta = 0;  // Until its output is negligible.
    int awake_quanta = 0;
    Block input{};
  };
  struct Component {
    std::pmr::vector<Tail> tails;
    Diffuser diffuser;
  };
  struct Beam {
    Direction direction{};  // A mean, as in LateReverb.
    Direction pull{};
    float weight = 0;
    float held_weight = 0;  // The last that was not zero.
    bool is_busy = false;   // Being fed, or ringing too loudly to be turned elsewhere.
    bool is_new = false;
    LineGains gains{};
  };

  // Line i is heard from its own direction, drawn together to have the mean `direction`.
  [[nodiscard]] LineGains PanLines(const Panner& panner, const Direction& direction) const;
  [[nodiscard]] ReverbTuning Tune(const Panner& panner) const;
  // Returns false, and leaves `lines` alone, if the component is asleep.
  static bool Run(Component& component, LineBlocks& lines);
  static void Mix(const LineBlocks& lines, const LineGains& to, const Panner& panner,
                  LineGains& gains, Bus& bus);
  void ProcessBeam(int index, const Panner& panner, Bus& bus);

  NetworkShape shape_;
  BandSplitter splitter_;
  std::array<Direction, kLineCount> directions_;  // Where each line is heard from.
  ReverbTuning tuning_;
  float turn_smoothing_;
  std::vector<Component> components_;
  LineGains wide_gains_;
  std::array<Beam, kBeamCount> beams_{};
};

}  // namespace earshot::render
