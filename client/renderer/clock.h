#pragma once

#include <cmath>

#include "client/renderer/block.h"

namespace earshot::render {

// The audio thread's time, which moves a quantum at a time.
class Clock {
 public:
  explicit Clock(int sample_rate_hz)
      : sample_rate_hz_(sample_rate_hz),
        quantum_s_(static_cast<float>(kQuantum) / sample_rate_hz),
        fade_quanta_(Quanta(kFadeSeconds)),
        fade_step_(1.0f / fade_quanta_),
        delay_smoothing_(1 - std::exp(-quantum_s_ / kDelaySmoothingSeconds)),
        gain_smoothing_(1 - std::exp(-quantum_s_ / kGainSmoothingSeconds)) {}

  void Tick() { now_s_ += quantum_s_; }

  [[nodiscard]] double now_s() const { return now_s_; }
  [[nodiscard]] int sample_rate_hz() const { return sample_rate_hz_; }
  [[nodiscard]] int fade_quanta() const { return fade_quanta_; }
  [[nodiscard]] float fade_step() const { return fade_step_; }
  [[nodiscard]] int Quanta(float seconds) const {
    return static_cast<int>(std::ceil(seconds / quantum_s_));
  }

  // Per quantum, for the one-pole filters that round the corners of a glide.
  [[nodiscard]] float delay_smoothing() const { return delay_smoothing_; }
  [[nodiscard]] float gain_smoothing() const { return gain_smoothing_; }

 private:
  static constexpr float kFadeSeconds = 0.05f;
  static constexpr float kDelaySmoothingSeconds = 0.025f;
  static constexpr float kGainSmoothingSeconds = 0.008f;

  int sample_rate_hz_;
  float quantum_s_;
  int fade_quanta_;
  float fade_step_;
  float delay_smoothing_;
  float gain_smoothing_;
  double now_s_ = 0;
};

}  // namespace earshot::render
