#pragma once

#include <cstdint>

#include "engine/math/sampling.h"
#include "engine/physics/ray.h"
#include "engine/physics/scattering.h"
#include "engine/stages/endpoint.h"

// A stage is a value whose call operator does one item of work; a device calls it for every index
// at once. Items write only to their own outputs, so results do not depend on the order.
//
// These stages trace chains: a ray and its mirror reflections, up to its first diffuse bounce.
namespace earshot {

// The last bounce of a chain this long is made diffuse, which keeps its energy.
inline constexpr std::uint32_t kMaxChainHits = 48;

struct ChainStart {
  Vec3 origin;
  Vec3 direction;
  float luck;  // See RayEnergy.
  OwnerId owner = 0;
  bool is_needed = true;  // Or else it escapes at once.
};

struct alignas(16) ChainHit {
  Vec3 point;  // Just off the surface, or where a ray that escaped gave up.
  float length_m;
  Vec3 normal;
  std::uint16_t material;  // kOpenAir if the ray escaped.
  bool is_mirror : 1;
  bool is_last : 1;
  std::uint8_t part;  // Of its patch, once that is found.
};

// One item for each of `batch` chains from `first`.
template <typename Tracer, typename Rays>
struct TraceChainsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    auto [origin, direction, luck, owner, is_needed] = rays(first + item);
    const Tracer own = tracer.Ignoring(owner);
    Bands survival = Splat(1);
    std::uint32_t count = 0;
    for (bool is_last = false; !is_last; ++count) {
      const Hit hit = is_needed ? own.Intersect(origin, direction, kMaxPathMetres) : Miss(0);
      is_last = !hit.found() || count + 1 == kMaxChainHits;
      if (hit.found()) {
        survival = survival * surfaces[hit.material].mirrored;
        is_last |= (Rays::kServesAnyMixture ? MaxOf(survival) : MeanOf(survival)) <= luck;
        origin = PointBefore(hit, origin, direction);
        direction = Mirror(direction, hit.normal);
      } else {
        origin = origin + direction * hit.distance_m;
      }
      scratch[count * batch + item] = {origin,        hit.distance_m, hit.normal, hit.material,
                                       hit.is_mirror, is_last,        0};
    }
    counts[item] = count;
  }

  Tracer tracer;
  Rays rays;
  const Surface* surfaces;
  std::uint32_t first;
  std::uint32_t batch;
  ChainHit* scratch;
  std::uint32_t* counts;
};

// Lays the chains of a batch end to end, from hit number `base`. One item for each chain.
struct PackChainsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const std::uint32_t count = offsets[item + 1] - offsets[item];
    const std::uint32_t first = base + offsets[item];
    for (std::uint32_t i = 0; i < count; ++i) hits[first + i] = scratch[i * batch + item];
    starts[item] = first;
    if (item + 1 == batch) starts[batch] = first + count;
  }

  const ChainHit* scratch;
  const std::uint32_t* offsets;
  std::uint32_t batch;
  std::uint32_t base;
  ChainHit* hits;
  std::uint32_t* starts;
};

}  // namespace earshot
