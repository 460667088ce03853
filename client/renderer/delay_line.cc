#include "client/renderer/delay_line.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace earshot::render {
namespace {

// How far back in the ring a quantum starts at zero delay.
constexpr int kStartBack =
    2 * (kQuantum + DelayLine::kLatencyFrames - DelayLine::kUpsamplerTaps / 2);
constexpr int kLongestRead = 2 * (kQuantum + static_cast<int>(DelayLine::kMaxChangeFrames)) + 4;

}  // namespace

DelayLine::DelayLine(int max_delay_frames)
    : ring_(kStartBack + 2 * max_delay_frames + 2, 2 * kQuantum, kLongestRead) {
  for (int k = 0; k < kUpsamplerTaps; ++k) {
    const double x = std::numbers::pi * (k - (kUpsamplerTaps - 1) / 2.0);
    const double hann = std::pow(std::cos(x / (kUpsamplerTaps + 1)), 2);
    taps_[k] = static_cast<float>(hann * std::sin(x) / x);
  }
}

void DelayLine::Write(const Block& input) {
  std::copy(recent_.begin() + kQuantum, recent_.end(), recent_.begin());
  std::ranges::copy(input, recent_.end() - kQuantum);
  Upsample(recent_.data(), taps_, ring_.Next());
  ring_.Commit();
}

void DelayLine::Forget() {
  recent_.fill(0);
  ring_.Forget();
}

void DelayLine::Aim(double from_delay_frames, double to_delay_frames, int lane,
                    TapCursors& cursors) {
  constexpr double kOne = 1 << TapCursors::kFractionBits;
  const double back = kStartBack + 2 * from_delay_frames;
  const int whole = static_cast<int>(back) + 1;
  const double speed = 1 - (to_delay_frames - from_delay_frames) / kQuantum;
  cursors.samples[lane] = ring_.Read(whole + 1);
  cursors.start[lane] = static_cast<std::int32_t>((whole - back) * kOne);
  cursors.step[lane] = static_cast<std::int32_t>(2 * speed * kOne);
}

void DelayLine::Read(int delay_frames, Block& output) {
  const float* samples = ring_.Read(kStartBack + 2 * delay_frames);
  for (std::size_t t = 0; t < kQuantum; ++t) output[t] = samples[2 * t];
}

}  // namespace earshot::render
