#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "engine/math/vec3.h"
#include "packet/scene.h"

namespace earshot {

class MeshGeometry;

struct Instance {
  std::shared_ptr<const MeshGeometry> mesh;
  Transform transform;
};

// An instance in the engine's coordinates.
struct Placement {
  Matrix3 linear;
  Vec3 translation;
  Matrix3 inverse;
  Matrix3 cofactors;             // Takes the cross product of two edges to the world.
  std::uint32_t first_material;  // Into Layout::material_map.
};

// A world's geometry and materials, flattened for tracing. The engine works in floats, with its
// origin at the first instance so that a level placed far out keeps its precision.
struct Layout {
  Layout() = default;
  // Throws std::length_error if there are more than kMaxMaterials distinct materials.
  Layout(const std::map<InstanceId, Instance>& instances, const MaterialTable& table);

  [[nodiscard]] Vec3 ToEngine(const Position& position_m) const;

  Position origin_m{};
  std::vector<std::shared_ptr<const MeshGeometry>> meshes;  // One for each placement.
  std::vector<Placement> placements;
  std::vector<std::uint16_t> material_map;  // From each mesh's materials to `materials`.
  std::vector<Material> materials;
  double area_m2 = 0;
  double mean_scattering = 1;  // By area, each material in its smoothest band.
};

double Determinant(const Transform& transform);

}  // namespace earshot
