#pragma once

#include <cstdint>

#include "engine/geometry/layout.h"
#include "engine/geometry/wide_bvh.h"
#include "engine/physics/ray.h"

namespace earshot {

struct BvhInstance {
  Placement placement;
  const BvhNode* nodes;
  const BvhTriangle* triangles;
  std::uint32_t root;
};

// Traces a two-level wide BVH: a tree of instances, each with its mesh's tree.
struct BvhTracer {
  static constexpr bool kListsTriangles = false;

  [[nodiscard]] EARSHOT_HOST_DEVICE BvhTracer Ignoring(OwnerId owner) const {
    return {nodes, instances, material_map, root, ignores_materials, owner};
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE Hit Intersect(Vec3 origin, Vec3 direction, float max_m) const {
    Found nearest = {max_m, nullptr, nullptr};
    Trace(origin, direction, nearest.distance_m, [&](const Found& found) {
      nearest = found;
      return false;
    });
    return nearest.triangle == nullptr ? Miss(max_m) : ToHit(nearest, direction);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool Occluded(Vec3 origin, Vec3 direction, float max_m) const {
    return Trace(origin, direction, max_m, [](const Found& /*found*/) { return true; });
  }

  template <typename Stop>
  [[nodiscard]] EARSHOT_HOST_DEVICE bool AnyHit(Vec3 origin, Vec3 direction, float max_m,
                                                const Stop& stop) const {
    return Trace(origin, direction, max_m,
                 [&](const Found& found) { return stop(ToHit(found, direction)); });
  }

  const BvhNode* nodes;
  const BvhInstance* instances;  // One to a leaf, in the order of the leaves.
  const std::uint16_t* material_map;
  std::uint32_t root;
  bool ignores_materials;
  OwnerId ignored;

 private:
  struct Found {
    float distance_m;
    const BvhTriangle* triangle;
    const BvhInstance* instance;
  };

  [[nodiscard]] EARSHOT_HOST_DEVICE Hit ToHit(const Found& found, Vec3 direction) const {
    const auto [a, b, c, tag] = *found.triangle;
    const Placement& placement = found.instance->placement;
    return MakeHit(found.distance_m, direction, placement.cofactors * Cross(b - a, c - a), tag,
                   material_map + placement.first_material, placement.walls);
  }

  // A ray in the coordinates of one tree.
  struct LocalRay {
    EARSHOT_HOST_DEVICE LocalRay(Vec3 from, Vec3 along)
        : origin(from),
          direction(along),
          inverse{Reciprocal(along.x), Reciprocal(along.y), Reciprocal(along.z)} {}

    EARSHOT_HOST_DEVICE static float Reciprocal(float x) {
      return 1 / (std::fabs(x) < 1e-18f ? 1e-18f : x);
    }

    Vec3 origin, direction, inverse;
  };

  // Tells on which side of the edge from a to b a ray from the origin passes. Swapping a and b
  // negates the result exactly, so no ray slips between two triangles that share the edge.
  EARSHOT_HOST_DEVICE static float Side(Vec3 a, Vec3 b, Vec3 direction) {
    return Dot(Cross(b - a, a + b), direction);
  }

  // How far along the ray the triangle is; negative or not a number if the ray misses it.
  EARSHOT_HOST_DEVICE static float DistanceTo(const BvhTriangle& triangle, const LocalRay& ray) {
    const Vec3 a = triangle.a - ray.origin, b = triangle.b - ray.origin;
    const Vec3 c = triangle.c - ray.origin;
    const float u = Side(a, b, ray.direction), v = Side(b, c, ray.direction);
    const float w = Side(c, a, ray.direction);
    const float slack = 1e-6f * std::fabs(u + v + w);
    if (Min(u, Min(v, w)) < -slack && Max(u, Max(v, w)) > slack) return -1;
    const Vec3 normal = Cross(triangle.b - triangle.a, triangle.c - triangle.a);
    return Dot(a, normal) / Dot(ray.direction, normal);
  }

  // Pushes the children that the ray enters, farthest first, so that the nearest is on top.
  EARSHOT_HOST_DEVICE static void PushChildren(const BvhNode& node, const LocalRay& ray,
                                               float max_m, std::uint32_t* stack, int& top) {
    float enter[kBvhWidth] = {0, 0, 0, 0};
    float leave[kBvhWidth] = {max_m, max_m, max_m, max_m};
    for (int axis = 0; axis < 3; ++axis) {
      const int flip = ray.inverse[axis] < 0 ? 1 : 0;
      const PerChild near = node.bounds[axis][flip], far = node.bounds[axis][1 - flip];
      for (int i = 0; i < kBvhWidth; ++i) {
        enter[i] = Max(enter[i], (near.of[i] - ray.origin[axis]) * ray.inverse[axis]);
        leave[i] = Min(leave[i], (far.of[i] - ray.origin[axis]) * ray.inverse[axis]);
      }
    }
    std::uint32_t links[kBvhWidth];
    for (int i = 0; i < kBvhWidth; ++i) {
      links[i] = node.links[i];
      // The margin covers rounding, which would otherwise miss flat boxes and their edges.
      if (!(enter[i] <= leave[i] * 1.000001f)) enter[i] = -1;
    }
    const auto order = [&](int i, int j) {
      const bool swap = enter[i] < enter[j];
      const float near = Min(enter[i], enter[j]);
      const std::uint32_t near_link = swap ? links[i] : links[j];
      enter[i] = Max(enter[i], enter[j]);
      links[i] = swap ? links[j] : links[i];
      enter[j] = near;
      links[j] = near_link;
    };
    order(0, 1), order(2, 3), order(0, 2), order(1, 3), order(1, 2);
    for (int i = 0; i < kBvhWidth; ++i) {
      if (enter[i] >= 0) stack[top++] = links[i];
    }
  }

  // Calls `stop` with each hit within `max_m`, which it may lower, until it returns true. One loop
  // serves both levels, so that the threads of a warp stay together in it.
  template <typename Stop>
  EARSHOT_HOST_DEVICE bool Trace(Vec3 origin, Vec3 direction, const float& max_m,
                                 const Stop& stop) const {
    std::uint32_t stack[2 * ((kBvhWidth - 1) * kBvhMaxDepth + 2)];
    int top = 0;
    stack[top++] = kNone;  // Marks the end of a tree.
    if (root != kNone) stack[top++] = root;
    LocalRay ray(origin, direction);
    const BvhNode* tree = nodes;
    const BvhInstance* instance = nullptr;

    while (true) {
      std::uint32_t link = stack[--top];
      while ((link & kBvhLeaf) == 0) {
        PushChildren(tree[link], ray, max_m, stack, top);
        link = stack[--top];
      }
      const std::uint32_t first = (link & ~kBvhLeaf) >> 2;
      if (link == kNone) {
        if (top <= 1) return false;
        ray = LocalRay(origin, direction);
        tree = nodes;
        instance = nullptr;
      } else if (instance == nullptr) {
        if (ignored != 0 && instances[first].placement.owner == ignored) continue;
        instance = &instances[first];
        const Placement& placement = instance->placement;
        ray = LocalRay(placement.inverse * (origin - placement.translation),
                       placement.inverse * direction);
        tree = instance->nodes;
        stack[top++] = kNone;
        stack[top++] = instance->root;
      } else {
        for (std::uint32_t i = first; i <= first + (link & 3); ++i) {
          const float distance_m = DistanceTo(instance->triangles[i], ray);
          if (!(distance_m > 0 && distance_m < max_m)) continue;
          const std::uint32_t material =
              instance->placement.first_material + instance->triangles[i].tag % kMirrorTag;
          if (ignores_materials && material_map[material] == kOpenAir) continue;
          if (stop(Found{distance_m, &instance->triangles[i], instance})) return true;
        }
      }
    }
  }
};

}  // namespace earshot
