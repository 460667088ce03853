#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/geometry/embree.h"
#include "engine/math/vec3.h"
#include "packet/scene.h"

namespace earshot {

// A validated mesh as the back ends read it. Triangles of no area are left out.
class MeshGeometry {
 public:
  explicit MeshGeometry(MeshData data);

  [[nodiscard]] std::size_t triangle_count() const { return triangles_.size(); }
  [[nodiscard]] std::array<Vec3, 3> Corners(std::size_t triangle) const;
  // For each triangle, an index into material_names().
  [[nodiscard]] const std::vector<std::uint16_t>& materials() const { return materials_; }
  [[nodiscard]] const std::vector<std::string>& material_names() const { return material_names_; }
  [[nodiscard]] const std::vector<double>& area_by_material_m2() const { return areas_m2_; }
  [[nodiscard]] RTCScene embree_scene() const { return scene_.get(); }

 private:
  std::vector<std::array<float, 3>> vertices_;
  std::vector<std::array<std::uint32_t, 3>> triangles_;
  std::vector<std::uint16_t> materials_;
  std::vector<std::string> material_names_;
  std::vector<double> areas_m2_;
  EmbreeSceneHandle scene_;
};

}  // namespace earshot
