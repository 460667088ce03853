#pragma once

#include <cstdint>

#include "engine/stages/links.h"

// The rays that listeners and sources really trace at each update, put in the forms that the later
// stages read. Everything beyond their first diffuse bounce comes from the link graph.
namespace earshot {

// The chains of all listeners, or of all sources.
struct TracedRays {
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t FirstHit(std::uint32_t endpoint,
                                                           std::uint32_t ray = 0) const {
    return starts[endpoint * rays.count + ray];
  }

  EndpointRays rays;
  const std::uint32_t* starts;  // For each chain, and one more.
  const ChainHit* hits;
  const std::uint32_t* patches;  // For each hit.
};

// A straight piece of a listener's ray, which leaves a mirror bounce unless it is the first.
struct alignas(16) Leg {
  Vec3 origin;
  float start_m;  // Along the ray.
  Vec3 direction;
  float length_m;
};

// One item for each of the listeners' chains; the outputs are by hit.
struct PrepareListenerRaysStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t chain) const {
    const ChainStart start = traced.rays(chain);
    chains[chain] = {traced.starts[chain], start.luck};
    Leg leg = {start.origin, 0, start.direction, 0};
    RayEnergy energy;
    for (std::uint32_t i = traced.starts[chain]; i < traced.starts[chain + 1]; ++i) {
      const ChainHit& hit = traced.hits[i];
      leg.length_m = hit.length_m;
      legs[i] = leg;
      leg_energies[i] = Pack(energy.value());
      leg_orders[i] = static_cast<std::uint8_t>(i - traced.starts[chain]);
      if (traced.patches != nullptr) links[i] = MakeLink(hit, traced.patches[i]);
      if (hit.is_last) break;
      energy.Bounce(surfaces[hit.material], start.luck);
      leg = {hit.point, leg.start_m + hit.length_m, Mirror(leg.direction, hit.normal), 0};
    }
  }

  TracedRays traced;
  const Surface* surfaces;
  CachedChain* chains;
  Link* links;
  Leg* legs;
  PackedBands* leg_energies;
  std::uint8_t* leg_orders;  // The number of bounces before the leg.
};

// The radiance that one hit of a source's ray adds to its patch.
struct alignas(32) Deposit {
  PackedBands radiance;
  float mean;  // Over the bands.
  float distance_m;
  bool is_first;  // The ray came straight from the source.
};

// One item for each of the sources' chains; the output is by hit.
struct DepositStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t chain) const {
    const float luck = traced.rays(chain).luck;
    // A source of power 4 pi gives 1 at 1 m, and a diffuse surface's radiance is its exitance / pi.
    const float per_ray = 4 / static_cast<float>(traced.rays.count);
    const std::uint32_t first = traced.starts[chain];
    RayEnergy energy;
    float distance_m = 0;
    for (std::uint32_t i = first; i < traced.starts[chain + 1]; ++i) {
      const ChainHit& hit = traced.hits[i];
      if (hit.material == kOpenAir) break;
      const Surface& surface = surfaces[hit.material];
      distance_m += hit.length_m;
      if (traced.patches[i] != kNone) {
        const Bands scattered =
            i - first + 1 == kMaxChainHits ? surface.reflected : surface.Diffuse();
        const Bands radiance =
            energy.value() * scattered * (per_ray / patches[traced.patches[i]].area_m2);
        deposits[i] = {Pack(radiance), MeanOf(radiance), distance_m, i == first};
      }
      energy.Bounce(surface, luck);
    }
  }

  TracedRays traced;
  const Surface* surfaces;
  const Patch* patches;
  Deposit* deposits;
};

// A sphere round a source that counts the mirror paths passing through it.
struct Detector {
  float radius_m;
  float clear_m;    // No surface is this near the source.
  float volume_m3;  // Of the part that the source sees.
};

// One item for each source.
struct SizeDetectorStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t source) const {
    const auto count = static_cast<float>(traced.rays.count);
    const auto depth_m = [&](std::uint32_t ray) {
      return traced.hits[traced.FirstHit(source, ray)].length_m;
    };
    float sum_m = 0;
    float nearest_m = kInfinity;
    for (std::uint32_t ray = 0; ray < traced.rays.count; ++ray) {
      sum_m += Min(depth_m(ray), 20.0f);
      nearest_m = Min(nearest_m, depth_m(ray));
    }
    const float radius_m = Clamp(0.33f * sum_m / count, 0.05f, 3.0f);
    float cubes = 0;
    for (std::uint32_t ray = 0; ray < traced.rays.count; ++ray) {
      const float reach_m = Min(depth_m(ray), radius_m);
      cubes += reach_m * reach_m * reach_m;
    }
    detectors[source] = {radius_m, 0.9f * nearest_m, Max(4 * kPi / 3 * cubes / count, 1e-6f)};
  }

  TracedRays traced;
  Detector* detectors;
};

}  // namespace earshot
