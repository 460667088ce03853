#pragma once

#include <algorithm>

namespace earshot::render {

// Moves to its target in a straight line, one step to a quantum.
template <typename T>
class Glide {
 public:
  // Zero quanta is at once.
  void Aim(T target, int quanta) {
    offset_ = quanta == 0 ? 0 : value() - target;
    target_ = target;
    share_ = 1;
    step_ = 1.0f / std::max(quanta, 1);
  }

  T Next() {
    share_ = std::max(share_ - step_, 0.0f);
    return value();
  }

  [[nodiscard]] T value() const { return target_ + share_ * offset_; }
  [[nodiscard]] T target() const { return target_; }

 private:
  T target_ = 0;
  T offset_ = 0;
  float share_ = 0;
  float step_ = 0;
};

// Two one-pole filters in series, which leave a step or a glide with no corners.
template <typename T>
class Smoother {
 public:
  // A `smoothing` of 1 is at once.
  T Next(T target, float smoothing) {
    half_ = target + (1 - smoothing) * (half_ - target);
    value_ = half_ + (1 - smoothing) * (value_ - half_);
    return value_;
  }

 private:
  T half_ = 0;
  T value_ = 0;
};

}  // namespace earshot::render
