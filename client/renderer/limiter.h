#pragma once

#include <array>

#include "client/renderer/block.h"

namespace earshot::render {

// Keeps every sample under a ceiling, with one gain for all channels. It looks ahead, so the gain
// is down before a peak comes.
class Limiter {
 public:
  static constexpr int kLatencyFrames = 64;

  Limiter(float ceiling, int channel_count, int sample_rate_hz);

  void Process(Bus& bus);

 private:
  // A peak holds the gain down for a cycle of the lowest sound, at up to 192 kHz.
  static constexpr int kMaxHoldQuanta = 38;

  void FollowPeaks(const Bus& bus);

  float ceiling_;
  int channel_count_;
  int hold_quanta_;
  float release_;  // The factor by which the gain may rise in a frame.
  std::array<float, kLatencyFrames + 1> window_{};
  std::array<float, kMaxHoldQuanta> peaks_{};  // Of the last quanta.
  int oldest_peak_ = 0;
  std::array<float, kLatencyFrames + kQuantum>
      envelope_{};  // The most gain that each frame allows.
  std::array<BusFrame, kLatencyFrames> waiting_{};
};

}  // namespace earshot::render
