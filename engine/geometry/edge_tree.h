#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "engine/geometry/edge_finder.h"
#include "engine/geometry/mesh_geometry.h"

namespace earshot {

// The tree over a layout's instances, in the host's memory. Each mesh's own tree of edges is
// shared, not rebuilt.
struct EdgeTree {
  EdgeTree() = default;
  explicit EdgeTree(std::shared_ptr<const Layout> whole) : layout(std::move(whole)) {
    std::vector<Box> boxes;
    boxes.reserve(layout->meshes.size());
    for (std::size_t i = 0; i < layout->meshes.size(); ++i) {
      boxes.push_back(layout->placements[i].Place(layout->meshes[i]->bounds()));
    }
    tree = BuildWideBvh(boxes, 1);
    instances.reserve(boxes.size());
    for (const std::uint32_t item : tree.items) {
      const MeshEdges& mesh = layout->meshes[item]->edges();
      instances.push_back(
          {layout->placements[item], mesh.tree.nodes.data(), mesh.edges.data(), mesh.tree.root});
    }
  }

  [[nodiscard]] EdgeFinder Finder() const {
    return {tree.nodes.data(), instances.data(), layout->material_map.data(), tree.root, 0};
  }

  std::shared_ptr<const Layout> layout;
  WideBvh tree;
  std::vector<EdgeInstance> instances;  // In the order of `tree.items`.
};

}  // namespace earshot
