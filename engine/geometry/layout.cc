#include "engine/geometry/layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

#include "engine/geometry/mesh_geometry.h"
#include "engine/materials.h"
#include "engine/mesh.h"

namespace earshot {
namespace {

Matrix3 Columns(const Transform& transform) {
  const auto column = [&](int i) {
    return Vec3{static_cast<float>(transform.linear[0][i]),
                static_cast<float>(transform.linear[1][i]),
                static_cast<float>(transform.linear[2][i])};
  };
  return {column(0), column(1), column(2)};
}

Placement Place(const Transform& transform, Vec3 translation, std::uint32_t first_material) {
  const Matrix3 m = Columns(transform);
  const Matrix3 c = {Cross(m.y, m.z), Cross(m.z, m.x), Cross(m.x, m.y)};
  const auto row = [&, scale = static_cast<float>(1 / Determinant(transform))](int i) {
    return Vec3{c.x[i], c.y[i], c.z[i]} * scale;
  };
  return {m, translation, {row(0), row(1), row(2)}, c, first_material};
}

}  // namespace

double Determinant(const Transform& transform) {
  const Matrix3 m = Columns(transform);
  return Dot(m.x, Cross(m.y, m.z));
}

Layout::Layout(const std::map<InstanceId, Instance>& instances, const MaterialTable& table) {
  std::map<const MeshGeometry*, std::uint32_t> first_materials;
  std::map<std::pair<BandValues, BandValues>, std::uint16_t> indices;
  double scattering_m2 = 0;

  for (const auto& [id, instance] : instances) {
    const MeshGeometry& mesh = *instance.mesh;
    if (mesh.triangle_count() == 0) continue;
    Position translation_m = instance.transform.translation_m;
    for (int row = 0; row < 3; ++row) {
      translation_m[row] =
          std::inner_product(mesh.offset_m().begin(), mesh.offset_m().end(),
                             instance.transform.linear[row].begin(), translation_m[row]);
    }
    if (meshes.empty()) origin_m = translation_m;

    const auto [first, is_new_mesh] = first_materials.emplace(&mesh, material_map.size());
    for (std::size_t i = 0; is_new_mesh && i < mesh.material_names().size(); ++i) {
      const Material material = ResolveMaterial(table, mesh.material_names()[i]);
      const auto [index, is_new] =
          indices.emplace(std::pair(material.absorption, material.scattering), materials.size());
      if (is_new) materials.push_back(material);
      material_map.push_back(index->second);
    }
    if (materials.size() > kMaxMaterials) {
      throw std::length_error("the world uses more than " + std::to_string(kMaxMaterials) +
                              " distinct materials");
    }

    const double area_scale = std::pow(std::fabs(Determinant(instance.transform)), 2.0 / 3);
    for (std::size_t i = 0; i < mesh.material_names().size(); ++i) {
      const double part_m2 = area_scale * mesh.area_by_material_m2()[i];
      area_m2 += part_m2;
      scattering_m2 +=
          part_m2 * std::ranges::min(materials[material_map[first->second + i]].scattering);
    }
    meshes.push_back(instance.mesh);
    placements.push_back(Place(instance.transform, ToEngine(translation_m), first->second));
  }
  if (area_m2 > 0) mean_scattering = scattering_m2 / area_m2;
}

Vec3 Layout::ToEngine(const Position& position_m) const {
  return {static_cast<float>(position_m[0] - origin_m[0]),
          static_cast<float>(position_m[1] - origin_m[1]),
          static_cast<float>(position_m[2] - origin_m[2])};
}

}  // namespace earshot
