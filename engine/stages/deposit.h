#pragma once

#include <cstdint>

#include "engine/stages/endpoints.h"

namespace earshot {

// How a source's sound came to a deposit.
enum class Way : std::uint8_t { kByMirrors, kStraight, kStraightThroughWall };

// The radiance that one hit of a source's ray adds to a patch.
struct alignas(32) Deposit {
  PackedBands radiance;
  float mean;  // Over the bands.
  float distance_m;
  Way way;
  int group;
};

// The sources' rays, as they bring energy to patches.
struct Emission {
  // One hit in this many chains also leaves a deposit behind its wall.
  static constexpr std::uint32_t kChainsPerPassage = 4;

  struct Arrival {
    Bands radiant;  // The radiance of a square metre that sent it all on.
    float distance_m;
    std::uint32_t hit;
    std::uint32_t bounces;
  };

  // Calls `use` with the Arrival of each hit of the chain that has a patch.
  template <typename Use>
  EARSHOT_HOST_DEVICE void ForEachArrival(std::uint32_t chain, const Use& use) const {
    const ChainStart start = traced.rays(chain);
    if (!start.is_needed) return;
    RayEnergy energy;
    // A source of power 4 pi gives 1 at 1 m, and a diffuse surface's radiance is its exitance / pi.
    energy.Attenuate(traced.rays.endpoints[chain / traced.rays.count].beam.Toward(start.direction) *
                     (4 / static_cast<float>(traced.rays.count)));
    const std::uint32_t first = traced.starts[chain];
    Vec3 from = start.origin;
    float distance_m = 0;
    for (std::uint32_t i = first; i < traced.starts[chain + 1]; ++i) {
      const ChainHit& hit = traced.hits[i];
      if (hit.material == kOpenAir) break;
      energy.Attenuate(haze.Passed(from, hit.point));
      from = hit.point;
      distance_m += hit.length_m;
      if (traced.patches[i] != kNone) use(Arrival{energy.value(), distance_m, i, i - first});
      energy.Bounce(surfaces[hit.material], start.luck);
    }
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE Deposit Spread(const Bands& radiant, std::uint32_t patch,
                                                   float distance_m, Way way,
                                                   std::uint32_t ray) const {
    const Bands radiance = radiant * (1 / map.patches[patch].area_m2);
    return {Pack(radiance), MeanOf(radiance), distance_m, way, GroupOf(ray)};
  }

  TracedRays traced;
  const Surface* surfaces;
  Haze haze;
  PatchMap map;
};

// One item for each of the sources' chains; the output is by hit.
struct DepositStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t chain) const {
    const TracedRays& traced = emission.traced;
    emission.ForEachArrival(chain, [&](const Emission::Arrival& arrival) {
      const Surface& surface = emission.surfaces[traced.hits[arrival.hit].material];
      const Bands scattered =
          arrival.bounces + 1 == kMaxChainHits ? surface.reflected : surface.Diffuse();
      deposits[arrival.hit] = emission.Spread(
          arrival.radiant * scattered, traced.patches[arrival.hit], arrival.distance_m,
          arrival.bounces == 0 ? Way::kStraight : Way::kByMirrors, chain % traced.rays.count);
    });
  }

  Emission emission;
  Deposit* deposits;
};

// Draws one hit of a few chains by what its wall lets through, and deposits that on the far side.
// One item for each kChainsPerPassage chains.
struct DepositBehindStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const TracedRays& traced = emission.traced;
    const std::uint32_t per_source = traced.rays.count / Emission::kChainsPerPassage;
    Random random(Combine(traced.rays.endpoints[item / per_source].seed, item % per_source));
    Draw<Emission::Arrival> draw;
    for (std::uint32_t i = 0; i < Emission::kChainsPerPassage; ++i) {
      emission.ForEachArrival(
          item * Emission::kChainsPerPassage + i, [&](const Emission::Arrival& arrival) {
            draw.Offer(
                arrival,
                MeanOf(arrival.radiant) * emission.map.records[traced.patches[arrival.hit]].passed,
                random);
          });
    }
    patches[item] = kNone;
    if (draw.empty()) return;

    const Emission::Arrival& arrival = draw.chosen();
    const std::uint32_t near = traced.patches[arrival.hit];
    const float passed = emission.map.records[near].passed;
    const Passage& passage = passages[near].Choose(passed * random.Uniform());
    patches[item] = passage.patch;
    deposits[item] = emission.Spread(
        arrival.radiant * Unpack(passage.passed) * (draw.Weight() * passed / passage.mean),
        passage.patch, arrival.distance_m + passage.depth_m,
        arrival.bounces == 0 ? Way::kStraightThroughWall : Way::kByMirrors, item % per_source);
  }

  Emission emission;
  const Passages* passages;
  Deposit* deposits;
  std::uint32_t* patches;
};

}  // namespace earshot
