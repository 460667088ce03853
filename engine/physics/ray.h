#pragma once

#include <cstdint>

#include "engine/math/vec3.h"
#include "packet/scene.h"

// What the physics asks of geometry. A Tracer is a small value with these functions. Directions are
// unit vectors, and triangles of an ignored material are never hit.
//
//   Hit Intersect(Vec3 origin, Vec3 direction, float max_m) const;
//   bool Occluded(Vec3 origin, Vec3 direction, float max_m) const;
//   // Calls `stop` with each Hit, in no order and some more than once, until it returns true.
//   bool AnyHit(Vec3 origin, Vec3 direction, float max_m, const auto& stop) const;
//   // The same tracer, blind to that owner's instances unless it is 0.
//   Tracer Ignoring(OwnerId owner) const;
//   // If Tracer::kListsTriangles. Calls `stop` with the three corners of each triangle that meets
//   // `box`, and of some near it, until it returns true.
//   bool AnyTriangle(const Box& box, const auto& stop) const;
namespace earshot {

// Rays go no farther than this, in one piece or all told.
inline constexpr float kMaxPathMetres = 6000;
inline constexpr std::uint16_t kOpenAir = 0xffff;

struct Hit {
  float distance_m;        // The ray's whole length if it met nothing.
  Vec3 normal;             // Unit length, facing the ray.
  std::uint16_t material;  // kOpenAir if the ray met nothing.
  bool is_mirror : 1;      // Flat and wide enough to have an image source.
  bool is_front : 1;       // The triangle's corners run anticlockwise as the ray sees them.
  Walls walls;

  [[nodiscard]] EARSHOT_HOST_DEVICE bool found() const { return material != kOpenAir; }
};

EARSHOT_HOST_DEVICE inline Hit Miss(float max_m) {
  return {max_m, {0, 0, 0}, kOpenAir, false, false, Walls::kAuto};
}

// A triangle's tag is its mesh's index of its material, and this bit if it is part of a mirror.
inline constexpr std::uint16_t kMirrorTag = 0x8000;

// `cross` is the cross product of two of the triangle's edges.
EARSHOT_HOST_DEVICE inline Hit MakeHit(float distance_m, Vec3 direction, Vec3 cross,
                                       std::uint16_t tag, const std::uint16_t* material_map,
                                       Walls walls) {
  const bool is_front = Dot(cross, direction) <= 0;
  return {distance_m,
          Normalized(is_front ? cross : -cross),
          material_map[tag % kMirrorTag],
          tag >= kMirrorTag,
          is_front,
          walls};
}

// A gap that rounding cannot close at `point`.
EARSHOT_HOST_DEVICE inline float SafeGap(Vec3 point) { return 1e-3f + 2e-6f * MaxOf(Abs(point)); }

// Where the next ray starts. It steps back along the arriving ray, which is known to be in the air:
// a step along the normal could cross the next wall in a corner, and let sound out of a sealed
// room.
EARSHOT_HOST_DEVICE inline Vec3 PointBefore(const Hit& hit, Vec3 origin, Vec3 direction) {
  const float gap = SafeGap(origin + direction * hit.distance_m);
  const float back = gap / Max(-Dot(hit.normal, direction), 0.02f);
  return origin + direction * Max(hit.distance_m - back, 0.5f * hit.distance_m);
}

template <typename Tracer>
EARSHOT_HOST_DEVICE bool Sees(const Tracer& tracer, Vec3 from, Vec3 to) {
  const float distance_m = Length(to - from);
  return distance_m < 1e-6f || !tracer.Occluded(from, (to - from) * (1 / distance_m), distance_m);
}

EARSHOT_HOST_DEVICE inline Vec3 Mirror(Vec3 direction, Vec3 normal) {
  return direction - normal * (2 * Dot(direction, normal));
}

}  // namespace earshot
