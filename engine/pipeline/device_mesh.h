#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/geometry/mesh_geometry.h"
#include "engine/geometry/wide_bvh.h"

namespace earshot {

// A mesh's trees of triangles and of edges in a device's memory. All worlds share one copy, which
// lasts as long as any of them uses it.
template <typename Device>
class DeviceMesh {
 public:
  explicit DeviceMesh(std::shared_ptr<const MeshGeometry> geometry)
      : geometry_(std::move(geometry)) {}

  // Thread-safe. The first caller builds it, and only callers for the same mesh wait.
  static std::shared_ptr<const DeviceMesh> Of(const std::shared_ptr<const MeshGeometry>& geometry) {
    const std::shared_ptr<DeviceMesh> mesh = Find(geometry);
    const std::scoped_lock lock(mesh->mutex_);
    if (!mesh->is_uploaded_) mesh->Upload();
    return mesh;
  }

  std::shared_ptr<const BvhNode> nodes;
  std::shared_ptr<const BvhTriangle> triangles;
  std::uint32_t root = kNone;
  std::shared_ptr<const BvhNode> edge_nodes;
  std::shared_ptr<const Edge> edges;
  std::size_t bytes = 0;

 private:
  static std::shared_ptr<DeviceMesh> Find(const std::shared_ptr<const MeshGeometry>& geometry) {
    static std::mutex mutex;
    static std::map<const MeshGeometry*, std::weak_ptr<DeviceMesh>> meshes;
    static std::size_t tidy_at = 0;
    const std::scoped_lock lock(mutex);
    if (meshes.size() >= tidy_at) {
      std::erase_if(meshes, [](const auto& entry) { return entry.second.expired(); });
      tidy_at = 2 * meshes.size() + 1;
    }
    std::weak_ptr<DeviceMesh>& entry = meshes[geometry.get()];
    std::shared_ptr<DeviceMesh> mesh = entry.lock();
    if (mesh == nullptr) entry = mesh = std::make_shared<DeviceMesh>(geometry);
    return mesh;
  }

  void Upload() {
    const MeshBvh bvh = BuildMeshBvh(*geometry_);
    bytes = 0;
    nodes = Share(bvh.tree.nodes);
    triangles = Share(bvh.triangles);
    root = bvh.tree.root;
    edge_nodes = Share(geometry_->edges().tree.nodes);
    edges = Share(geometry_->edges().edges);
    is_uploaded_ = true;
  }

  template <typename T>
  std::shared_ptr<const T> Share(const std::vector<T>& values) {
    if (values.empty()) return nullptr;
    bytes += values.size() * sizeof(T);
    return std::static_pointer_cast<const T>(
        Device::Share(values.data(), values.size() * sizeof(T)));
  }

  const std::shared_ptr<const MeshGeometry> geometry_;  // Held, so that its address stays its own.
  std::mutex mutex_;
  bool is_uploaded_ = false;
};

}  // namespace earshot
