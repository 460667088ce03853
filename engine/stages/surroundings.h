#pragma once

#include <cstdint>

#include "engine/stages/walk.h"

namespace earshot {

// Sums up what each listener's rays met: the open air, and this update's events. One item for each
// listener in the batch.
struct SurroundingsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const std::uint32_t index = first_listener + item;
    Endpoint& listener = listeners[index];
    if (!listener.is_needed) return;
    if (!events.empty()) listener.stir = records == nullptr ? kInfinity : Stir(item);

    const std::uint32_t ray_count = traced.rays.count;
    Sky sky = {};
    for (std::uint32_t ray = 0; ray < ray_count; ++ray) {
      sky.openness += traced.hits[traced.FirstHit(index, ray)].material == kOpenAir ? 2.0f : 0.0f;
    }
    for (std::uint32_t i = item * walkers; i < (item + 1) * walkers; ++i) {
      sky.toward = sky.toward + escapes[i].toward;
      sky.energy += escapes[i].energy;
    }

    const bool restarts = listener.moved_m > kMaxStepMetres || listener.stir > 0.002f;
    const float gain = restarts ? 1
                                : Max(1 / static_cast<float>(listener.calm_updates + 3),
                                      Min(listener.moved_m, 1.0f));
    const Sky past = listener.sky;
    listener.sky = {past.toward * (1 - gain) + sky.toward * gain,
                    past.energy * (1 - gain) + sky.energy * gain,
                    past.openness * (1 - gain) +
                        Min(sky.openness / static_cast<float>(ray_count), 1.0f) * gain};
  }

  // As a share of the listener's rays, each counted as often as it meets an event.
  [[nodiscard]] EARSHOT_HOST_DEVICE float Stir(std::uint32_t item) const {
    const std::uint32_t index = first_listener + item;
    float stirred = 0;
    for (std::uint32_t slot = item * log.slots; slot < (item + 1) * log.slots; ++slot) {
      if (log.patches[slot] != kNone)
        stirred += log.visits[slot].mean * records[log.patches[slot]].stir / (4 * kPi);
    }
    Vec3 from = listeners[index].position;
    for (std::uint32_t i = traced.FirstHit(index); i < traced.FirstHit(index + 1); ++i) {
      if (events.IsCrossed(from, traced.hits[i].point))
        stirred += 1 / static_cast<float>(traced.rays.count);
      from = traced.hits[i].is_last ? listeners[index].position : traced.hits[i].point;
    }
    return stirred;
  }

  Endpoint* listeners;
  std::uint32_t first_listener;
  TracedRays traced;
  const Cluster* escapes;
  std::uint32_t walkers;
  BoxSet events;
  const PatchRecord* records;  // Null if there is no cache, and then every event matters.
  VisitLog log;
};

}  // namespace earshot
