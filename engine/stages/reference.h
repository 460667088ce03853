#pragma once

#include <cstdint>

#include "engine/stages/detect.h"
#include "engine/stages/walk.h"

// The reference quality's stand-in for walking and gathering: every bounce is traced, and every hit
// sends a shadow ray to every source.
namespace earshot {

struct ReferenceStep {
  Leg leg;
  PackedBands energy;  // On the leg, times the solid angle that the ray stands for.
  ChainHit hit;
  Bearing bearing;
  // The leg leaves a mirror bounce, but not one of a path that DetectStage or an image source
  // counts.
  bool is_detected;
};

// One item for each ray of each listener in the batch.
template <typename Tracer>
struct TracePathsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const Endpoint& listener = listeners[item / roulette.walkers];
    const std::uint32_t ray = item % roulette.walkers;
    const std::uint32_t base = item / roulette.walkers * roulette.slots + ray;
    Random random(Combine(listener.seed, ray));
    Leg leg = {listener.position, 0, SphereDirection(ray, roulette.walkers, listener.seed), 0};
    const Bearing bearing(leg.direction, ray);
    RayEnergy energy;
    float luck = random.Uniform();
    bool has_scattered = false;
    bool was_mirrored = false;

    for (std::uint32_t step = 0; ray < roulette.Alive(step) && leg.start_m < kMaxPathMetres;
         ++step) {
      const Hit hit = tracer.Intersect(leg.origin, leg.direction, kMaxPathMetres);
      const Vec3 point = PointBefore(hit, leg.origin, leg.direction);
      const std::uint32_t slot = base + roulette.first_slots[step];
      leg.length_m = hit.distance_m;
      steps[slot] = {leg,
                     Pack(energy.value() * roulette.SolidAngle(step)),
                     {.point = point, .normal = hit.normal, .material = hit.material},
                     bearing,
                     was_mirrored && (has_scattered || step >= kMaxChainHits)};
      taken[slot] = 0;
      if (!hit.found()) return;

      was_mirrored = energy.Bounce(surfaces[hit.material], luck);
      if (!energy.Survives(random)) return;
      leg = {point, leg.start_m + hit.distance_m, Mirror(leg.direction, hit.normal), 0};
      if (was_mirrored) continue;
      const float height = random.Uniform();
      leg.direction = LambertDirection(hit.normal, height, random.Uniform());
      luck = random.Uniform();
      energy.StartChain();
      has_scattered = true;
    }
  }

  Tracer tracer;
  const Endpoint* listeners;  // Of the batch.
  const Surface* surfaces;
  Roulette roulette;
  ReferenceStep* steps;
  std::uint32_t* taken;  // For each slot; kNone beforehand.
};

template <typename Tracer>
struct ConnectPathsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    if (sample.is_idle) return;
    const Endpoint& emitter = pairs.source(item);
    const Vec3 source = emitter.position;
    const std::uint32_t first = item / pairs.source_count * slots;
    Collector collector(sample);
    for (std::uint32_t slot = first; slot < first + slots; ++slot) {
      if (taken[slot] == kNone) continue;
      const auto& [leg, energy, hit, bearing, is_detected] = steps[slot];
      if (is_detected) {
        Detect(tracer, pairs.haze, emitter, detectors[pairs.SourceOf(item)], leg, energy, 1,
               bearing, sample.has_line_of_sight, collector);
      }
      const float irradiance = Irradiance(source - hit.point, hit.normal);
      if (irradiance == 0 || !Sees(tracer.Ignoring(emitter.owner), hit.point, source)) continue;
      const Bands heard = Unpack(energy) * surfaces[hit.material].Diffuse() *
                          emitter.beam.Toward(Normalized(hit.point - source)) *
                          pairs.haze.Passed(leg.origin, hit.point) *
                          pairs.haze.Passed(hit.point, source) * (irradiance / kPi);
      collector.Add(heard, MeanOf(heard), leg.start_m + leg.length_m + Length(source - hit.point),
                    bearing, bearing.group());
    }
    collector.Finish();
  }

  Tracer tracer;
  PairBatch pairs;
  const Surface* surfaces;
  const Detector* detectors;
  const ReferenceStep* steps;
  const std::uint32_t* taken;
  std::uint32_t slots;  // For each listener.
};

}  // namespace earshot
