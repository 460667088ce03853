#pragma once

#include <cmath>
#include <numbers>

#include "client/renderer/block.h"
#include "packet/packet.h"
#include "packet/scene.h"

namespace earshot::render {

inline float Dot(const Direction& a, const Direction& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline Direction Cross(const Direction& a, const Direction& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

// Zero if `v` is not finite, or too short to point anywhere.
inline Direction UnitOrZero(const Direction& v) {
  const float squared = Dot(v, v);
  if (!std::isfinite(squared) || squared < 1e-12f) return {};
  const float scale = 1 / std::sqrt(squared);
  return {v[0] * scale, v[1] * scale, v[2] * scale};
}

// Inside the renderer, directions are in the default Space. Converting them as they come in makes
// every world sound the same, down to the noise of its reverb.
class WorldAxes {
 public:
  explicit WorldAxes(const Space& space)
      : right_(Narrow(space.right)), up_(Narrow(space.up)), forward_(Narrow(space.forward)) {}

  [[nodiscard]] Direction ToDefault(const Direction& v) const {
    return {Dot(v, right_), Dot(v, up_), -Dot(v, forward_)};
  }

 private:
  static Direction Narrow(const Vector& v) {
    return {static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
  }

  Direction right_;
  Direction up_;
  Direction forward_;
};

// One of `count` points spread evenly over the sphere.
inline Direction SpherePoint(int index, int count) {
  const float height = 1 - static_cast<float>(2 * index + 1) / static_cast<float>(count);
  const float radius = std::sqrt(1 - height * height);
  const double angle = 2 * std::numbers::pi * std::numbers::phi * index;
  return {radius * static_cast<float>(std::cos(angle)), height,
          radius * static_cast<float>(std::sin(angle))};
}

// Real spherical harmonics up to third order, in ACN order, each with an RMS of `gain` (N3D).
// `unit` is in head space: x forward, y left and z up, as in SOFA and AmbiX.
inline BusFrame SphericalHarmonics(const Direction& unit, float gain) {
  const auto [x, y, z] = unit;
  const float xx = x * x;
  const float yy = y * y;
  const float zz = z * z;
  const float gx = gain * x;
  const float gy = gain * y;
  const float gz = gain * z;
  return {{gain, 1.7320508f * gy, 1.7320508f * gz, 1.7320508f * gx,
           // Second order.
           3.8729833f * gx * y, 3.8729833f * gy * z, 1.1180340f * gain * (3 * zz - 1),
           3.8729833f * gx * z, 1.9364917f * gain * (xx - yy),
           // Third order.
           2.0916501f * gy * (3 * xx - yy), 10.246951f * gx * y * z, 1.6201852f * gy * (5 * zz - 1),
           1.3228757f * gz * (5 * zz - 3), 1.6201852f * gx * (5 * zz - 1),
           5.1234754f * gz * (xx - yy), 2.0916501f * gx * (xx - 3 * yy)}};
}

}  // namespace earshot::render
