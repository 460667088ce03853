#pragma once

#include <cstdint>

#include "engine/stages/legs.h"
#include "engine/stages/links.h"
#include "engine/stages/pair.h"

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

struct alignas(32) LegDetail {
  PackedBands energy;
  Bearing bearing;
  int bounces;        // Before the leg.
  std::uint32_t hit;  // At its end.
};

// One item for each of the listeners' chains. Each chain's first leg is left out of `legs`.
struct PrepareListenerRaysStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t chain) const {
    const ChainStart start = traced.rays(chain);
    if (!start.is_needed) return;
    const std::uint32_t first = traced.starts[chain];
    const std::uint32_t end = traced.starts[chain + 1];
    if (traced.patches != nullptr) {
      chains[chain] = StoreChain(traced.hits, traced.patches, first, end, start.luck, links, first);
    }
    bearings[chain] = Bearing(start.direction, chain % traced.rays.count);
    Leg leg = {start.origin, 0, start.direction, 0};
    const ChainHit& first_hit = traced.hits[first];
    first_bounces.Set(chain, {first_hit.point, first_hit.length_m,
                              Mirror(start.direction, first_hit.normal), kMaxPathMetres});
    RayEnergy energy;
    for (std::uint32_t i = first; i < end; ++i) {
      const ChainHit& hit = traced.hits[i];
      leg.length_m = hit.length_m;
      points[i] = leg.origin + leg.direction * leg.length_m;
      if (i > first) {
        legs.Set(i - chain - 1, leg);
        leg_details[i - chain - 1] = {Pack(energy.value()), bearings[chain],
                                      static_cast<int>(i - first), i};
      }
      if (hit.is_last) break;
      energy.Attenuate(haze.Passed(leg.origin, hit.point));
      energy.Bounce(surfaces[hit.material], start.luck);
      leg = {hit.point, leg.start_m + hit.length_m, Mirror(leg.direction, hit.normal), 0};
    }
  }

  TracedRays traced;
  const Surface* surfaces;
  Haze haze;
  CachedChain* chains;
  Bearing* bearings;
  Link* links;
  Vec3* points;
  LegList legs;
  LegList first_bounces;  // By chain: where its first hit would mirror it, whatever its luck.
  LegDetail* leg_details;
};

inline constexpr int kMaxExactBounces = 2;

// The listeners' rays, and those of their legs that leave a mirror bounce.
struct ListenerLegs {
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t FirstLeg(std::uint32_t listener) const {
    return traced.FirstHit(listener) - listener * traced.rays.count;
  }

  // Whether the leg follows one or two bounces off mirrors, so that its path has an image source.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsExact(const LegDetail& leg) const {
    return leg.bounces <= kMaxExactBounces && traced.hits[leg.hit - leg.bounces].is_mirror &&
           traced.hits[leg.hit - 1].is_mirror;
  }

  TracedRays traced;
  const Vec3* points;  // For each hit, on the surface itself.
  LegList legs;
  LegList first_bounces;
  const LegDetail* details;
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
    if (!traced.rays.endpoints[source].is_needed) return;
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
