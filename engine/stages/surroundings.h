#pragma once

#include <cstdint>

#include "engine/stages/walk.h"

namespace earshot {

// Sums up what each listener's rays met: the open air, the enclosure, and this update's events. One
// item for each listener in the batch.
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
    if (records == nullptr) return;

    const Enclosure now = Enclose(item), old = listener.enclosure;
    const float share = restarts ? 1 : Min(gain, 0.4f);
    const auto blend = [&](const BandValues& from, const BandValues& to) {
      return ToValues(ToBands(from) * (1 - share) + ToBands(to) * share);
    };
    listener.enclosure = {blend(old.hits, now.hits), blend(old.moment_m, now.moment_m),
                          old.volume_m3 * (1 - share) + now.volume_m3 * share};
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE Enclosure Enclose(std::uint32_t item) const {
    const std::uint32_t index = first_listener + item;
    float cubes = 0, first_m = 0, firsts = 1e-6f;
    for (std::uint32_t ray = 0; ray < traced.rays.count; ++ray) {
      const ChainHit& hit = traced.hits[traced.FirstHit(index, ray)];
      if (hit.material == kOpenAir) continue;
      // Sound that goes far off, down a corridor or over the ground, leaves the room.
      const float reach_m = Min(hit.length_m, 50.0f);
      cubes += reach_m * reach_m * reach_m;
      first_m += reach_m;
      firsts += 1;
    }
    first_m /= firsts;

    const std::uint32_t stride = (walkers / 32) | 1;
    Bands hits = Splat(0), moment_m = Splat(0);
    for (std::uint32_t i = walkers + listeners[index].seed % stride; i < own_slots; i += stride) {
      const std::uint32_t slot = item * log.slots + i;
      if (log.patches[slot] == kNone) continue;
      const Bands weight = Unpack(log.visits[slot].weight);
      hits += weight;
      moment_m += weight * (log.visits[slot].distance_m - first_m);
    }
    const float scale = static_cast<float>(stride) / (4 * kPi);
    return {ToValues(hits * scale), ToValues(moment_m * scale),
            4 * kPi / 3 * cubes / static_cast<float>(traced.rays.count)};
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
  std::uint32_t own_slots;  // Those of the walkers that start at the listener.
};

}  // namespace earshot
