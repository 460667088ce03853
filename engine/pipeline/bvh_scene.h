#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "engine/geometry/bvh_tracer.h"
#include "engine/geometry/instance_tree.h"
#include "engine/pipeline/buffer.h"
#include "engine/pipeline/device_mesh.h"

namespace earshot {

// A layout as a two-level wide BVH in a device's memory. When instances move,
// only the small tree over the loose ones is rebuilt.
template <typename Device>
class BvhScene {
 public:
  explicit BvhScene(Device& device) : device_(device) {}

  void Set(const std::shared_ptr<const Layout>& layout) {
    Hold(*layout);
    tree_.Set(layout);
    std::vector<BvhInstance> leaves;
    leaves.reserve(tree_.items.size());
    for (const std::uint32_t item : tree_.items) {
      const DeviceMesh<Device>& mesh = MeshOf(*layout->meshes[item]);
      leaves.push_back(
          {layout->placements[item], mesh.nodes.get(), mesh.triangles.get(), mesh.root});
    }
    tracer_ = {nodes_.Write(tree_.nodes),
               instances_.Write(leaves),
               material_map_.Write(layout->material_map),
               tree_.root,
               layout->ignores_materials,
               0};
  }

  [[nodiscard]] BvhTracer tracer() const { return tracer_; }

  // One of the layout's.
  [[nodiscard]] const DeviceMesh<Device>& MeshOf(const MeshGeometry& geometry) const {
    return *meshes_.at(&geometry);
  }

 private:
  void Hold(const Layout& layout) {
    decltype(meshes_) old_meshes = std::exchange(meshes_, {});
    std::size_t bytes = 0;
    for (const auto& geometry : layout.meshes) {
      if (meshes_.contains(geometry.get())) continue;
      meshes_.insert(old_meshes.extract(geometry.get()));
      auto& mesh = meshes_[geometry.get()];
      if (mesh == nullptr) mesh = DeviceMesh<Device>::Of(geometry);
      bytes += mesh->bytes;
    }
    device_.ChargeShared(bytes);
  }

  Device& device_;
  std::map<const MeshGeometry*, std::shared_ptr<const DeviceMesh<Device>>> meshes_;
  InstanceTree tree_;
  Buffer<BvhNode, Device> nodes_{device_};
  Buffer<BvhInstance, Device> instances_{device_};
  Buffer<std::uint16_t, Device> material_map_{device_};
  BvhTracer tracer_ = {nullptr, nullptr, nullptr, kNone, false, 0};
};

}  // namespace earshot
