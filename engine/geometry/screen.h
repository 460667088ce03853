#pragma once

#include <cstdint>

#include "engine/math/bands.h"
#include "engine/math/box.h"
#include "engine/physics/ray.h"

// A screen is the shadows that all the triangles in a small box cast from one point in it, the
// light. It tells exactly which other points in the box see the light, several times faster than a
// ray does. Only the CPU has screens.
namespace earshot {

// Eight points, one to a lane.
struct Points {
  void Set(int lane, Vec3 p) { x.Set(lane, p.x), y.Set(lane, p.y), z.Set(lane, p.z); }

  Bands x, y, z;
};

inline Points operator+(const Points& a, const Points& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
inline Points operator-(const Points& a, const Points& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
inline Points operator*(const Points& a, const Bands& k) { return {a.x * k, a.y * k, a.z * k}; }
inline Bands Dot(const Points& a, const Points& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Bands Dot(const Points& a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Points Cross(const Points& a, const Points& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// The shadows of eight triangles.
struct ScreenBlock {
  static constexpr std::uint32_t kLanes = 8;

  ScreenBlock() = default;
  // The corners are from the light. A lane in which they are all zero casts no shadow.
  explicit ScreenBlock(const Points (&corners)[3]) {
    const Points normal = Cross(corners[1] - corners[0], corners[2] - corners[0]);
    const Bands height = Dot(corners[0], normal);
    const Bands sign = WhereLess(height, Splat(0), Splat(-1), Splat(1));
    plane = normal * (sign / AtLeast(Abs(height), 1e-20f));
    for (int i = 0; i < 3; ++i) {
      // Swapping the ends negates this exactly, so triangles that share an edge leave no crack.
      const Points &p = corners[i], &q = corners[(i + 1) % 3];
      const Points side = Cross(p + q, q - p);
      sides[i] = side * (sign / AtLeast(Abs(side.x) + Abs(side.y) + Abs(side.z), 1e-30f));
    }
  }

  // Positive in the lanes that hide the point at `offset` from the light.
  [[nodiscard]] Bands Depths(Vec3 offset, float overlap_m) const {
    const Bands inside_m =
        Lesser(Dot(sides[0], offset), Lesser(Dot(sides[1], offset), Dot(sides[2], offset)));
    return Lesser(inside_m + Splat(overlap_m), Dot(plane, offset) - Splat(1));
  }

  Points sides[3];  // The normals of the planes through the light and each edge, inward.
  Points plane;     // Its dot product with a point on the triangle is 1.
};

inline bool IsScreened(const ScreenBlock* blocks, std::uint32_t count, Vec3 offset) {
  const float overlap_m = 1e-5f * MaxOf(Abs(offset));  // More than rounding can part them by.
  Bands deepest = Splat(0);
  for (std::uint32_t i = 0; i < count; ++i)
    deepest = Greater(blocks[i].Depths(offset, overlap_m), deepest);
  return BitsWhereLess(Splat(0), deepest) != 0;
}

// Errs only towards true.
inline bool MayMeet(const Box& box, Vec3 a, Vec3 b, Vec3 c) {
  Box bounds;
  bounds.Include(a), bounds.Include(b), bounds.Include(c);
  if (Max(MaxOf(bounds.low - box.high), MaxOf(box.low - bounds.high)) > 0) return false;
  const Vec3 half = (box.high - box.low) * 0.5f, normal = Cross(b - a, c - a);
  const Vec3 offset = box.low + half - a;
  const float rounding = 1e-6f * MaxOf(Abs(offset)) * Square(MaxOf(bounds.high - bounds.low));
  return std::fabs(Dot(normal, offset)) <= Dot(Abs(normal), half) + rounding;
}

// Returns how many blocks it has written, which is 0 if the screen does not fit.
template <typename Tracer, std::uint32_t Room>
std::uint32_t MakeScreen(const Tracer& tracer, const Box& box, Vec3 light,
                         ScreenBlock (&blocks)[Room]) {
  constexpr std::uint32_t kLanes = ScreenBlock::kLanes;
  const Box padded = box.Padded(Max(SafeGap(box.low), SafeGap(box.high)));
  Points corners[Room][3];
  std::uint32_t count = 0;
  const auto add = [&](Vec3 a, Vec3 b, Vec3 c) {
    Points* block = corners[count / kLanes];
    const auto lane = static_cast<int>(count++ % kLanes);
    block[0].Set(lane, a - light), block[1].Set(lane, b - light), block[2].Set(lane, c - light);
  };
  const bool is_crowded = tracer.AnyTriangle(padded, [&](Vec3 a, Vec3 b, Vec3 c) {
    if (!MayMeet(padded, a, b, c)) return false;
    if (count == Room * kLanes) return true;
    add(a, b, c);
    return false;
  });
  if (is_crowded) return 0;
  for (std::uint32_t spare = -count % kLanes; spare > 0; --spare) add(light, light, light);
  for (std::uint32_t i = 0; i < count / kLanes; ++i) blocks[i] = ScreenBlock(corners[i]);
  return count / kLanes;
}

}  // namespace earshot
