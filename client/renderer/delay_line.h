#pragma once

#include <array>
#include <span>

#include "client/renderer/block.h"
#include "client/renderer/kernels.h"
#include "client/renderer/ring.h"

namespace earshot::render {

// One voice's past, kept at twice the sample rate. One long filter per voice then lets each of its
// many taps interpolate accurately from only four samples.
class DelayLine {
 public:
  static constexpr int kUpsamplerTaps = 48;
  // Added to every delay: the upsampler's, and room for a tap to look ahead.
  static constexpr int kLatencyFrames = kUpsamplerTaps / 2 + 2;
  // The most that a delay may change in one quantum.
  static constexpr double kMaxChangeFrames = kQuantum / 2.0;

  explicit DelayLine(int max_delay_frames);

  void Write(const Block& input);
  void Forget();

  // Both read the quantum that was written last, delayed by 0 to `max_delay_frames`.
  void Aim(double from_delay_frames, double to_delay_frames, int lane, TapCursors& cursors);
  void Read(int delay_frames, Block& output);

 private:
  std::array<float, kUpsamplerTaps> taps_{};
  std::array<float, kUpsamplerTaps - 1 + kQuantum> recent_{};
  Ring ring_;
};

}  // namespace earshot::render
