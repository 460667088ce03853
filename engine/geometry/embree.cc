#include "engine/geometry/embree.h"

#include <new>
#include <stdexcept>
#include <string>

namespace earshot {

RTCDevice EmbreeDevice() {
  // Never released: meshes held by static objects may outlive any owner.
  // On some processors Embree would keep to four-wide trees to spare the clock, but the stages use
  // AVX2 anyway.
  static RTCDevice device = rtcNewDevice("frequency_level=simd256");
  return device;
}

void CheckEmbree() {
  const RTCError error = rtcGetDeviceError(EmbreeDevice());
  if (error == RTC_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (error != RTC_ERROR_NONE) throw std::runtime_error("Embree error " + std::to_string(error));
}

EmbreeSceneHandle NewEmbreeScene() {
  EmbreeSceneHandle scene(rtcNewScene(EmbreeDevice()));
  CheckEmbree();
#if RTC_VERSION_MAJOR >= 4
  constexpr RTCSceneFlags kFilters = RTC_SCENE_FLAG_FILTER_FUNCTION_IN_ARGUMENTS;
#else
  constexpr RTCSceneFlags kFilters = RTC_SCENE_FLAG_CONTEXT_FILTER_FUNCTION;
#endif
  rtcSetSceneFlags(scene.get(), RTC_SCENE_FLAG_ROBUST | kFilters);
  rtcSetSceneBuildQuality(scene.get(), RTC_BUILD_QUALITY_HIGH);
  return scene;
}

void AttachToEmbreeScene(RTCScene scene, RTCGeometry geometry, unsigned number) {
  rtcCommitGeometry(geometry);
  rtcAttachGeometryByID(scene, geometry, number);
  rtcReleaseGeometry(geometry);
}

}  // namespace earshot
