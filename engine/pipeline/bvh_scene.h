#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "engine/geometry/bvh_tracer.h"
#include "engine/geometry/mesh_geometry.h"
#include "engine/pipeline/buffer.h"

namespace earshot {

// A layout as a two-level wide BVH in a device's memory. A mesh goes up once; when instances move,
// only the small tree over them is rebuilt.
template <typename Device>
class BvhScene {
 public:
  explicit BvhScene(Device& device) : device_(device) {}

  void Set(const std::shared_ptr<const Layout>& layout) {
    decltype(meshes_) old_meshes = std::exchange(meshes_, {});
    std::vector<BvhInstance> instances;
    std::vector<Box> boxes;
    for (std::size_t i = 0; i < layout->meshes.size(); ++i) {
      const auto& geometry = layout->meshes[i];
      if (!meshes_.contains(geometry)) meshes_.insert(old_meshes.extract(geometry));
      const DeviceMesh& mesh = meshes_.try_emplace(geometry, device_, *geometry).first->second;
      instances.push_back(
          {layout->placements[i], mesh.nodes.data(), mesh.triangles.data(), mesh.root});
      boxes.push_back(layout->placements[i].Place(geometry->bounds()));
    }

    const WideBvh tree = BuildWideBvh(boxes, 1);
    std::vector<BvhInstance> leaves;
    leaves.reserve(instances.size());
    for (const std::uint32_t item : tree.items) leaves.push_back(instances[item]);
    tracer_ = {nodes_.Write(tree.nodes),
               instances_.Write(leaves),
               material_map_.Write(layout->material_map),
               tree.root,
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
  Buffer<BvhNode, Device> nodes_{device_};
  Buffer<BvhInstance, Device> instances_{device_};
  Buffer<std::uint16_t, Device> material_map_{device_};
  BvhTracer tracer_ = {nullptr, nullptr, nullptr, kNone, false, 0};
};

}  // namespace earshot
