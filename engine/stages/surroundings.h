#pragma once

#include <cstdint>

#include "engine/stages/aim.h"
#include "engine/stages/patches.h"
#include "engine/stages/visits.h"

namespace earshot {

// Sums up what each listener's rays met: the open air, the enclosure, and this update's events. One
// item for each listener in the batch.
struct SurroundingsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const std::uint32_t index = first_listener + item;
    Endpoint& listener = listeners[index];
    if (!listener.is_needed) return;
    if (!events.empty()) listener.stir = records == nullptr ? kInfinity : Stir(item);

    Sky sky = {};
    traced.ForEachRay(index, [&](const Aim& aim, const ChainHit& hit) {
      sky.openness += hit.material == kOpenAir ? aim.solid_angle / (2 * kPi) : 0.0f;
    });
    for (std::uint32_t i = item * log.flocks; i < (item + 1) * log.flocks; ++i) {
      sky.toward = sky.toward + log.reports[i].escaped.toward;
      sky.energy += log.reports[i].escaped.energy;
    }

    const bool restarts = listener.moved_m > kMaxStepMetres || listener.stir > 0.002f;
    const float gain = restarts ? 1
                                : Max(1 / static_cast<float>(listener.calm_updates + 3),
                                      Min(listener.moved_m, 1.0f));
    const Sky past = listener.sky;
    listener.sky = {past.toward * (1 - gain) + sky.toward * gain,
                    past.energy * (1 - gain) + sky.energy * gain,
                    past.openness * (1 - gain) + Min(sky.openness, 1.0f) * gain};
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
    // Sound that goes far off, down a corridor or over the ground, leaves the room.
    constexpr float kReachMetres = 50;
    float first_m = 0, firsts = 1e-6f;
    traced.ForEachRay(index, [&](const Aim& aim, const ChainHit& hit) {
      if (hit.material == kOpenAir) return;
      first_m += aim.solid_angle * Min(hit.length_m, kReachMetres);
      firsts += aim.solid_angle;
    });
    first_m /= firsts;

    constexpr std::uint32_t kStride = 13;
    Random random(listeners[index].seed);
    Bands hits = Splat(0), moment_m = Splat(0);
    for (std::uint32_t flock = item * log.flocks; flock < (item + 1) * log.flocks; ++flock) {
      const FlockReport& report = log.reports[flock];
      for (std::uint32_t slot = report.first_end + random.Below(kStride); slot < report.own_end;
           slot += kStride) {
        const Bands weight = Unpack(log.visits[slot].weight);
        hits += weight;
        moment_m += weight * (log.visits[slot].distance_m - first_m);
      }
    }
    const float scale = kStride / (4 * kPi);
    return {ToValues(hits * scale), ToValues(moment_m * scale),
            traced.VolumeInView(index, kReachMetres, false)};
  }

  // As a share of the listener's rays, each counted as often as it meets an event.
  [[nodiscard]] EARSHOT_HOST_DEVICE float Stir(std::uint32_t item) const {
    const std::uint32_t index = first_listener + item;
    float stirred = 0;
    for (std::uint32_t flock = item * log.flocks; flock < (item + 1) * log.flocks; ++flock) {
      for (std::uint32_t slot = flock * log.slots; slot < log.reports[flock].end; ++slot)
        stirred += log.visits[slot].mean * records[log.visits[slot].patch].stir;
    }
    traced.ForEachRay(index, [&](const Aim& aim, const ChainHit& first) {
      Vec3 from = listeners[index].position;
      for (const ChainHit* hit = &first;; from = hit++->point) {
        if (events.IsCrossed(from, hit->point)) stirred += aim.solid_angle;
        if (hit->is_last) return;
      }
    });
    return stirred / (4 * kPi);
  }

  Endpoint* listeners;
  std::uint32_t first_listener;
  TracedRays traced;
  BoxSet events;
  const PatchRecord* records;  // Null if there is no cache, and then every event matters.
  VisitLog log;
};

}  // namespace earshot
