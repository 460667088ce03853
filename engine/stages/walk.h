#pragma once

#include <cstdint>

#include "engine/stages/endpoints.h"
#include "engine/stages/pair.h"

namespace earshot {

// Russian roulette, drawn in advance: of a listener's walkers, the first Alive(step) take that
// step, and are weighted up for the rest. Every step of every walker so has a slot of its own, and
// no room is so live that its tail is cut short or its walks run long.
struct Roulette {
  static constexpr std::uint32_t kMaxSteps = 2048;

  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Alive(std::uint32_t step) const {
    return first_slots[step + 1] - first_slots[step];
  }

  // Each walker stands for this much of the sphere of directions.
  [[nodiscard]] EARSHOT_HOST_DEVICE float SolidAngle(std::uint32_t step) const {
    return 4 * kPi / static_cast<float>(Alive(step));
  }

  const std::uint32_t* first_slots;  // kMaxSteps + 2 of them; nobody takes step kMaxSteps.
  std::uint32_t walkers;
  std::uint32_t slots;
};

// A walker's arrival at a patch: how much of the patch's radiance the listener hears by that path.
struct alignas(32) Visit {
  PackedBands weight;
  float mean;  // Over the bands.
  float distance_m;
  Bearing bearing;
  bool is_first;  // The ray came straight from the listener.
};

// Follows the listener's real rays to their first diffuse bounce, and from there the link graph,
// with no tracing. One item for each walker of each listener in the batch.
struct WalkStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const std::uint32_t listener = first_listener + item / roulette.walkers;
    const std::uint32_t walker = item % roulette.walkers;
    const std::uint32_t base = item / roulette.walkers * roulette.slots + walker;
    const CachedChain start = chains[listener * rays.count + walker % rays.count];
    const Bearing bearing(legs[start.first_link].direction, walker);

    Random random(Combine(rays.endpoints[listener].seed, walker));
    RayEnergy energy;
    const Link* next = links + start.first_link;
    float luck = start.luck;
    float distance_m = 0;
    std::uint32_t departed = Link::kNoPatch;
    for (std::uint32_t step = 0; walker < roulette.Alive(step); ++step) {
      const Link link = *next++;
      distance_m += static_cast<float>(link.length_steps) * (1 / Link::kStepsPerMetre);
      if (link.material == kOpenAir || distance_m > kMaxPathMetres) return;
      if (link.patch != Link::kNoPatch) {
        const std::uint32_t slot = base + roulette.first_slots[step];
        const Bands weight = energy.value() * roulette.SolidAngle(step);
        visits[slot] = {Pack(weight), MeanOf(weight), distance_m, bearing, step == 0};
        visited[slot] = link.patch;
      }
      if (energy.Bounce(surfaces[link.material], luck) && !link.is_last) continue;

      // A sliver too thin to have a patch sends the energy back where it came from.
      if (link.patch != Link::kNoPatch) departed = link.patch;
      if (departed == Link::kNoPatch || !energy.Survives(random.Uniform())) return;
      const std::uint32_t first_chain = graph.first_chains[departed];
      if (first_chain == kNone) return;
      const CachedChain chain = graph.chains[first_chain + random.Below(graph.chains_per_patch)];
      next = graph.links + chain.first_link;
      luck = chain.luck;
      energy.StartChain();
    }
  }

  EndpointRays rays;
  const CachedChain* chains;
  const Link* links;
  const Leg* legs;
  LinkGraph graph;
  const Surface* surfaces;
  Roulette roulette;
  std::uint32_t first_listener;
  Visit* visits;
  std::uint32_t* visited;  // The patch of each slot; kNone beforehand.
};

}  // namespace earshot
