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
  std::uint32_t is_first;  // The ray came straight from the listener.
};

// Follows the listener's real rays to their first diffuse bounce, and from there the link graph,
// with no tracing. Each item takes `Count` walkers of one listener in the batch, a step at a time
// in turn, so that one's next link comes from memory while the others step.
template <std::uint32_t Count>
struct WalkStage {
  struct Walker {
    RayEnergy energy;
    Random random{0};
    const CachedChain* chain;  // To start on; null while following one.
    const Link* next;
    float luck;
    float distance_m;
    std::uint32_t departed;  // The last patch that it left diffusely.
    std::uint32_t index;
    Bearing bearing;
  };

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const std::uint32_t in_batch = item * Count / roulette.walkers;
    const std::uint32_t listener = first_listener + in_batch;
    Walker walkers[Count];
    for (std::uint32_t i = 0; i < Count; ++i) {
      const std::uint32_t index = (item * Count + i) % roulette.walkers;
      const std::uint32_t ray = listener * rays.count + index % rays.count;
      walkers[i] = {.random = Random(Combine(rays.endpoints[listener].seed, index)),
                    .chain = &chains[ray],
                    .departed = Link::kNoPatch,
                    .index = index,
                    .bearing = bearings[ray]};
    }

    std::uint32_t count = Count;
    for (std::uint32_t step = 0; count > 0; ++step) {
      const std::uint32_t alive = roulette.Alive(step);
      const std::uint32_t first_slot = in_batch * roulette.slots + roulette.first_slots[step];
      const float solid_angle = roulette.SolidAngle(step);
      for (std::uint32_t i = 0; i < Count && i < count;) {
        if (walkers[i].index < alive && Step(walkers[i], step == 0, first_slot, solid_angle)) {
          ++i;
        } else if (--count > i && Count > 1) {
          walkers[i] = walkers[count];
        }
      }
    }
  }

  // False if the walk ends here.
  EARSHOT_HOST_DEVICE bool Step(Walker& walker, bool is_first, std::uint32_t first_slot,
                                float solid_angle) const {
    Link link;
    if (walker.chain != nullptr) {
      const CachedChain chain = *walker.chain;
      link = chain.first;
      walker.next = (is_first ? links : graph.links) + chain.second_link;
      walker.luck = chain.luck;
      walker.energy.StartChain();
    } else {
      link = *walker.next++;
    }
    walker.distance_m += static_cast<float>(link.length_steps) * (1 / Link::kStepsPerMetre);
    if (link.material == kOpenAir || walker.distance_m > kMaxPathMetres) return false;
    if (link.patch != Link::kNoPatch) {
      const Bands weight = walker.energy.value() * solid_angle;
      visits[first_slot + walker.index] = {Pack(weight), MeanOf(weight), walker.distance_m,
                                           walker.bearing, is_first};
      visited[first_slot + walker.index] = link.patch;
    }
    if (walker.energy.Bounce(surfaces[link.material], walker.luck) && !link.is_last) {
      walker.chain = nullptr;
      Prefetch(walker.next);
      return true;
    }

    // A sliver too thin to have a patch sends the energy back where it came from.
    if (link.patch != Link::kNoPatch) walker.departed = link.patch;
    if (walker.departed == Link::kNoPatch || !walker.energy.Survives(walker.random)) return false;
    const ChainRange& range = graph.ranges[walker.departed];
    if (range.count == 0) return false;
    walker.chain = graph.chains + range.Choose(link.part, walker.random);
    Prefetch(walker.chain);
    return true;
  }

  EndpointRays rays;
  const CachedChain* chains;
  const Bearing* bearings;
  const Link* links;
  LinkGraph graph;
  const Surface* surfaces;
  Roulette roulette;
  std::uint32_t first_listener;
  Visit* visits;
  std::uint32_t* visited;  // The patch of each slot; kNone beforehand.
};

}  // namespace earshot
