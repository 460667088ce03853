#include "engine/geometry/wide_bvh.h"

#include <algorithm>
#include <memory>
#include <new>

#include "engine/geometry/embree.h"
#include "engine/geometry/mesh_geometry.h"

namespace earshot {
namespace {

// What Embree's builder makes, in its own memory.
struct Draft {
  std::uint32_t child_count = 0;
  std::uint32_t item_count = 0;
  const Draft* children[kBvhWidth] = {};
  std::uint32_t items[kBvhMaxLeafItems] = {};
};

Draft* NewDraft(RTCThreadLocalAllocator allocator) {
  return new (rtcThreadLocalAlloc(allocator, sizeof(Draft), alignof(Draft))) Draft;
}

void* CreateNode(RTCThreadLocalAllocator allocator, unsigned /*count*/, void* /*user*/) {
  return NewDraft(allocator);
}

void SetChildren(void* node, void** children, unsigned count, void* /*user*/) {
  auto* draft = static_cast<Draft*>(node);
  draft->child_count = count;
  for (unsigned i = 0; i < count; ++i) draft->children[i] = static_cast<const Draft*>(children[i]);
}

// Flatten() works the boxes out again on its way.
void IgnoreBounds(void* /*node*/, const RTCBounds** /*bounds*/, unsigned /*count*/,
                  void* /*user*/) {}

void* CreateLeaf(RTCThreadLocalAllocator allocator, const RTCBuildPrimitive* primitives,
                 std::size_t count, void* /*user*/) {
  Draft* draft = NewDraft(allocator);
  for (std::size_t i = 0; i < count; ++i) draft->items[draft->item_count++] = primitives[i].primID;
  return draft;
}

// Appends the subtree to `bvh`, widens `bounds` to hold it and returns the link to it.
std::uint32_t Flatten(const Draft& draft, std::span<const Box> boxes, WideBvh& bvh, Box& bounds) {
  if (draft.child_count == 0) {
    const auto first = static_cast<std::uint32_t>(bvh.items.size());
    for (const std::uint32_t item : std::span(draft.items, draft.item_count)) {
      bvh.items.push_back(item);
      bounds.Include(boxes[item]);
    }
    // The builder's order depends on its threads, and the order breaks ties between hits.
    std::sort(bvh.items.begin() + first, bvh.items.end());
    return kBvhLeaf | (first << 2) | (draft.item_count - 1);
  }

  const auto index = static_cast<std::uint32_t>(bvh.nodes.size());
  bvh.nodes.emplace_back();
  for (std::uint32_t child = 0; child < kBvhWidth; ++child) {
    Box box;
    std::uint32_t link = kNone;
    if (child < draft.child_count) {
      link = Flatten(*draft.children[child], boxes, bvh, box);
      bounds.Include(box);
    }
    SetChild(bvh.nodes[index], static_cast<int>(child), link, box);
  }
  return index;
}

}  // namespace

void SetChild(BvhNode& node, int child, std::uint32_t link, const Box& box) {
  node.links[child] = link;
  for (int axis = 0; axis < 3; ++axis) {
    node.bounds[axis][0].of[child] = box.low[axis];
    node.bounds[axis][1].of[child] = box.high[axis];
  }
}

WideBvh BuildWideBvh(std::span<const Box> boxes, std::uint32_t max_leaf_items, bool is_hasty) {
  WideBvh bvh;
  if (boxes.empty()) return bvh;
  std::vector<RTCBuildPrimitive> primitives;
  primitives.reserve(boxes.size());
  for (const auto& [low, high] : boxes) {
    primitives.push_back(
        {low.x, low.y, low.z, 0, high.x, high.y, high.z, static_cast<unsigned>(primitives.size())});
  }

  const std::unique_ptr<RTCBVHTy, decltype(&rtcReleaseBVH)> memory(rtcNewBVH(EmbreeDevice()),
                                                                   &rtcReleaseBVH);
  RTCBuildArguments arguments = rtcDefaultBuildArguments();
  if (is_hasty) arguments.buildQuality = RTC_BUILD_QUALITY_LOW;
  arguments.maxBranchingFactor = kBvhWidth;
  arguments.maxDepth = kBvhMaxDepth;
  arguments.maxLeafSize = max_leaf_items;
  arguments.bvh = memory.get();
  arguments.primitives = primitives.data();
  arguments.primitiveCount = arguments.primitiveArrayCapacity = primitives.size();
  arguments.createNode = CreateNode;
  arguments.setNodeChildren = SetChildren;
  arguments.setNodeBounds = IgnoreBounds;
  arguments.createLeaf = CreateLeaf;
  const auto* root = static_cast<const Draft*>(rtcBuildBVH(&arguments));
  CheckEmbree();
  bvh.items.reserve(boxes.size());
  bvh.nodes.reserve(boxes.size() / 3);
  bvh.root = Flatten(*root, boxes, bvh, bvh.bounds);
  return bvh;
}

MeshBvh BuildMeshBvh(const MeshGeometry& mesh) {
  std::vector<Box> boxes(mesh.triangle_count());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    for (const Vec3 corner : mesh.Corners(i)) boxes[i].Include(corner);
  }
  MeshBvh bvh = {BuildWideBvh(boxes, kBvhMaxLeafItems), {}};
  bvh.triangles.reserve(boxes.size());
  for (const std::uint32_t item : bvh.tree.items) {
    const auto [a, b, c] = mesh.Corners(item);
    bvh.triangles.push_back({a, b, c, mesh.tags()[item]});
  }
  return bvh;
}

}  // namespace earshot
