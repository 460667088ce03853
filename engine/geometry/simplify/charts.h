#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/geometry/topology.h"
#include "engine/math/box.h"
#include "engine/math/vec3.h"

namespace earshot::simplify {

// A welded mesh. `materials` has an entry for each triangle, or none.
struct Surface {
  [[nodiscard]] Vec3 Point(std::uint32_t vertex) const {
    return {vertices[vertex][0], vertices[vertex][1], vertices[vertex][2]};
  }
  [[nodiscard]] std::array<Vec3, 3> Corners(std::uint32_t triangle) const {
    const auto [a, b, c] = triangles[triangle];
    return {Point(a), Point(b), Point(c)};
  }

  std::span<const std::array<float, 3>> vertices;
  std::span<const VertexIndices> triangles;
  std::span<const std::uint32_t> materials;
};

struct Tolerances {
  float flat_m;  // What rounding alone can put between a vertex and its plane.
  float bump_m;  // The farthest that a vertex may move.
};

// Right-handed axes on a plane. Local z is the height over it.
struct Frame {
  Frame(Vec3 point, Vec3 unit_normal);

  [[nodiscard]] Vec3 ToLocal(Vec3 point) const {
    return {Dot(point - origin, u), Dot(point - origin, v), Dot(point - origin, normal)};
  }

  Vec3 origin, normal, u, v;
};

// Triangles of one material and winding that hang together and lie near one plane. No edge of
// theirs has a third triangle on it.
struct Chart {
  Frame frame;
  std::vector<std::uint32_t> triangles;
};

// The charts that have enough triangles to be worth simplifying. A wide stretch that is flat, or
// very nearly, is never in one chart with the bumps beside it.
std::vector<Chart> FindCharts(const Surface& surface, const Tolerances& tolerances);

// A chart in its own frame, with vertex numbers of its own.
struct Sheet {
  Sheet() = default;
  Sheet(const Surface& surface, const Chart& chart);

  std::vector<std::uint32_t> mesh_vertices;  // For each of `points`.
  std::vector<Vec3> points;
  std::vector<VertexIndices> triangles;
  Box bounds;
};

}  // namespace earshot::simplify
