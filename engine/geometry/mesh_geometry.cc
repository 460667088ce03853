#include "engine/geometry/mesh_geometry.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/geometry/mirrors.h"
#include "engine/geometry/topology.h"
#include "engine/physics/ray.h"

namespace earshot {
namespace {

void Commit(RTCScene scene) {
  rtcCommitScene(scene);
  CheckEmbree();
}

}  // namespace

MeshGeometry::MeshGeometry(MeshData data)
    : vertices_(std::move(data.vertices_m)),
      triangles_(std::move(data.triangles)),
      material_names_(std::move(data.material_names)),
      scene_(NewEmbreeScene()) {
  if (material_names_.empty()) material_names_.emplace_back();
  areas_m2_.resize(material_names_.size());
  tags_.reserve(triangles_.size());
  for (std::size_t i = 0; i < triangles_.size(); ++i) {
    const auto [a, b, c] = Corners(i);
    const float area_m2 = Length(Cross(b - a, c - a)) / 2;
    if (area_m2 < 1e-12f) continue;
    const std::uint32_t material = data.triangle_materials.empty() ? 0 : data.triangle_materials[i];
    areas_m2_[material] += area_m2;
    triangles_[tags_.size()] = triangles_[i];
    tags_.push_back(static_cast<std::uint16_t>(material));
  }
  triangles_.resize(tags_.size());

  if (triangles_.empty()) {
    Commit(scene_.get());
    return;
  }

  Recentre();
  for (std::size_t i = 0; i < triangles_.size(); ++i) {
    for (const Vec3 corner : Corners(i)) bounds_.Include(corner);
  }
  const std::size_t vertex_count = vertices_.size();
  vertices_.reserve(vertex_count + 1);
  vertices_.emplace_back();  // Embree reads 16 bytes at the last vertex.
  const auto build_tree = [&] {
    RTCGeometry geometry = rtcNewGeometry(EmbreeDevice(), RTC_GEOMETRY_TYPE_TRIANGLE);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                               vertices_.data(), 0, sizeof(vertices_[0]), vertex_count);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                               triangles_.data(), 0, sizeof(triangles_[0]), triangles_.size());
    AttachToEmbreeScene(scene_.get(), geometry, 0);
    Commit(scene_.get());
  };
  // Much of this is serial, so Embree has the other threads meanwhile.
  const auto study_surfaces = [&] {
    const std::vector<std::uint32_t> next_sides =
        LinkSides(Weld(vertices_, triangles_), vertices_.size());
    std::vector<bool> is_mirror;
    tbb::parallel_invoke([&] { is_mirror = FindMirrors(vertices_, triangles_, next_sides); },
                         [&] { edges_ = FindEdges(*this, next_sides); });
    for (std::size_t i = 0; i < tags_.size(); ++i) tags_[i] |= is_mirror[i] ? kMirrorTag : 0;
  };
  tbb::parallel_invoke(build_tree, study_surfaces);
}

// Steps of a kilometre leave an ordinary mesh as it is.
void MeshGeometry::Recentre() {
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(vertices_, {}, [&](const auto& vertex) { return vertex[axis]; });
    const float offset_m = 1024 * std::trunc((low[axis] + high[axis]) / 2048);
    for (auto& vertex : vertices_) vertex[axis] -= offset_m;
    offset_m_[axis] = offset_m;
  }
}

}  // namespace earshot
