#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/geometry/wide_bvh.h"

namespace earshot {

// An edge with more than half a turn of space round it, as far as its own triangles show. It may
// still be a seam, or lie buried in other triangles.
struct Edge {
  Vec3 start, end;
  // From the edge into the faces on either side of that space. They are equal at the rim of a
  // sheet.
  Vec3 wings[2];
  std::uint16_t materials[2];  // Of those faces, by the mesh's own numbers.
};

struct MeshEdges {
  std::vector<Edge> edges;  // In the order of the tree's leaves.
  WideBvh tree;
};

// Edges that continue each other are made one. `next_sides` is from LinkSides().
MeshEdges FindEdges(const MeshGeometry& mesh, std::span<const std::uint32_t> next_sides);

}  // namespace earshot
