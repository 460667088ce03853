#pragma once

#include <cstdint>

#include "engine/stages/flock.h"

// Walks: the listeners' rays, carried on over the link graph with no tracing.
namespace earshot {

// One item for each flock of each listener in the batch.
template <std::uint32_t Size>
struct WalkStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const std::uint32_t listener = first_listener + item / log.flocks;
    const Endpoint& endpoint = traced.rays.endpoints[listener];
    if (!endpoint.is_needed) return;
    const std::uint32_t index = item % log.flocks, rays = traced.rays.count;
    Flock<Size> flock(terrain, log, item, Combine(endpoint.seed, index));
    FlockReport& report = log.reports[item];
    report.first_end =
        flock.SetOut(traced, listener * rays + index, (listener + 1) * rays, log.flocks);
    flock.Walk(stamina.walkers, stamina.patience);
    report.escaped = flock.escaped();
    report.own_end = flock.next_slot();

    // Outdoors only a few first hits meet a building, so all of those are looked at. One who stands
    // still can afford more walkers, for the updates until its pairs rest.
    const bool is_still = endpoint.calm_updates > 0;
    std::uint32_t begin = item * log.slots, walkers = stamina.walkers * (is_still ? 4 : 1) / 2;
    for (std::uint32_t crossing = 0; crossing < stamina.crossings; ++crossing) {
      walkers = Max(walkers / 4, 1u);
      const std::uint32_t few_end = crossing == 0 ? report.first_end : begin;
      flock.CrossWalls(begin, few_end, walkers);
      begin = flock.next_slot();
      flock.Walk(walkers, is_still && crossing == 0 ? 6 : 0);
    }
    report.end = flock.next_slot();
  }

  TracedRays traced;
  std::uint32_t first_listener;
  Terrain terrain;
  Stamina stamina;
  VisitLog log;
};

}  // namespace earshot
