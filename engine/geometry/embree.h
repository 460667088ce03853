#pragma once

#include <memory>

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

// Commits `geometry` and hands it over to `scene`. Geometries are numbered from 0 as they come.
void AttachToEmbreeScene(RTCScene scene, RTCGeometry geometry);

inline void EmbreeIntersect(RTCScene scene, RTCRayHit* query) {
#if RTC_VERSION_MAJOR >= 4
  rtcIntersect1(scene, query);
#else
  RTCIntersectContext context;
  rtcInitIntersectContext(&context);
  rtcIntersect1(scene, &context, query);
#endif
}

inline void EmbreeOccluded(RTCScene scene, RTCRay* query) {
#if RTC_VERSION_MAJOR >= 4
  rtcOccluded1(scene, query);
#else
  RTCIntersectContext context;
  rtcInitIntersectContext(&context);
  rtcOccluded1(scene, &context, query);
#endif
}

}  // namespace earshot
