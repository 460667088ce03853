#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace earshot {

// Tells, for each triangle, whether it is part of a mirror: a stretch of surface flat and wide
// enough to have one image source, however it is cut into triangles. Small faces and the facets of
// a curved surface are not. Triangles have an area, and `next_sides` is from LinkSides().
std::vector<bool> FindMirrors(std::span<const std::array<float, 3>> vertices,
                              std::span<const std::array<std::uint32_t, 3>> triangles,
                              std::span<const std::uint32_t> next_sides);

}  // namespace earshot
