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
  std::uint32_t base;  // Where its slots start, among all of a listener's.
};

// A walker's arrival at a patch: how much of the patch's radiance the listener hears by that path.
struct alignas(32) Visit {
  PackedBands weight;
  float mean;  // Over the bands.
  float distance_m;
  Bearing bearing;
  std::uint32_t is_first;  // The ray came straight from the listener.
};

// The visits of a batch of listeners.
struct VisitLog {
  Visit* visits;
  std::uint32_t* patches;  // For each slot; kNone beforehand.
  std::uint32_t slots;     // For each listener.
};

struct Walker {
  RayEnergy energy;
  Random random{0};
  const CachedChain* chain;  // To start on; null while following one.
  const Link* next;
  float scale;  // Of `energy`, apart so that roulette does not end a faint walk at once.
  float luck;
  float distance_m;
  std::uint32_t departed;  // The last patch that it left diffusely.
  std::uint32_t departed_before;
  std::uint32_t index;
  Bearing bearing;
  Vec3 near;  // About where it is. Kept only in haze.
};

// Starts walkers on the listener's real rays.
struct FromListener {
  static constexpr bool kIsFirst = true;

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t listener, std::uint32_t /*in_batch*/,
                                      Walker& walker) const {
    const std::uint32_t ray = listener * ray_count + walker.index % ray_count;
    walker.chain = &chains[ray];
    walker.scale = 1;
    walker.departed = Link::kNoPatch;
    walker.bearing = bearings[ray];
  }

  const CachedChain* chains;
  const Bearing* bearings;
  const Link* links;
  std::uint32_t ray_count;
};

// Starts walkers behind the walls that earlier walkers visited. Each draws one of its share of the
// visits: by what the wall lets through, so that a thin door is found, and by the root of their
// weight, so that the late ones are not left out.
struct FromBehindWalls {
  static constexpr bool kIsFirst = false;
  static constexpr std::uint32_t kStride = 4;  // One later visit in this many is looked at.
  static constexpr std::uint32_t kFirstLooks = 32;

  struct Candidate {
    std::uint32_t slot;
    float stands_for;
  };

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t /*listener*/, std::uint32_t in_batch,
                                      Walker& walker) const {
    const std::uint32_t first = in_batch * log.slots + earlier.base;
    Draw<Candidate> draw;
    const auto offer = [&](std::uint32_t slot, float stands_for) {
      if (log.patches[slot] == kNone) return;
      const float passed = map.records[log.patches[slot]].passed;
      if (passed > 0)
        draw.Offer({slot, stands_for}, passed * std::sqrt(log.visits[slot].mean) * stands_for,
                   walker.random);
    };
    // Outdoors only a few first hits meet a building, so many walkers look at each of those.
    const std::uint32_t spacing = earlier.walkers / kFirstLooks;
    for (std::uint32_t i = walker.index % spacing; i < earlier.walkers; i += spacing) {
      offer(first + i, static_cast<float>(spacing) / static_cast<float>(walkers));
    }
    for (std::uint32_t i = earlier.walkers + kStride * walker.index; i + kStride <= earlier.slots;
         i += kStride * walkers) {
      offer(first + i + walker.random.Below(kStride), kStride);
    }
    if (draw.empty()) return;

    const auto [slot, stands_for] = draw.chosen();
    const Visit visit = log.visits[slot];
    const std::uint32_t near = log.patches[slot];
    const float passed = map.records[near].passed;
    const Passage& passage = graph.passages[near].Choose(passed * walker.random.Uniform());
    const Bands weight = Unpack(visit.weight) * Unpack(passage.passed);
    if (!(MaxOf(weight) > 1e-25f)) return;
    walker.energy.Attenuate(weight * (1 / MaxOf(weight)));
    walker.scale = MaxOf(weight) * (passed / passage.mean) * draw.Weight() *
                   (stands_for * static_cast<float>(walkers) / (4 * kPi));
    walker.chain = graph.chains + graph.ranges[passage.patch].Choose(passage.part, walker.random);
    walker.distance_m = visit.distance_m + passage.depth_m;
    walker.departed = walker.departed_before = passage.patch;
    walker.bearing = visit.bearing;
    walker.near = map.patches[passage.patch].hub;
  }

  VisitLog log;
  Roulette earlier;
  std::uint32_t walkers;
  PatchMap map;
  LinkGraph graph;
};

