#include "client/renderer/delay_line.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace earshot::render {

namespace {

std::array<float, kUpsamplerTaps> WindowedSinc() {
  std::array<float, kUpsamplerTaps> taps{};
  for (int k = 0; k < kUpsamplerTaps; ++k) {
    const double x = std::numbers::pi * (k - (kUpsamplerTaps - 1) / 2.0);
    const double hann = std::pow(std::cos(x / (kUpsamplerTaps + 1)), 2);
    taps[k] = static_cast<float>(hann * std::sin(x) / x);
  }
  return taps;
}

}  // namespace

DelayLine::DelayLine(int max_delay_frames, std::pmr::memory_resource* memory)
    : ring_(memory, kStartBack + max_delay_frames + kMargin, kLongestRead, 2) {
  static const std::array<float, kUpsamplerTaps> taps = WindowedSinc();
  taps_ = taps.data();
}

void DelayLine::Write(const Block& input) {
  std::copy(recent_.begin() + kQuantum, recent_.end(), recent_.begin());
  std::ranges::copy(input, recent_.end() - kQuantum);
  Upsample(recent_.data(), taps_, ring_.Next(), ring_.Next() + ring_.stride());
  ring_.Commit();
}

void DelayLine::Forget() {
  recent_.fill(0);
  ring_.Forget();
}

}  // namespace earshot::render
