#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/geometry/edges.h"
#include "engine/geometry/embree.h"
#include "engine/math/box.h"
#include "packet/scene.h"

namespace earshot {

// A validated mesh as the back ends read it. Triangles of no area are left out.
class MeshGeometry {
 public:
  explicit MeshGeometry(MeshData data);

  [[nodiscard]] std::size_t triangle_count() const { return triangles_.size(); }
  [[nodiscard]] std::array<Vec3, 3> Corners(std::size_t triangle) const {
    const auto corner = [&](int i) {
      const auto [x, y, z] = vertices_[triangles_[triangle][i]];
      return Vec3{x, y, z};
    };
    return {corner(0), corner(1), corner(2)};
  }
  // For each triangle; see kMirrorTag.
  [[nodiscard]] const std::vector<std::uint16_t>& tags() const { return tags_; }
  // What has been taken off every vertex, so that a mesh modelled far out is traced near zero.
  [[nodiscard]] const Position& offset_m() const { return offset_m_; }
  [[nodiscard]] const Box& bounds() const { return bounds_; }
  [[nodiscard]] const std::vector<std::string>& material_names() const { return material_names_; }
  [[nodiscard]] const std::vector<double>& area_by_material_m2() const { return areas_m2_; }
  [[nodiscard]] const MeshEdges& edges() const { return edges_; }
  [[nodiscard]] RTCScene embree_scene() const { return scene_.get(); }

 private:
  void Recentre();

  std::vector<std::array<float, 3>> vertices_;
  std::vector<std::array<std::uint32_t, 3>> triangles_;
  std::vector<std::uint16_t> tags_;
  Position offset_m_{};
  Box bounds_;
  std::vector<std::string> material_names_;
  std::vector<double> areas_m2_;
  MeshEdges edges_;
  EmbreeSceneHandle scene_;
};

}  // namespace earshot
