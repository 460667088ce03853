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
 public:
  class Tracer {
   public:
    explicit Tracer(const EmbreeScene* scene) : scene_(scene) {}

    [[nodiscard]] Hit Intersect(Vec3 origin, Vec3 direction, float max_m) const {
      RTCRayHit query;
      query.ray = MakeRay(origin, direction, max_m);
      query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
      query.hit.instID[0] = RTC_INVALID_GEOMETRY_ID;
      EmbreeIntersect(scene_->root_, &query);
      if (query.hit.geomID == RTC_INVALID_GEOMETRY_ID) return Miss(max_m);
      const Part& part = scene_->parts_[scene_->instances_ ? query.hit.instID[0] : 0];
      const Vec3 cross = {query.hit.Ng_x, query.hit.Ng_y, query.hit.Ng_z};
      return MakeHit(query.ray.tfar, direction, part.cofactors * cross, part.tags[query.hit.primID],
                     part.material_map);
    }

    [[nodiscard]] bool Occluded(Vec3 origin, Vec3 direction, float max_m) const {
      RTCRay ray = MakeRay(origin, direction, max_m);
      EmbreeOccluded(scene_->root_, &ray);
      return ray.tfar < 0;
    }

   private:
    static RTCRay MakeRay(Vec3 origin, Vec3 direction, float max_m) {
      return {origin.x,    origin.y, origin.z, 0,     direction.x, direction.y,
              direction.z, 0,        max_m,    kNone, 0,           0};
    }

    const EmbreeScene* scene_;
  };

  explicit EmbreeScene(const CpuDevice& /*device*/) {}
  EmbreeScene(const EmbreeScene&) = delete;
  EmbreeScene& operator=(const EmbreeScene&) = delete;

  void Set(const std::shared_ptr<const Layout>& layout);

  [[nodiscard]] Tracer tracer() const { return Tracer(this); }

 private:
  struct Part {
    Matrix3 cofactors;
    const std::uint16_t* tags;
    const std::uint16_t* material_map;
  };

  std::shared_ptr<const Layout> layout_;
  std::vector<Part> parts_;
  EmbreeSceneHandle instances_;  // Null when the world is one mesh as it stands.
  RTCScene root_ = nullptr;
};

}  // namespace earshot
