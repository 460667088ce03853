#pragma once

#include <cmath>
#include <numbers>
#include <optional>

#include "client/renderer/block.h"
#include "packet/packet.h"
#include "packet/scene.h"

namespace earshot::render {

inline float Dot(const Direction& a, const Direction& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline float Length(const Direction& v) { return std::sqrt(Dot(v, v)); }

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
  explicit WorldAxes(const Space& space) : space_(space) {}

  template <typename T>
  [[nodiscard]] std::array<T, 3> ToDefault(const std::array<T, 3>& v) const {
    const auto along = [&](const Vector& axis) {
      return static_cast<T>(v[0] * axis[0] + v[1] * axis[1] + v[2] * axis[2]);
    };
    return {along(space_.right), along(space_.up), -along(space_.forward)};
  }

  // In metres. Nothing if it is not finite, or so far out that distances would overflow.
  [[nodiscard]] std::optional<Position> Place(const Position& position) const {
    Position placed = ToDefault(position);
    for (double& coordinate : placed) {
      coordinate *= space_.metres_per_unit;
      if (!(std::abs(coordinate) < 1e15)) return std::nullopt;
    }
    return placed;
  }

  [[nodiscard]] float metres_per_unit() const { return static_cast<float>(space_.metres_per_unit); }

 private:
  Space space_;
};

// One lane's direction along the head's forward, left and up, of unit length. It has no branches,
// so that a loop over the lanes is vectorised.
inline Direction InHeadSpace(const std::array<Direction, 3>& head, const LaneAims& aims, int lane) {
  const Direction world = {aims.x[lane], aims.y[lane], aims.z[lane]};
  const float ahead = Dot(world, world) < 1e-12f ? 1 : 0;
  const Direction local = {Dot(world, head[0]) + ahead, Dot(world, head[1]), Dot(world, head[2])};
  const float scale = 1 / Length(local);
  return {local[0] * scale, local[1] * scale, local[2] * scale};
}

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
