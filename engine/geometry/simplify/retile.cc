#include "engine/geometry/simplify/retile.h"

#include <meshoptimizer.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace earshot::simplify {
namespace {

constexpr int kAttempts = 3;

using Points = std::span<const Vec3>;
using Triangles = std::vector<VertexIndices>;
using Edge = std::array<std::uint32_t, 2>;

// The sides that no other matches, in order.
std::vector<Edge> Border(const Triangles& triangles, std::size_t point_count) {
  const std::vector<std::uint32_t> next = LinkSides(triangles, point_count);
  std::vector<Edge> border;
  for (std::uint32_t side = 0; side < next.size(); ++side) {
    const Edge edge = EndsOf(triangles, side);
    if (next[next[side]] != side || EndsOf(triangles, next[side])[1] != edge[0]) {
      border.push_back(edge);
    }
  }
  std::ranges::sort(border);
  return border;
}

// meshoptimizer refuses to turn a triangle over, but lets one shrink to a line, and then can no
// longer tell its sides apart. So it gets points of which no three are quite in line.
std::vector<Vec3> Jittered(Points points, const Triangles& triangles, std::mt19937& random) {
  std::vector<float> room(points.size(), kInfinity);
  for (const VertexIndices& triangle : triangles) {
    const auto [a, b, c] =
        std::array{points[triangle[0]], points[triangle[1]], points[triangle[2]]};
    const float longest = std::max({Length(b - a), Length(c - b), Length(a - c)});
    const float width = static_cast<float>(Turn(a, b, c)) / longest;
    for (const std::uint32_t point : triangle) room[point] = Min(room[point], width);
  }
  std::vector<Vec3> jittered(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const float reach = room[i] < kInfinity ? room[i] / 32 : 0;
    const auto step = [&] { return reach * (static_cast<float>(random()) * 0x1p-31f - 1); };
    jittered[i] = {points[i].x + step(), points[i].y + step(), 0};
  }
  return jittered;
}

// Whether `d` is inside the circle through the anticlockwise a, b and c, by more than rounding.
bool InCircle(Vec3 a, Vec3 b, Vec3 c, Vec3 d) {
  const auto lift = [&](Vec3 p) {
    return std::pow(double{p.x} - d.x, 2) + std::pow(double{p.y} - d.y, 2);
  };
  const double scale = lift(a) + lift(b) + lift(c);
  return lift(a) * Turn(d, b, c) + lift(b) * Turn(d, c, a) + lift(c) * Turn(d, a, b) >
         1e-12 * scale * scale;
}

// Lawson's flips, which end in the Delaunay triangulation within the border. They also mend
// triangles that have no area.
void FlipEdges(Points points, Triangles& triangles) {
  absl::flat_hash_map<Edge, std::uint32_t> sides(3 * triangles.size());
  std::vector<Edge> pending;
  const auto enter = [&](std::uint32_t triangle) {
    for (std::uint32_t side = 3 * triangle; side < 3 * triangle + 3; ++side) {
      sides[pending.emplace_back(EndsOf(triangles, side))] = side;
    }
  };
  for (std::uint32_t triangle = 0; triangle < triangles.size(); ++triangle) enter(triangle);

  // The worst case is quadratic, and a better shape is not worth that.
  for (std::size_t flips_left = 32 * triangles.size(); !pending.empty() && flips_left > 0;) {
    const auto [a, b] = pending.back();
    pending.pop_back();
    const auto left = sides.find(Edge{a, b});
    const auto right = sides.find(Edge{b, a});
    if (left == sides.end() || right == sides.end()) continue;
    const std::uint32_t first = left->second / 3;
    const std::uint32_t second = right->second / 3;
    const std::uint32_t c = triangles[first][(left->second + 2) % 3];
    const std::uint32_t d = triangles[second][(right->second + 2) % 3];
    if (!FacesUp(points, {a, d, c}) || !FacesUp(points, {d, b, c})) continue;
    if (FacesUp(points, triangles[first]) && FacesUp(points, triangles[second]) &&
        !InCircle(points[a], points[b], points[c], points[d])) {
      continue;
    }
    sides.erase(left);
    sides.erase(right);
    triangles[first] = {a, d, c};
    triangles[second] = {d, b, c};
    enter(first);
    enter(second);
    --flips_left;
  }
}

}  // namespace

Triangles Retile(Points points, Triangles triangles) {
  const std::vector<Edge> border = Border(triangles, points.size());
  // The border alone takes a triangle for each of its sides. As many again go inside.
  const std::size_t target = 2 * border.size();
  if (2 * triangles.size() <= 3 * target) return triangles;

  std::mt19937 random(0);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    // All collapses cost nothing and so come in the triangles' order. Row by row, they would leave
    // the remaining points in rows too, with slivers between them.
    std::ranges::shuffle(triangles, random);
    const std::vector<Vec3> jittered = Jittered(points, triangles, random);
    Triangles fewer(triangles.size());
    const std::size_t indices = meshopt_simplify(
        fewer[0].data(), triangles[0].data(), 3 * triangles.size(), &jittered[0].x, jittered.size(),
        sizeof(Vec3), 3 * target, /*target_error=*/1, meshopt_SimplifyLockBorder, nullptr);
    fewer.resize(indices / 3);
    FlipEdges(points, fewer);
    // The library promises neither of these. Together they prove that every point is covered as
    // often as it was before.
    if (std::ranges::all_of(fewer,
                            [&](const auto& triangle) { return FacesUp(points, triangle); }) &&
        Border(fewer, points.size()) == border) {
      fewer.shrink_to_fit();
      return fewer;
    }
  }
  return triangles;
}

}  // namespace earshot::simplify
