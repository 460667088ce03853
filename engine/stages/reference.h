#pragma once

#include <cstdint>

#include "engine/stages/detect.h"
#include "engine/stages/passages.h"
#include "engine/stages/visits.h"

// The reference quality's stand-in for walking and gathering: every bounce is traced, and every hit
// sends a shadow ray to every source.
namespace earshot {

// Russian roulette, drawn in advance: of a listener's rays, the first Alive(step) take that step,
// and are weighted up for the rest. Every step of every ray so has a slot of its own, and no room
// is so live that its tail is cut short or its rays run long.
struct Roulette {
  static constexpr std::uint32_t kMaxSteps = 2048;

  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Alive(std::uint32_t step) const {
    return first_slots[step + 1] - first_slots[step];
  }

  // Each ray stands for this much of the sphere of directions.
  [[nodiscard]] EARSHOT_HOST_DEVICE float SolidAngle(std::uint32_t step) const {
    return 4 * kPi / static_cast<float>(Alive(step));
  }

  const std::uint32_t* first_slots;  // kMaxSteps + 2 of them; nobody takes step kMaxSteps.
  std::uint32_t walkers;
  std::uint32_t slots;
  std::uint32_t base;  // Where its slots start, among all of a listener's.
};

struct ReferenceStep {
  Leg leg;
  PackedBands energy;     // At the leg's start, times the solid angle that the ray stands for.
  PackedBands scattered;  // The same, of what the ray takes from its end by Lambert's law.
  SurfacePoint end;
  Bearing bearing;
  // The leg leaves a mirror bounce, but not one of a path that DetectStage or an image source
  // counts.
  bool is_detected;
};

// One item for each ray of each listener in the batch. If `crosses`, each ray goes through the wall
// at one of its hits, and only what comes after that is kept.
template <typename Tracer>
struct TracePathsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const Endpoint& listener = listeners[item / roulette.walkers];
    if (!listener.is_needed) return;
    const std::uint32_t ray = item % roulette.walkers;
    const std::uint32_t base = item / roulette.walkers * slots + roulette.base + ray;
    Random random(Combine(listener.seed, roulette.base + ray));
    Leg leg = {listener.position, 0, SphereDirection(ray, roulette.walkers, listener.seed), 0};
    const Bearing bearing(leg.direction, ray);
    RayEnergy energy;
    energy.StartChain(random.Uniform());
    bool has_scattered = false;
    bool was_mirrored = false;
    // The chance of crossing at hit k is 4 / ((k + 4) (k + 5)).
    const float crossing = crosses ? std::floor(4 / random.Uniform() - 4) : -1;
    Bands scale = Splat(1);

    for (std::uint32_t step = 0; ray < roulette.Alive(step) && leg.start_m < kMaxPathMetres;
         ++step) {
      const Hit hit = tracer.Intersect(leg.origin, leg.direction, kMaxPathMetres);
      leg.length_m = hit.distance_m;
      const Bands before = energy.value() * scale * roulette.SolidAngle(step);
      SurfacePoint end = {PointBefore(hit, leg.origin, leg.direction), hit.normal};
      const Bands through_haze = haze.Passed(leg.origin, end.point);
      energy.Attenuate(through_haze);
      const bool is_crossing = hit.found() && static_cast<float>(step) == crossing;
      Bands scattered = hit.found() ? surfaces[hit.material].Diffuse() : Splat(0);
      if (is_crossing) {
        scale = Cross(end) * ((crossing + 4) * (crossing + 5) / 4);
        if (MaxOf(scale) == 0) return;
        scattered = step == 0 ? Splat(0) : scale;  // The straight path stands for the first.
      }
      if (static_cast<float>(step) >= crossing) {
        const std::uint32_t slot = base + roulette.first_slots[step];
        steps[slot] = {leg,
                       Pack(before),
                       Pack(before * through_haze * scattered),
                       end,
                       bearing,
                       !is_crossing && was_mirrored && (has_scattered || step >= kMaxChainHits)};
        taken[slot] = 0;
      }
      if (!hit.found()) {
        if (!crosses)
          reports[item].escaped = {bearing.direction() * MeanOf(before), MeanOf(before)};
        return;
      }

      was_mirrored = !is_crossing && energy.Bounce(surfaces[hit.material]);
      if (!energy.Survives(random)) return;
      leg = {end.point, leg.start_m + hit.distance_m, Mirror(leg.direction, hit.normal), 0};
      if (was_mirrored) continue;
      const float height = random.Uniform();
      leg.direction = LambertDirection(end.normal, height, random.Uniform());
      energy.StartChain(random.Uniform());
      has_scattered = true;
    }
  }

  // Moves the point to the far side of its wall, and returns what passes.
  EARSHOT_HOST_DEVICE Bands Cross(SurfacePoint& at) const {
    Bands passed = Splat(0);
    const SurfacePoint near = at;
    WallsAlong(tracer, surfaces, near.point, -near.normal, kPassageMetres)
        .ForEach([&](const WallsAlong::Wall& wall) {
          passed = wall.passed;
          at = FarSide(wall, near.point, -near.normal);
          return false;
        });
    return passed;
  }

  Tracer tracer;
  const Endpoint* listeners;  // Of the batch.
  const Surface* surfaces;
  Haze haze;
  Roulette roulette;
  bool crosses;
  std::uint32_t slots;  // For each listener.
  ReferenceStep* steps;
  std::uint32_t* taken;  // For each slot; kNone beforehand.
  FlockReport* reports;  // For each ray; zero beforehand.
};

template <typename Tracer>
struct ConnectPathsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    if (!sample.is_traced) return;
    const Endpoint& emitter = pairs.source(item);
    const Vec3 source = emitter.position;
    const std::uint32_t first = item / pairs.source_count * slots;
    Collector collector(sample);
    for (std::uint32_t slot = first; slot < first + slots; ++slot) {
      if (taken[slot] == kNone) continue;
      const auto& [leg, energy, scattered, hit, bearing, is_detected] = steps[slot];
      if (is_detected) {
        Detect(tracer, pairs.haze, emitter, detectors[pairs.SourceOf(item)], leg, energy, bearing,
               sample.has_line_of_sight, collector);
      }
      const float irradiance = Irradiance(source - hit.point, hit.normal);
      if (irradiance == 0 || !Sees(tracer.Ignoring(emitter.owner), hit.point, source)) continue;
      const Bands heard = Unpack(scattered) * emitter.beam.Toward(Normalized(hit.point - source)) *
                          pairs.haze.Passed(hit.point, source) * (irradiance / kPi);
      collector.Add(heard, leg.start_m + leg.length_m + Length(source - hit.point), bearing);
    }
    collector.Finish();
  }

  Tracer tracer;
  PairBatch pairs;
  const Detector* detectors;
  const ReferenceStep* steps;
  const std::uint32_t* taken;
  std::uint32_t slots;  // For each listener.
};

}  // namespace earshot
