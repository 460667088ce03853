#include "client/renderer/delay_line.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace earshot::render {

DelayLine::DelayLine(int max_delay_frames)
    : samples_(kStartBack + max_delay_frames + kMargin, kQuantum, kLongestRead),
      midpoints_(samples_) {
  for (int k = 0; k < kUpsamplerTaps; ++k) {
    const double x = std::numbers::pi * (k - (kUpsamplerTaps - 1) / 2.0);
    const double hann = std::pow(std::cos(x / (kUpsamplerTaps + 1)), 2);
    taps_[k] = static_cast<float>(hann * std::sin(x) / x);
  }
}

void DelayLine::Write(const Block& input) {
  std::copy(recent_.begin() + kQuantum, recent_.end(), recent_.begin());
  std::ranges::copy(input, recent_.end() - kQuantum);
  Upsample(recent_.data(), taps_, samples_.Next(), midpoints_.Next());
  samples_.Commit();
  midpoints_.Commit();
}

void DelayLine::Forget() {
  recent_.fill(0);
  samples_.Forget();
  midpoints_.Forget();
}

}  // namespace earshot::render
