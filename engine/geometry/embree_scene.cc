#include "engine/geometry/embree_scene.h"

#include <array>

#include "engine/geometry/mesh_geometry.h"

namespace earshot {
namespace {

std::array<float, 12> ColumnMajor(const Placement& placement) {
  const auto& [x, y, z] = placement.linear;
  const Vec3 t = placement.translation;
  return {x.x, x.y, x.z, y.x, y.y, y.z, z.x, z.y, z.z, t.x, t.y, t.z};
}

constexpr std::array<float, 12> kIdentity = {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};

}  // namespace

void EmbreeScene::Set(const std::shared_ptr<const Layout>& layout) {
  instances_.reset();
  parts_.clear();
  layout_ = layout;
  const std::vector<Placement>& placements = layout_->placements;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    parts_.push_back({placements[i].cofactors, placements[i].walls,
                      layout_->meshes[i]->tags().data(),
                      &layout_->material_map[placements[i].first_material], placements[i].owner});
  }
  if (placements.size() == 1 && ColumnMajor(placements[0]) == kIdentity) {
    root_ = layout_->meshes[0]->embree_scene();
    return;
  }

  instances_ = NewEmbreeScene();
  root_ = instances_.get();
  for (std::size_t i = 0; i < placements.size(); ++i) {
    RTCGeometry instance = rtcNewGeometry(EmbreeDevice(), RTC_GEOMETRY_TYPE_INSTANCE);
    rtcSetGeometryInstancedScene(instance, layout_->meshes[i]->embree_scene());
    rtcSetGeometryTransform(instance, 0, RTC_FORMAT_FLOAT3X4_COLUMN_MAJOR,
                            ColumnMajor(placements[i]).data());
    AttachToEmbreeScene(root_, instance);
  }
  rtcCommitScene(root_);
  CheckEmbree();
}

}  // namespace earshot
