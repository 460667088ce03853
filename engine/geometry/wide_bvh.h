#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/math/box.h"

// A four-wide bounding volume hierarchy in flat arrays, laid out for a GPU without ray-tracing
// cores: a node is one 128-byte cache line, read as seven 16-byte loads.
namespace earshot {

class MeshGeometry;

inline constexpr int kBvhWidth = 4;
inline constexpr int kBvhMaxDepth = 28;
inline constexpr std::uint32_t kBvhMaxLeafItems = 4;

struct alignas(16) PerChild {
  float of[kBvhWidth];
};

// A link is a node's index, or kBvhLeaf | (first item << 2) | (item count - 1), or kNone.
inline constexpr std::uint32_t kBvhLeaf = 0x80000000;

struct alignas(128) BvhNode {
  PerChild bounds[3][2];  // By axis: low, then high. An absent child's box is inside out.
  alignas(16) std::uint32_t links[kBvhWidth];
};

void SetChild(BvhNode& node, int child, std::uint32_t link, const Box& box);

struct alignas(16) BvhTriangle {
  Vec3 a, b, c;
  std::uint16_t tag;
};

struct WideBvh {
  std::vector<BvhNode> nodes;
  std::vector<std::uint32_t> items;  // What the leaves hold, as indices of the given boxes.
  std::uint32_t root = kNone;        // A link.
  Box bounds;
};

// Builds with Embree's surface-area heuristic, or by Morton codes if `is_hasty`, on the calling
// thread's TBB arena.
WideBvh BuildWideBvh(std::span<const Box> boxes, std::uint32_t max_leaf_items,
                     bool is_hasty = false);

struct MeshBvh {
  WideBvh tree;
  std::vector<BvhTriangle> triangles;  // In the order of `tree.items`.
};

MeshBvh BuildMeshBvh(const MeshGeometry& mesh);

}  // namespace earshot
