#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "packet/scene.h"

namespace earshot {

inline constexpr std::size_t kMaxMeshTriangles = 16'000'000;
inline constexpr std::size_t kMaxMeshVertices = 3 * kMaxMeshTriangles;
inline constexpr std::size_t kMaxMaterials = 16'384;  // In a mesh, and distinct ones in a world.
inline constexpr float kMaxVertexMetres = 1e7f;

class MeshGeometry;

// Immutable triangles with their acceleration structure, to be shared by any number of worlds.
// Thread-safe.
class Mesh {
 public:
  // Builds on the calling thread's TBB arena. Fails with InvalidArgument, naming the first vertex
  // or triangle at fault, and with ResourceExhausted past the limits above. No triangles is valid.
  static absl::StatusOr<std::shared_ptr<const Mesh>> Create(MeshData data);

  ~Mesh();

  [[nodiscard]] std::size_t triangle_count() const { return triangle_count_; }

  // For the engine's back ends.
  [[nodiscard]] const MeshGeometry& geometry() const { return *geometry_; }

 private:
  explicit Mesh(MeshData data);

  std::size_t triangle_count_;
  std::unique_ptr<const MeshGeometry> geometry_;
};

}  // namespace earshot
