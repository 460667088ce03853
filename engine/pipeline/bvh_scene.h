#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "engine/geometry/bvh_tracer.h"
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
      boxes.push_back(PlaceBox(mesh.bounds, layout->placements[i]));
    }

    const WideBvh tree = BuildWideBvh(boxes, 1);
    std::vector<BvhInstance> leaves;
    leaves.reserve(instances.size());
    for (const std::uint32_t item : tree.items) leaves.push_back(instances[item]);
    tracer_ = {nodes_.Write(tree.nodes), instances_.Write(leaves),
               material_map_.Write(layout->material_map), tree.root};
  }

  [[nodiscard]] BvhTracer tracer() const { return tracer_; }

 private:
  struct DeviceMesh {
    DeviceMesh(Device& device, const MeshGeometry& geometry) : nodes(device), triangles(device) {
      const MeshBvh bvh = BuildMeshBvh(geometry);
      nodes.Write(bvh.tree.nodes);
      triangles.Write(bvh.triangles);
      root = bvh.tree.root;
      bounds = bvh.tree.bounds;
    }

    Buffer<BvhNode, Device> nodes;
    Buffer<BvhTriangle, Device> triangles;
    std::uint32_t root;
    Box bounds;
  };

  static Box PlaceBox(const Box& box, const Placement& placement) {
    Box placed;
    for (int corner = 0; corner < 8; ++corner) {
      const Vec3 point = placement.linear * Vec3{(corner & 1 ? box.high : box.low).x,
                                                 (corner & 2 ? box.high : box.low).y,
                                                 (corner & 4 ? box.high : box.low).z} +
                         placement.translation;
      placed.Include(point + Vec3{1, 1, 1} * SafeGap(point));
      placed.Include(point - Vec3{1, 1, 1} * SafeGap(point));
    }
    return placed;
  }

  Device& device_;
  std::map<std::shared_ptr<const MeshGeometry>, DeviceMesh> meshes_;
  Buffer<BvhNode, Device> nodes_{device_};
  Buffer<BvhInstance, Device> instances_{device_};
  Buffer<std::uint16_t, Device> material_map_{device_};
  BvhTracer tracer_ = {nullptr, nullptr, nullptr, kNone};
};

}  // namespace earshot
