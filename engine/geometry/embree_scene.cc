#include "engine/geometry/embree_scene.h"

#include <algorithm>
#include <array>
#include <utility>

namespace earshot {
namespace {

std::array<float, 12> ColumnMajor(const Placement& placement) {
  const auto& [x, y, z] = placement.linear;
  const Vec3 t = placement.translation;
  return {x.x, x.y, x.z, y.x, y.y, y.z, z.x, z.y, z.z, t.x, t.y, t.z};
}

constexpr std::array<float, 12> kIdentity = {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};

}  // namespace

EmbreeScene::Group::Group(const Layout& layout, std::uint32_t first, std::uint32_t end,
                          std::uint32_t except) {
  std::vector<std::uint32_t> members;
  std::vector<Box> boxes;
  for (std::uint32_t i = first; i < end; ++i) {
    if (i == except) continue;
    members.push_back(i);
    boxes.push_back(layout.BoxOf(i));
  }
  if (members.empty()) return;
  layer = {.bounds = BoxSet::Pack(MergeBoxes(boxes, BoxSet::kLanes))[0],
           .scene = layout.meshes[members[0]]->embree_scene(),
           .first = members[0],
           .is_instanced = members.size() > 1};
  if (!layer.is_instanced) return;

  tree = NewEmbreeScene();
  layer.scene = tree.get();
  for (const std::uint32_t i : members) {
    RTCGeometry instance = rtcNewGeometry(EmbreeDevice(), RTC_GEOMETRY_TYPE_INSTANCE);
    rtcSetGeometryInstancedScene(instance, layout.meshes[i]->embree_scene());
    rtcSetGeometryTransform(instance, 0, RTC_FORMAT_FLOAT3X4_COLUMN_MAJOR,
                            ColumnMajor(layout.placements[i]).data());
    AttachToEmbreeScene(layer.scene, instance, i - layer.first);
  }
  rtcCommitScene(layer.scene);
  CheckEmbree();
}

void EmbreeScene::Set(const std::shared_ptr<const Layout>& layout) {
  const std::shared_ptr<const Layout> old = std::exchange(layout_, layout);
  const auto count = static_cast<std::uint32_t>(layout->placements.size());
  layers_.clear();
  parts_.clear();
  std::uint32_t largest = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    const Placement& placement = layout->placements[i];
    parts_.push_back({&placement, layout->meshes[i]->tags().data(),
                      &layout->material_map[placement.first_material]});
    if (layout->meshes[i]->triangle_count() > layout->meshes[largest]->triangle_count())
      largest = i;
  }

  const std::uint32_t left_out = largest < layout->settled_count ? largest : kNone;
  if (std::exchange(left_out_, left_out) != left_out || !layout->IsSettledAs(old.get()))
    settled_ = Group(*layout, 0, layout->settled_count, largest);
  loose_ = Group(*layout, layout->settled_count, count, largest);
  for (Layer layer : {Group(*layout, largest, Min(largest + 1, count), kNone).layer, settled_.layer,
                      loose_.layer}) {
    if (layer.scene == nullptr) continue;
    const Placement& placement = layout->placements[layer.first];
    if (!layer.is_instanced && ColumnMajor(placement) != kIdentity) layer.placement = &placement;
    layer.is_largest = layers_.empty();
    layers_.push_back(layer);
  }
}

}  // namespace earshot