// Follows the link graph with no tracing, from where `Start` puts each walker. Each item takes
// `Count` walkers of one listener in the batch, a step at a time in turn, so that one's next link
// comes from memory while the others step.
template <std::uint32_t Count, typename Start>
struct WalkStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const std::uint32_t in_batch = item * Count / roulette.walkers;
    const Endpoint& listener = listeners[first_listener + in_batch];
    if (!listener.is_needed) return;
    Walker walkers[Count];
    std::uint32_t count = 0;
    for (std::uint32_t i = 0; i < Count; ++i) {
      const std::uint32_t index = (item * Count + i) % roulette.walkers;
      walkers[count] = {.random = Random(Combine(listener.seed, roulette.base + index)),
                        .index = index,
                        .near = listener.position};
      start(first_listener + in_batch, in_batch, walkers[count]);
      count += walkers[count].chain != nullptr ? 1 : 0;
    }

    for (std::uint32_t step = 0; count > 0; ++step) {
      const std::uint32_t alive = roulette.Alive(step);
      const Stride stride = {Start::kIsFirst && step == 0,
                             in_batch * log.slots + roulette.base + roulette.first_slots[step],
                             in_batch * roulette.walkers, roulette.SolidAngle(step)};
      for (std::uint32_t i = 0; i < Count && i < count;) {
        if (walkers[i].index < alive && Step(walkers[i], stride)) {
          ++i;
        } else if (--count > i && Count > 1) {
          walkers[i] = walkers[count];
        }
      }
    }
  }

  // What all walkers share in one step.
  struct Stride {
    bool is_first;
    std::uint32_t first_slot;
    std::uint32_t first_walker;
    float solid_angle;
  };

  // False if the walk ends here.
  EARSHOT_HOST_DEVICE bool Step(Walker& walker, const Stride& stride) const {
    Link link;
    if (walker.chain != nullptr) {
      if (walker.chain->IsStale() && !FindTraced(walker)) return false;
      const CachedChain chain = *walker.chain;
      link = chain.first;
      walker.next = graph.links + chain.second_link;
      if constexpr (Start::kIsFirst) {
        if (stride.is_first) walker.next = start.links + chain.second_link;
      }
      walker.luck = chain.luck;
      walker.energy.StartChain();
    } else {
      link = *walker.next++;
    }
    const float length_m = static_cast<float>(link.length_steps) * (1 / Link::kStepsPerMetre);
    walker.distance_m += length_m;
    const float scale = Start::kIsFirst ? stride.solid_angle : stride.solid_angle * walker.scale;
    if (link.material == kOpenAir) {
      if (!Start::kIsFirst) return false;
      const float energy = MeanOf(walker.energy.value()) * scale;
      escapes[stride.first_walker + walker.index] = {walker.bearing.direction() * energy, energy};
      return false;
    }
    if (walker.distance_m > kMaxPathMetres) return false;
    if (link.patch != Link::kNoPatch) {
      if (!haze.empty()) {
        walker.energy.Attenuate(haze.Passed(walker.near, patches[link.patch].hub, length_m));
        walker.near = patches[link.patch].hub;
      }
      const Bands weight = walker.energy.value() * scale;
      log.visits[stride.first_slot + walker.index] = {
          Pack(weight), MeanOf(weight), walker.distance_m, walker.bearing, stride.is_first};
      log.patches[stride.first_slot + walker.index] = link.patch;
    }
    if (walker.energy.Bounce(surfaces[link.material], walker.luck) && !link.is_last) {
      walker.chain = nullptr;
      Prefetch(walker.next);
      return true;
    }

    // A sliver too thin to have a patch sends the energy back where it came from.
    walker.departed_before = walker.departed;
    if (link.patch != Link::kNoPatch) walker.departed = link.patch;
    if (walker.departed == Link::kNoPatch || !walker.energy.Survives(walker.random)) return false;
    const ChainRange& range = graph.ranges[walker.departed];
    if (range.count == 0) return false;
    walker.chain = graph.chains + range.Choose(link.part, walker.random);
    Prefetch(walker.chain);
    return true;
  }

  // Until a chain is traced, another of its patch stands in for it, or else one of the patch
  // before.
  EARSHOT_HOST_DEVICE bool FindTraced(Walker& walker) const {
    for (int patches = 0; patches < 2 && walker.departed != Link::kNoPatch; ++patches) {
      const ChainRange& range = graph.ranges[walker.departed];
      for (int tries = 0; tries < 48; ++tries) {
        walker.chain = graph.chains + range.first + walker.random.Below(range.count);
        if (!walker.chain->IsStale()) return true;
      }
      walker.departed = walker.departed_before;
    }
    return false;
  }

  Start start;
  const Endpoint* listeners;
  std::uint32_t first_listener;
  LinkGraph graph;
  const Patch* patches;
  const Surface* surfaces;
  Haze haze;
  Roulette roulette;
  VisitLog log;
  Cluster* escapes;  // For each walker that starts at the listener; zero beforehand.
};

}  // namespace earshot
