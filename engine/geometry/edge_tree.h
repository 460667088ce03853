#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/geometry/edge_finder.h"
#include "engine/geometry/instance_tree.h"
#include "engine/geometry/mesh_geometry.h"

namespace earshot {

// The tree over a layout's instances, in the host's memory. Each mesh's own tree of edges is
// shared, not rebuilt.
struct EdgeTree {
  void Set(const std::shared_ptr<const Layout>& whole) {
    layout = whole;
    instances.resize(tree.Set(layout));
    for (const std::uint32_t item : std::span(tree.items).subspan(instances.size())) {
      const MeshEdges& mesh = layout->meshes[item]->edges();
      instances.push_back(
          {layout->placements[item], mesh.tree.nodes.data(), mesh.edges.data(), mesh.tree.root});
    }
  }

  [[nodiscard]] EdgeFinder Finder() const {
    return {tree.nodes.data(), instances.data(), layout->material_map.data(), tree.root, 0};
  }

  std::shared_ptr<const Layout> layout;
  InstanceTree tree;
  std::vector<EdgeInstance> instances;  // In the order of `tree.items`.
};

}  // namespace earshot
