#pragma once

#include <cstdint>

#include "engine/stages/aim.h"
#include "engine/stages/legs.h"

// The rays that listeners and sources really trace at each update, put in the forms that the later
// stages read. Everything beyond their first diffuse bounce comes from the link graph.
namespace earshot {

struct alignas(32) LegDetail {
  PackedBands energy;  // Times the ray's solid angle.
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
    const Aim& aim = traced.rays.aims[chain];
    const float spacing = std::sqrt(aim.solid_angle);
    Leg leg = {start.origin, 0, start.direction, 0};
    const ChainHit& first_hit = traced.hits[first];
    first_bounces.Set(chain,
                      {first_hit.point, first_hit.length_m,
                       Mirror(start.direction, first_hit.normal), kMaxPathMetres},
                      spacing);
    RayEnergy energy;
    energy.Attenuate(Splat(aim.solid_angle));
    energy.StartChain(aim.luck);
    for (std::uint32_t i = first; i < end; ++i) {
      const ChainHit& hit = traced.hits[i];
      leg.length_m = hit.length_m;
      points[i] = leg.origin + leg.direction * leg.length_m;
      if (i > first) {
        legs.Set(i - chain - 1, leg, spacing);
        leg_details[i - chain - 1] = {Pack(energy.value()), aim.bearing,
                                      static_cast<int>(i - first), i};
      }
      if (hit.is_last) break;
      energy.Attenuate(haze.Passed(leg.origin, hit.point));
      energy.Bounce(surfaces[hit.material]);
      leg = {hit.point, leg.start_m + hit.length_m, Mirror(leg.direction, hit.normal), 0};
    }
  }

  TracedRays traced;
  const Surface* surfaces;
  Haze haze;
  Vec3* points;
  LegList legs;
  LegList first_bounces;  // By chain: where its first hit would mirror it, whatever its luck.
  LegDetail* leg_details;
};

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
    float sum_m = 0;
    float nearest_m = kInfinity;
    traced.ForEachRay(source, [&](const Aim& aim, const ChainHit& hit) {
      sum_m += aim.solid_angle * Min(hit.length_m, 20.0f);
      nearest_m = Min(nearest_m, hit.length_m);
    });
    const float radius_m = Clamp(0.33f * sum_m / (4 * kPi), 0.05f, 3.0f);
    detectors[source] = {radius_m, 0.9f * nearest_m,
                         Max(traced.VolumeInView(source, radius_m), 1e-6f)};
  }

  TracedRays traced;
  Detector* detectors;
};

}  // namespace earshot
