#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "engine/geometry/bvh_tracer.h"
#include "engine/geometry/instance_tree.h"
#include "engine/geometry/mesh_geometry.h"
#include "engine/pipeline/buffer.h"

namespace earshot {

// A layout as a two-level wide BVH in a device's memory. A mesh goes up once; when instances move,
// only the small tree over the loose ones is rebuilt.
template <typename Device>
class BvhScene {
 public:
  explicit BvhScene(Device& device) : device_(device) {}

  void Set(const std::shared_ptr<const Layout>& layout) {
    decltype(meshes_) old_meshes = std::exchange(meshes_, {});
    tree_.Set(layout);
    std::vector<BvhInstance> leaves;
    leaves.reserve(tree_.items.size());
    for (const std::uint32_t item : tree_.items) {
      const auto& geometry = layout->meshes[item];
      if (!meshes_.contains(geometry)) meshes_.insert(old_meshes.extract(geometry));
      const DeviceMesh& mesh = meshes_.try_emplace(geometry, device_, *geometry).first->second;
      leaves.push_back(
          {layout->placements[item], mesh.nodes.data(), mesh.triangles.data(), mesh.root});
    }
    tracer_ = {nodes_.Write(tree_.nodes),
               instances_.Write(leaves),
               material_map_.Write(layout->material_map),
               tree_.root,
               layout->ignores_materials,
               0};
  }

  [[nodiscard]] BvhTracer tracer() const { return tracer_; }

 private:
  struct DeviceMesh {
    DeviceMesh(Device& device, const MeshGeometry& geometry) : nodes(device), triangles(device) {
      const MeshBvh bvh = BuildMeshBvh(geometry);
      nodes.Write(bvh.tree.nodes);
      triangles.Write(bvh.triangles);
      root = bvh.tree.root;
    }

    Buffer<BvhNode, Device> nodes;
    Buffer<BvhTriangle, Device> triangles;
    std::uint32_t root;
  };

  Device& device_;
  std::map<std::shared_ptr<const MeshGeometry>, DeviceMesh> meshes_;
  InstanceTree tree_;
  Buffer<BvhNode, Device> nodes_{device_};
  Buffer<BvhInstance, Device> instances_{device_};
  Buffer<std::uint16_t, Device> material_map_{device_};
  BvhTracer tracer_ = {nullptr, nullptr, nullptr, kNone, false, 0};
};

}  // namespace earshot
