#include "engine/geometry/mirrors.h"

#include <cmath>

#include "engine/math/vec3.h"

namespace earshot {
namespace {

constexpr float kFlatCosine = 0.9994f;  // 2 degrees.
constexpr float kCurvedCosine = 0.87f;  // 30 degrees. A sharper bend is a corner.
constexpr float kMinAreaSquareMetres = 0.25f;
constexpr float kMinFacetMetres = 1.25f;  // The width under which a facet belongs to its curve.

using Vertices = std::span<const std::array<float, 3>>;
using Triangles = std::span<const std::array<std::uint32_t, 3>>;

}  // namespace

std::vector<bool> FindMirrors(Vertices vertices, Triangles triangles,
                              std::span<const std::uint32_t> next_sides) {
  const auto edge = [&](std::uint32_t side) {
    const auto& from = vertices[triangles[side / 3][side % 3]];
    const auto& to = vertices[triangles[side / 3][(side + 1) % 3]];
    return Vec3{to[0] - from[0], to[1] - from[1], to[2] - from[2]};
  };
  const auto cross = [&](std::uint32_t triangle) {
    return Cross(edge(3 * triangle), edge(3 * triangle + 1));
  };

  std::vector<bool> is_mirror(triangles.size());
  std::vector<std::uint32_t> seeds(triangles.size(), kNone);
  std::vector<std::uint32_t> region;
  for (std::uint32_t seed = 0; seed < triangles.size(); ++seed) {
    if (seeds[seed] != kNone) continue;
    const Vec3 normal = Normalized(cross(seed));
    float area_m2 = 0;
    float curved_border_m = 0;
    seeds[seed] = seed;
    region.assign(1, seed);
    for (std::size_t i = 0; i < region.size(); ++i) {
      area_m2 += Length(cross(region[i])) / 2;
      for (std::uint32_t side = 3 * region[i]; side < 3 * region[i] + 3; ++side) {
        // Few edges have more than four sides on them, but one may have thousands.
        std::uint32_t other = next_sides[side];
        for (int tries = 0; tries < 4 && other != side; ++tries, other = next_sides[other]) {
          const std::uint32_t neighbour = other / 3;
          if (seeds[neighbour] == seed) continue;
          const float cosine = std::fabs(Dot(normal, Normalized(cross(neighbour))));
          if (cosine > kFlatCosine && seeds[neighbour] == kNone) {
            seeds[neighbour] = seed;
            region.push_back(neighbour);
          } else if (cosine > kCurvedCosine) {
            curved_border_m += Length(edge(side));
          }
        }
      }
    }
    const bool is_wide =
        area_m2 >= kMinAreaSquareMetres && 2 * area_m2 >= kMinFacetMetres * curved_border_m;
    for (const std::uint32_t triangle : region) is_mirror[triangle] = is_wide;
  }
  return is_mirror;
}

}  // namespace earshot
