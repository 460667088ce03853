#include "engine/geometry/topology.h"

#include <meshoptimizer.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

namespace earshot {

std::vector<VertexIndices> Weld(std::span<const std::array<float, 3>> vertices,
                                std::span<const VertexIndices> triangles) {
  if (triangles.empty()) return {};
  // Positions are compared as bytes. Adding zero turns -0 into 0.
  std::vector<std::array<float, 3>> keys(vertices.begin(), vertices.end());
  for (auto& [x, y, z] : keys) x += 0.0f, y += 0.0f, z += 0.0f;
  std::vector<VertexIndices> welded(triangles.size());
  meshopt_generateShadowIndexBuffer(welded[0].data(), triangles[0].data(), 3 * triangles.size(),
                                    keys.data(), keys.size(), sizeof keys[0], sizeof keys[0]);
  return welded;
}

std::vector<std::uint32_t> LinkSides(std::span<const VertexIndices> triangles,
                                     std::size_t vertex_count) {
  // The sides in order of their lower vertex, each as its higher vertex and its number.
  std::vector<std::uint64_t> sides(3 * triangles.size());
  std::vector<std::uint32_t> starts(vertex_count + 1);
  for (std::uint32_t side = 0; side < sides.size(); ++side) {
    ++starts[std::ranges::min(EndsOf(triangles, side))];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (auto side = static_cast<std::uint32_t>(sides.size()); side-- > 0;) {
    const auto [low, high] = std::ranges::minmax(EndsOf(triangles, side));
    sides[--starts[low]] = std::uint64_t{high} << 32 | side;
  }

  std::vector<std::uint32_t> next(sides.size());
  tbb::parallel_for(std::size_t{0}, vertex_count, [&](std::size_t vertex) {
    const std::span own(sides.data() + starts[vertex], sides.data() + starts[vertex + 1]);
    std::ranges::sort(own);
    for (std::size_t i = 0, run = 0; i < own.size(); ++i) {
      const bool ends_run = i + 1 == own.size() || own[i + 1] >> 32 != own[i] >> 32;
      next[static_cast<std::uint32_t>(own[i])] =
          static_cast<std::uint32_t>(own[ends_run ? run : i + 1]);
      if (ends_run) run = i + 1;
    }
  });
  return next;
}

}  // namespace earshot
