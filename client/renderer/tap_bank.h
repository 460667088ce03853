#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "client/renderer/delay_line.h"
#include "client/renderer/kernels.h"
#include "client/renderer/pace.h"
#include "client/renderer/panner.h"
#include "client/renderer/plan.h"

namespace earshot::render {

// The taps of all voices, packed eight to a batch so that they are read, filtered and panned side
// by side. Only the constructor allocates.
class TapBank {
 public:
  using Handle = int;

  explicit TapBank(int capacity);

  // Fades in over `fade_quanta`, which may be zero. The bank must have room, and `line` must
  // outlive the tap.
  Handle Add(DelayLine& line, const PathPlan& path, int fade_quanta);
  void Glide(Handle handle, const PathPlan& path, int quanta);
  void FadeOut(Handle handle, int quanta);
  [[nodiscard]] bool HasFadedOut(Handle handle) const;
  void Remove(Handle handle);

  // Adds one quantum of every tap to `bus`.
  void Process(const Panner& panner, const Pace& pace, Bus& bus);

 private:
  struct Tap {
    // Returns the delay at the end of the quantum.
    double Advance(float smoothing);
    [[nodiscard]] BusFrame BusGains(const Panner& panner) const;

    DelayLine* line = nullptr;  // Null in a free lane.
    bool is_new = true;

    // A gliding value is its target plus `share` of its offset, as the share falls from 1 to 0.
    float share = 0;
    float share_step = 0;
    double delay_target = 0;
    double delay_offset = 0;
    Direction direction_target{};
    Direction direction_offset{};
    // The equalizer's gain moves by ratios, as the levels of its shelves do.
    float gain_target = 0;
    float gain = 0;
    float gain_ratio = 1;

    double half_smoothed_delay = 0;
    double delay = 0;
    float fade = 0;
    float fade_step = 0;
  };

  struct Batch {
    int used = 0;
    std::array<Tap, kLanes> taps;
    GlidingShelves shelves;

    // For the current quantum.
    TapCursors cursors;
    Lanes share_from{};
    Lanes share_to{};
    LaneGains gains_from{};
    LaneGains gains_to{};
  };

  static void Steer(const Panner& panner, float smoothing, Batch& batch);

  std::vector<Batch> batches_;
  int first_open_ = 0;  // No batch before this has a free lane.
  int end_ = 0;         // No batch from this on has a tap.
};

}  // namespace earshot::render
