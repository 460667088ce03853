#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace earshot::render {

// Moves to its target in a straight line, one step to a quantum.
template <typename T, std::size_t N = 1>
class Glide {
 public:
  using Value = std::array<T, N>;

  // Zero quanta is at once.
  void Aim(const Value& target, int quanta) {
    for (std::size_t i = 0; i < N; ++i) offset_[i] = target_[i] + share_ * offset_[i] - target[i];
    target_ = target;
    share_ = quanta == 0 ? 0 : 1;
    step_ = 1.0f / std::max(quanta, 1);
  }

  Value Next() {
    share_ = share_ > step_ ? share_ - step_ : 0;
    Value value;
    for (std::size_t i = 0; i < N; ++i) value[i] = target_[i] + share_ * offset_[i];
    return value;
  }

  [[nodiscard]] const Value& target() const { return target_; }

 private:
  Value target_{};
  Value offset_{};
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
