#include "engine/geometry/instance_tree.h"

#include <utility>
#include <vector>

namespace earshot {

std::size_t InstanceTree::Set(const std::shared_ptr<const Layout>& layout) {
  const bool keeps = layout->IsSettledAs(std::exchange(layout_, layout).get());
  const std::uint32_t kept = keeps ? layout->settled_count : 0;
  nodes.resize(keeps ? settled_nodes_ : 0);
  items.resize(kept);
  if (!keeps) settled_ = Append(0, layout->settled_count);
  settled_nodes_ = nodes.size();

  const Branch loose =
      Append(layout->settled_count, static_cast<std::uint32_t>(layout->placements.size()));
  const Branch& only = loose.root == kNone ? settled_ : loose;
  root = only.root;
  bounds = only.bounds;
  if (loose.root == kNone || settled_.root == kNone) return kept;

  root = static_cast<std::uint32_t>(nodes.size());
  bounds.Include(settled_.bounds);
  BvhNode& top = nodes.emplace_back();
  const Branch children[kBvhWidth] = {settled_, loose};
  for (int i = 0; i < kBvhWidth; ++i) SetChild(top, i, children[i].root, children[i].bounds);
  return kept;
}

InstanceTree::Branch InstanceTree::Append(std::uint32_t first, std::uint32_t end) {
  std::vector<Box> boxes;
  boxes.reserve(end - first);
  for (std::uint32_t i = first; i < end; ++i) boxes.push_back(layout_->BoxOf(i));
  WideBvh branch = BuildWideBvh(boxes, 1);
  const auto first_node = static_cast<std::uint32_t>(nodes.size());
  const auto shifted = [&](std::uint32_t link) {
    return link == kNone ? link : link + ((link & kBvhLeaf) != 0 ? first << 2 : first_node);
  };
  for (BvhNode& node : branch.nodes) {
    for (std::uint32_t& link : node.links) link = shifted(link);
    nodes.push_back(node);
  }
  for (const std::uint32_t item : branch.items) items.push_back(first + item);
  return {shifted(branch.root), branch.bounds};
}

}  // namespace earshot
