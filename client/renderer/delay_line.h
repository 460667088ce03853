#pragma once

#include <algorithm>
#include <array>

#include "client/renderer/block.h"
#include "client/renderer/kernels.h"
#include "client/renderer/ring.h"

namespace earshot::render {

// One voice's past, with the midpoints between its samples. One long filter per voice then lets
// each of its many taps interpolate accurately from only four values.
class DelayLine {
 public:
  // Added to every delay: the upsampler's, and room for a tap to look ahead.
  static constexpr int kLatencyFrames = kUpsamplerTaps / 2 + 2;
  // The most that a delay may change in one quantum.
  static constexpr double kMaxChangeFrames = kQuantum / 4.0;

  DelayLine(int max_delay_frames, std::pmr::memory_resource* memory);

  void Write(const Block& input);
  void Forget();

  // What the next Write needs, and a Read after it.
  void List(int delay_frames, Upcoming& upcoming) const {
    upcoming.Add(ring_.Peek(0), kQuantum);
    upcoming.Add(ring_.Peek(0) + ring_.stride(), kQuantum);
    upcoming.Add(ring_.Peek(kStartBack - kQuantum + delay_frames), kQuantum);
  }

  // Both give the quantum that was written last, delayed by 0 to `max_delay_frames`.
  const float* Read(int delay_frames) { return ring_.Read(kStartBack + delay_frames); }
  // `speed_up` is how much more the delay changes than it did in the quantum before.
  TapCursor Aim(double from_delay_frames, double to_delay_frames, float speed_up) {
    const double back = kStartBack + from_delay_frames;
    const int whole = static_cast<int>(back) + kMargin;
    return {.samples = ring_.Read(whole),
            .stride = ring_.stride(),
            .start = static_cast<float>(2 * (whole - back)),
            .drift = static_cast<float>((from_delay_frames - to_delay_frames) * 2 / kQuantum),
            .bend = std::clamp(speed_up, -1.0f, 1.0f)};
  }

 private:
  // How far back in the rings a quantum starts at zero delay.
  static constexpr int kStartBack = kQuantum + kLatencyFrames - kUpsamplerTaps / 2;
  static constexpr int kMargin = 3;  // For a tap to look back.
  static constexpr int kLongestRead = kQuantum + static_cast<int>(kMaxChangeFrames) + 2 * kMargin;

  const float* taps_;
  std::array<float, kUpsamplerTaps - 1 + kQuantum> recent_{};
  Ring ring_;  // The samples, and the midpoint that follows each.
};

}  // namespace earshot::render
