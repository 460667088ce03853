#pragma once

#include <memory>

#include "engine/math/box.h"

// Covers the differences between Embree 3 and Embree 4.
#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

namespace earshot {

// One for the process. It builds on the calling thread's TBB arena.
RTCDevice EmbreeDevice();

// Throws std::bad_alloc or std::runtime_error if a call on this thread failed since the last check.
void CheckEmbree();

struct ReleaseEmbreeScene {
  void operator()(RTCScene scene) const { rtcReleaseScene(scene); }
};
using EmbreeSceneHandle = std::unique_ptr<RTCSceneTy, ReleaseEmbreeScene>;

// An empty scene in which no ray slips between two triangles that share an edge.
EmbreeSceneHandle NewEmbreeScene();

// Commits `geometry` and hands it over to `scene`.
void AttachToEmbreeScene(RTCScene scene, RTCGeometry geometry, unsigned number);

// Calls `stop(instance, triangle)` for each triangle that meets `box`, and for some near it, until
// it returns true.
template <typename Stop>
bool AnyEmbreeTriangle(RTCScene scene, const Box& box, const Stop& stop) {
  struct Search {
    const Stop& stop;
    bool has_stopped = false;
  } search = {stop};
  const auto offer = [](RTCPointQueryFunctionArguments* arguments) {
    Search& own = *static_cast<Search*>(arguments->userPtr);
    own.has_stopped = own.has_stopped || own.stop(arguments->context->instID[0], arguments->primID);
    if (own.has_stopped) arguments->query->radius = 0;
    return own.has_stopped;
  };
  const Vec3 half = (box.high - box.low) * 0.5f, centre = box.low + half;
  RTCPointQuery sphere = {centre.x, centre.y, centre.z, 0, 1.001f * Length(half)};
  RTCPointQueryContext context;
  rtcInitPointQueryContext(&context);
  rtcPointQuery(scene, &sphere, &context, offer, &search);
  return search.has_stopped;
}

// One ray's query. If `filters`, a hit counts only where `accept(hit, distance)` is true.
template <typename Accept>
class EmbreeQuery {
 public:
  EmbreeQuery(const Accept& accept, bool filters)
      : accept_(&accept), filter_(filters ? &Filter : nullptr) {
#if RTC_VERSION_MAJOR >= 4
    rtcInitRayQueryContext(&context_);
#else
    rtcInitIntersectContext(&context_);
    context_.filter = filter_;
#endif
  }

#if RTC_VERSION_MAJOR >= 4
  void Intersect(RTCScene scene, RTCRayHit* query) {
    auto arguments = Arguments<RTCIntersectArguments>();
    rtcIntersect1(scene, query, &arguments);
  }
  void Occlude(RTCScene scene, RTCRay* query) {
    auto arguments = Arguments<RTCOccludedArguments>();
    rtcOccluded1(scene, query, &arguments);
  }
#else
  void Intersect(RTCScene scene, RTCRayHit* query) { rtcIntersect1(scene, &context_, query); }
  void Occlude(RTCScene scene, RTCRay* query) { rtcOccluded1(scene, &context_, query); }
#endif

 private:
  static void Filter(const RTCFilterFunctionNArguments* arguments) {
    const Accept& accept = *reinterpret_cast<const EmbreeQuery*>(arguments->context)->accept_;
    if (!accept(*reinterpret_cast<const RTCHit*>(arguments->hit),
                reinterpret_cast<const RTCRay*>(arguments->ray)->tfar)) {
      arguments->valid[0] = 0;
    }
  }

  // The context comes first, so that Filter() can find the rest from it.
#if RTC_VERSION_MAJOR >= 4
  template <typename Kind>
  Kind Arguments() {
    return {.flags = filter_ ? RTC_RAY_QUERY_FLAG_INVOKE_ARGUMENT_FILTER : RTC_RAY_QUERY_FLAG_NONE,
            .feature_mask = RTC_FEATURE_FLAG_ALL,
            .context = &context_,
            .filter = filter_};
  }

  RTCRayQueryContext context_;
#else
  RTCIntersectContext context_;
#endif
  const Accept* accept_;
  RTCFilterFunctionN filter_;
};

}  // namespace earshot
