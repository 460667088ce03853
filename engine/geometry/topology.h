#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

// Which triangles meet. Side k of triangle t has the number 3 t + k, and runs from corner k to the
// next.
namespace earshot {

using VertexIndices = std::array<std::uint32_t, 3>;

// The same triangles, using only one of the vertices at each position.
std::vector<VertexIndices> Weld(std::span<const std::array<float, 3>> vertices,
                                std::span<const VertexIndices> triangles);

// The vertices at which a side starts and ends.
inline std::array<std::uint32_t, 2> EndsOf(std::span<const VertexIndices> triangles,
                                           std::uint32_t side) {
  return {triangles[side / 3][side % 3], triangles[side / 3][(side + 1) % 3]};
}

// For each side, the next one between the same two vertices. They form rings, in rising order from
// the first, so a side on an open border is its own next.
std::vector<std::uint32_t> LinkSides(std::span<const VertexIndices> triangles,
                                     std::size_t vertex_count);

}  // namespace earshot
