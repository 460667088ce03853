#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "engine/pipeline/pipeline.h"
#include "engine/pipeline/router.h"
#include "engine/pipeline/visibility_cache.h"

namespace earshot {

// What a world's updates and its queries share. `Device` runs the stages and holds their memory,
// and `Scene` holds the geometry in the form that its tracer reads.
template <typename Device, typename Scene>
struct Venue {
  using Tracer = decltype(std::declval<Scene>().tracer());

  template <typename... DeviceArguments>
  explicit Venue(const WorldOptions& options, DeviceArguments... arguments)
      : settings(options.trace),
        device(arguments...),
        router(device, options.spreads_fills),
        cache(device, options.trace.seed, options.spreads_fills) {}

  // See Pipeline.
  bool SetLayout(const std::shared_ptr<const Layout>& new_layout, const Changes& changes) {
    layout = new_layout;
    host_surfaces.clear();
    for (const Material& material : layout->materials) host_surfaces.push_back(SurfaceOf(material));
    surfaces.Write(host_surfaces);
    scene.Set(layout);
    router.SetLayout(scene, layout, changes);
    return cache.SetLayout(CacheEffortFor(settings.quality, *layout), changes, surfaces.data());
  }

  const TraceSettings settings;
  Device device;
  Scene scene{device};
  Router<Device> router;
  VisibilityCache<Device> cache;
  std::shared_ptr<const Layout> layout;
  std::vector<Surface> host_surfaces;
  Buffer<Surface, Device> surfaces{device};
  ChainTracer<Device> chain_tracer{device};
};

}  // namespace earshot
