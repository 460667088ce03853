#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "packet/scene.h"

namespace earshot {

inline constexpr std::size_t kMaxMeshTriangles = 16'000'000;
inline constexpr std::size_t kMaxMeshVertices = 3 * kMaxMeshTriangles;
inline constexpr std::size_t kMaxMaterials = 16'384;  // In a mesh.
inline constexpr float kMaxVertexMetres = 1e7f;

class MeshGeometry;

// Immutable triangles with their acceleration structure, to be shared by any number of worlds.
// Thread-safe.
class Mesh {
 public:
  // Builds on the calling thread's TBB arena. Fails with InvalidArgument, naming the first vertex
  // or triangle at fault, and with ResourceExhausted past the limits above. No triangles is valid.
  // `metres_per_unit` is that of the worlds that will use it, and sets which detail is too small
  // to keep.
  static absl::StatusOr<std::shared_ptr<const Mesh>> Create(MeshData data,
                                                            double metres_per_unit = 1);

  ~Mesh();

  [[nodiscard]] std::size_t triangle_count() const { return triangle_count_; }

  [[nodiscard]] double metres_per_unit() const { return metres_per_unit_; }

  // For the engine's back ends. It is in metres.
  [[nodiscard]] const MeshGeometry& geometry() const { return *geometry_; }

 private:
  Mesh(MeshData data, double metres_per_unit);

  std::size_t triangle_count_;
  double metres_per_unit_;
  std::unique_ptr<const MeshGeometry> geometry_;
};

}  // namespace earshot
