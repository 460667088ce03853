#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/geometry/embree.h"
#include "engine/geometry/layout.h"
#include "engine/physics/ray.h"

namespace earshot {

class CpuDevice;

// A layout as Embree traces it. Each mesh's own tree is shared, not rebuilt.
class EmbreeScene {
  struct Part {
    Matrix3 cofactors;
    Walls walls;
    const std::uint16_t* tags;
    const std::uint16_t* material_map;
    OwnerId owner;
  };

 public:
  class Tracer {
   public:
    explicit Tracer(const EmbreeScene* scene, OwnerId ignored = 0)
        : scene_(scene),
          ignored_(ignored),
          filters_(ignored != 0 || (scene->layout_ && scene->layout_->ignores_materials)) {}

    [[nodiscard]] Tracer Ignoring(OwnerId owner) const {
      return owner == ignored_ ? *this : Tracer(scene_, owner);
    }

    [[nodiscard]] Hit Intersect(Vec3 origin, Vec3 direction, float max_m) const {
      RTCRayHit query;
      query.ray = MakeRay(origin, direction, max_m);
      query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
      query.hit.instID[0] = RTC_INVALID_GEOMETRY_ID;
      EmbreeQuery([this](const RTCHit& hit, float /*distance_m*/) { return Counts(hit); }, filters_)
          .Intersect(scene_->root_, &query);
      if (query.hit.geomID == RTC_INVALID_GEOMETRY_ID) return Miss(max_m);
      return ToHit(query.hit, query.ray.tfar, direction);
    }

    [[nodiscard]] bool Occluded(Vec3 origin, Vec3 direction, float max_m) const {
      RTCRay ray = MakeRay(origin, direction, max_m);
      EmbreeQuery([this](const RTCHit& hit, float /*distance_m*/) { return Counts(hit); }, filters_)
          .Occlude(scene_->root_, &ray);
      return ray.tfar < 0;
    }

    template <typename Stop>
    [[nodiscard]] bool AnyHit(Vec3 origin, Vec3 direction, float max_m, const Stop& stop) const {
      RTCRay ray = MakeRay(origin, direction, max_m);
      const auto accept = [&](const RTCHit& hit, float distance_m) {
        return Counts(hit) && stop(ToHit(hit, distance_m, direction));
      };
      EmbreeQuery(accept, true).Occlude(scene_->root_, &ray);
      return ray.tfar < 0;
    }

   private:
    static RTCRay MakeRay(Vec3 origin, Vec3 direction, float max_m) {
      return {origin.x,    origin.y, origin.z, 0,     direction.x, direction.y,
              direction.z, 0,        max_m,    kNone, 0,           0};
    }

    [[nodiscard]] const Part& PartOf(const RTCHit& hit) const {
      return scene_->parts_[scene_->instances_ ? hit.instID[0] : 0];
    }
    [[nodiscard]] bool Counts(const RTCHit& hit) const {
      const Part& part = PartOf(hit);
      return (ignored_ == 0 || part.owner != ignored_) &&
             part.material_map[part.tags[hit.primID] % kMirrorTag] != kOpenAir;
    }
    [[nodiscard]] Hit ToHit(const RTCHit& hit, float distance_m, Vec3 direction) const {
      const Part& part = PartOf(hit);
      return MakeHit(distance_m, direction, part.cofactors * Vec3{hit.Ng_x, hit.Ng_y, hit.Ng_z},
                     part.tags[hit.primID], part.material_map, part.walls);
    }

    const EmbreeScene* scene_;
    OwnerId ignored_;
    bool filters_;
  };

  explicit EmbreeScene(const CpuDevice& /*device*/) {}
  EmbreeScene(const EmbreeScene&) = delete;
  EmbreeScene& operator=(const EmbreeScene&) = delete;

  void Set(const std::shared_ptr<const Layout>& layout);

  [[nodiscard]] Tracer tracer() const { return Tracer(this); }

 private:
  std::shared_ptr<const Layout> layout_;
  std::vector<Part> parts_;
  EmbreeSceneHandle instances_;  // Null when the world is one mesh as it stands.
  RTCScene root_ = nullptr;
};

}  // namespace earshot
