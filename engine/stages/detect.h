#pragma once

#include <cstdint>

#include "engine/stages/endpoints.h"

namespace earshot {

// Adds what the source sends along a leg that leaves a mirror bounce: the length of the leg within
// the detector, over the detector's volume.
template <typename Tracer>
EARSHOT_HOST_DEVICE void Detect(const Tracer& tracer, const Haze& haze, const Endpoint& emitter,
                                const Detector& detector, const Leg& leg, const PackedBands& energy,
                                const Bearing& bearing, bool has_line_of_sight,
                                Collector<>& collector) {
  const Vec3 source = emitter.position;
  const Vec3 offset = source - leg.origin;
  const float along_m = Dot(offset, leg.direction);
  const Vec3 aside = offset - leg.direction * along_m;
  const float half_chord_squared = Square(detector.radius_m) - Dot(aside, aside);
  if (half_chord_squared <= 0) return;
  const float enter_m = Max(along_m - std::sqrt(half_chord_squared), 0.0f);
  const float leave_m = Min(along_m + std::sqrt(half_chord_squared), leg.length_m);
  if (leave_m <= enter_m) return;

  const Vec3 middle = leg.origin + leg.direction * (0.5f * (enter_m + leave_m));
  const bool is_clear = has_line_of_sight && Length(source - middle) < detector.clear_m;
  if (!is_clear && !Sees(tracer.Ignoring(emitter.owner), leg.origin, source)) return;
  const Bands heard = Unpack(energy) * emitter.beam.Toward(-leg.direction) *
                      haze.Passed(leg.origin, source) * ((leave_m - enter_m) / detector.volume_m3);
  collector.Add(heard, Length(offset + leg.direction * leg.start_m), bearing);
}

// Counts the paths with no diffuse bounce that have no image source: those of many bounces, and
// those off small or curved surfaces.
template <typename Tracer>
struct DetectStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    if (!sample.is_traced) return;
    const std::uint32_t listener = pairs.ListenerOf(item);
    const Endpoint& source = pairs.source(item);
    const Detector detector = detectors[pairs.SourceOf(item)];
    Collector collector(sample);
    const auto count = [&](std::uint32_t i) {
      const LegDetail detail = rays.details[i];
      if (rays.IsExact(detail)) return;
      Detect(tracer, pairs.haze, source, detector, rays.legs[i], detail.energy, detail.bearing,
             sample.has_line_of_sight, collector);
    };
    rays.legs.ForEachNear(rays.FirstLeg(listener), rays.FirstLeg(listener + 1), source.position,
                          detector.radius_m, 0, count);
    collector.Finish();
  }

  Tracer tracer;
  PairBatch pairs;
  ListenerLegs rays;
  const Detector* detectors;
};

}  // namespace earshot
