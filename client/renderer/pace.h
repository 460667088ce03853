#pragma once

#include <algorithm>
#include <cmath>

#include "client/renderer/block.h"

namespace earshot::render {

// Learns how often packets come, and from that how quickly to follow each one.
class Pace {
 public:
  explicit Pace(int sample_rate_hz)
      : quanta_per_s_(static_cast<float>(sample_rate_hz) / kQuantum),
        smoothing_(1 - std::exp(-1 / (kSmoothingSeconds * quanta_per_s_))) {}

  // Once per quantum.
  void Tick(bool new_packet) {
    waited_s_ = std::min(waited_s_ + 1 / quanta_per_s_, kPauseSeconds);
    if (!new_packet) return;
    covered_s_ = std::clamp(waited_s_, interval_s_, 2 * interval_s_);
    if (waited_s_ < kPauseSeconds) {
      interval_s_ = std::max(std::lerp(interval_s_, waited_s_, 0.125f), kShortestIntervalSeconds);
    }
    waited_s_ = 0;
  }

  // A little longer than the interval, so that a late packet does not bring motion to a stop.
  [[nodiscard]] int glide_quanta() const { return Quanta(1.25f * interval_s_); }
  [[nodiscard]] int fade_quanta() const { return Quanta(kFadeSeconds); }

  // A delay that the newest packet changes by more than this has jumped, not moved.
  [[nodiscard]] double jump_frames() const {
    return kFastestMach * covered_s_ * quanta_per_s_ * kQuantum;
  }

  // Per quantum, for the one-pole filters that round the corners of a delay's glide.
  [[nodiscard]] float smoothing() const { return smoothing_; }

  [[nodiscard]] int Quanta(float seconds) const {
    return static_cast<int>(std::ceil(seconds * quanta_per_s_));
  }

 private:
  static constexpr float kFadeSeconds = 0.05f;
  static constexpr float kSmoothingSeconds = 0.025f;
  static constexpr float kShortestIntervalSeconds = 0.02f;
  static constexpr float kPauseSeconds = 0.4f;  // A longer gap says nothing about the rate.
  static constexpr float kFastestMach = 0.15f;

  float quanta_per_s_;
  float smoothing_;
  float interval_s_ = 0.1f;
  float covered_s_ = 0.1f;  // The time over which the newest packet's changes came about.
  float waited_s_ = kPauseSeconds;
};

}  // namespace earshot::render
