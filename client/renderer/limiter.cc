#include "client/renderer/limiter.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/renderer/kernels.h"

namespace earshot::render {
namespace {

constexpr float kHoldSeconds = 0.025f;
constexpr float kReleaseDbPerSecond = 40;

}  // namespace

Limiter::Limiter(float ceiling, int channel_count, int sample_rate_hz)
    : ceiling_(ceiling),
      channel_count_(channel_count),
      hold_quanta_(static_cast<int>(std::ceil(kHoldSeconds * sample_rate_hz / kQuantum))),
      release_(std::pow(10.0f, kReleaseDbPerSecond / 20 / sample_rate_hz)) {
  constexpr double kSpan = kLatencyFrames + 2;
  for (int i = 0; i <= kLatencyFrames; ++i) {
    window_[i] = static_cast<float>((1 - std::cos(2 * std::numbers::pi * (i + 1) / kSpan)) / kSpan);
  }
  envelope_.fill(1);
}

void Limiter::FollowPeaks(const Bus& bus) {
  std::copy(envelope_.begin() + kQuantum, envelope_.end(), envelope_.begin());
  const float held = std::ranges::max(peaks_);
  float peak = 0;
  for (int t = 0; t < kQuantum; ++t) {
    for (int c = 0; c < channel_count_; ++c) peak = std::max(peak, std::abs(bus[t][c]));
    const float loudest = std::max(peak, held);
    envelope_[kLatencyFrames + t] = std::min(envelope_[kLatencyFrames + t - 1] * release_,
                                             loudest > ceiling_ ? ceiling_ / loudest : 1);
  }
  peaks_[oldest_peak_] = peak;
  oldest_peak_ = (oldest_peak_ + 1) % hold_quanta_;
}

void Limiter::Process(Bus& bus) {
  FollowPeaks(bus);
  std::swap_ranges(waiting_.begin(), waiting_.end(), bus.end() - kLatencyFrames);
  std::rotate(bus.begin(), bus.end() - kLatencyFrames, bus.end());
  if (std::ranges::min(envelope_) == 1) return;

  // Every value under the window is low enough for the frame that is leaving, so their mean is too.
  Block gains{};
  for (int i = 0; i <= kLatencyFrames; ++i) AddScaled(&envelope_[i], window_[i], window_[i], gains);
  for (int t = 0; t < kQuantum; ++t) {
    for (int c = 0; c < channel_count_; ++c) {
      bus[t][c] = std::clamp(bus[t][c] * gains[t], -ceiling_, ceiling_);  // For rounding.
    }
  }
}

}  // namespace earshot::render
