#pragma once

#include <cstdint>

#include "engine/stages/endpoints.h"

// Paths of mirror bounces alone. Those of one or two bounces are found exactly: a listener's ray
// that passes near the source names the mirrors, and a ray aimed at the image source confirms the
// path. Longer ones, and what facets too small for that leave over, go to the source's detector.
namespace earshot {

inline constexpr int kMaxExactBounces = 2;

// The planes that a ray from the listener met, in order.
struct Mirrors {
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 ImageOf(Vec3 point) const {
    for (int i = count - 1; i >= 0; --i) {
      point = point - planes[i].normal * (2 * Dot(point - planes[i].point, planes[i].normal));
    }
    return point;
  }

  // The same for all mirrors that give the same images, such as the two triangles of a wall, or
  // the two walls of a corner in either order.
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Id() const {
    const Vec3 image = ImageOf({0.7137f, 1.3171f, -0.4391f});
    std::uint64_t hash = 0;
    for (int axis = 0; axis < 3; ++axis) {
      hash = Combine(hash, static_cast<std::int64_t>(std::floor(image[axis] * 7.3f)));
    }
    return (static_cast<std::uint32_t>(count) << 24) | (hash & 0xffffff);
  }

  SurfacePoint planes[kMaxExactBounces];
  int count;
};

EARSHOT_HOST_DEVICE inline bool HasImage(const Sample& sample, Vec3 offset) {
  for (int i = 0; i < sample.exact_count; ++i) {
    const ExactPath& path = sample.exact[i];
    const Vec3 apart = path.direction * path.distance_m - offset;
    if (Dot(apart, apart) < Square(0.01f + 0.001f * path.distance_m)) return true;
  }
  return false;
}

// The listeners' rays, and those of their legs that leave a mirror bounce.
struct ListenerLegs {
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t FirstLeg(std::uint32_t listener) const {
    return traced.FirstHit(listener) - listener * traced.rays.count;
  }

  // The mirrors of `count` hits in a row.
  [[nodiscard]] EARSHOT_HOST_DEVICE Mirrors MirrorsFrom(std::uint32_t first, int count) const {
    const auto plane = [&](std::uint32_t i) {
      return SurfacePoint{points[i], traced.hits[i].normal};
    };
    return {{plane(first), plane(first + count - 1)}, count};
  }

  // Whether the source is on the same side of the surfaces at both ends as the leg to hit `i`.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool Faces(std::uint32_t i, Vec3 source) const {
    return IsBefore(i - 1, source) && IsBefore(i, source);
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsBefore(std::uint32_t hit, Vec3 point) const {
    return Dot(point - traced.hits[hit].point, traced.hits[hit].normal) > -2 * SafeGap(point);
  }

  TracedRays traced;
  const Vec3* points;  // For each hit, on the surface itself.
  LegList legs;
  LegList first_bounces;
  const LegDetail* details;
};

template <typename Tracer>
struct ImageSourceStage {
  // Distinct mirrors to try, each named by a run of hits.
  struct Candidates {
    static constexpr int kRoom = 96;

    [[nodiscard]] EARSHOT_HOST_DEVICE bool Has(std::uint32_t id) const {
      bool found = false;
      for (int i = 0; i < count; ++i) found |= ids[i] == id;
      return found;
    }
    EARSHOT_HOST_DEVICE void Add(std::uint32_t id, std::uint32_t first_hit) {
      if (count == kRoom || Has(id)) return;
      ids[count] = id;
      first_hits[count++] = first_hit;
    }

    std::uint32_t ids[kRoom];
    std::uint32_t first_hits[kRoom];
    int count = 0;
  };

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    const Vec3 listener = pairs.listener(item).position;
    const Vec3 source = pairs.source(item).position;
    Candidates candidates;
    Find(item, candidates);
    for (int i = 0; i < candidates.count; ++i) {
      Confirm(listener, source,
              rays.MirrorsFrom(candidates.first_hits[i], BouncesOf(candidates.ids[i])), sample);
    }

    // The rays may miss a narrow or far mirror. Aim one where each tap came from the last time.
    const History& history = pairs.history(item);
    std::uint32_t lost = 0;
    for (int i = 0; !sample.is_fresh && i < history.tap_count; ++i) {
      if (BouncesOf(history.taps[i].id) > 0 && !candidates.Has(history.taps[i].id)) lost |= 1u << i;
    }
    for (; lost != 0; lost &= lost - 1) {
      const std::uint32_t i = LowestSetBit(lost);
      Mirrors mirrors = {.count = BouncesOf(history.taps[i].id)};
      Leg leg = {listener, 0, Normalized(history.taps[i].first_bounce - listener), 0};
      Bands energy = Splat(1);
      if (Follow(leg, mirrors, energy)) Confirm(listener, source, mirrors, sample);
    }
  }

  EARSHOT_HOST_DEVICE void Find(std::uint32_t item, Candidates& candidates) const {
    const std::uint32_t listener = pairs.ListenerOf(item);
    const Vec3 source = pairs.source(item).position;
    const std::uint32_t ray_count = rays.traced.rays.count;
    const float spacing = std::sqrt(4 * kPi / static_cast<float>(ray_count));  // In radians.
    const auto add = [&](std::uint32_t first_hit, int bounces) {
      candidates.Add(rays.MirrorsFrom(first_hit, bounces).Id(), first_hit);
    };

    // Many rays end at their first hit. Where taps matter most, those name mirrors too.
    const std::uint32_t first_ray = listener * ray_count;
    rays.first_bounces.ForEachNear(
        first_ray, pairs.samples[item].has_line_of_sight ? first_ray + ray_count : 0, source, 0,
        spacing, [&](std::uint32_t ray) {
          const std::uint32_t hit = rays.traced.starts[ray];
          if (rays.traced.hits[hit].material != kOpenAir && rays.IsBefore(hit, source)) add(hit, 1);
        });

    rays.legs.ForEachNear(rays.FirstLeg(listener), rays.FirstLeg(listener + 1), source, 0, spacing,
                          [&](std::uint32_t i) {
                            const auto [energy, bearing, bounces, hit] = rays.details[i];
                            if (bounces <= kMaxExactBounces && rays.Faces(hit, source))
                              add(hit - bounces, bounces);
                          });
  }

  // Takes `leg` through `mirrors.count` bounces, and notes the planes that it meets.
  EARSHOT_HOST_DEVICE bool Follow(Leg& leg, Mirrors& mirrors, Bands& energy) const {
    for (int i = 0; i < mirrors.count; ++i) {
      const Hit hit = tracer.Intersect(leg.origin, leg.direction, kMaxPathMetres);
      if (!hit.found()) return false;
      mirrors.planes[i] = {leg.origin + leg.direction * hit.distance_m, hit.normal};
      energy = energy * surfaces[hit.material].Specular();
      leg.origin = PointBefore(hit, leg.origin, leg.direction);
      leg.direction = Mirror(leg.direction, hit.normal);
    }
    return true;
  }

  EARSHOT_HOST_DEVICE void Confirm(Vec3 listener, Vec3 source, const Mirrors& mirrors,
                                   Sample& sample) const {
    const Vec3 image = mirrors.ImageOf(source);
    if (sample.exact_count == kMaxExactPaths || HasImage(sample, image - listener)) return;
    const float distance_m = Length(image - listener);
    const Vec3 direction = Normalized(image - listener);
    Leg leg = {listener, 0, direction, 0};
    Mirrors met = {.count = mirrors.count};
    Bands energy = Splat(Spreading(distance_m));
    if (!Follow(leg, met, energy) || MaxOf(energy) == 0) return;
    if (Length(met.ImageOf(source) - image) > 0.01f + 0.001f * distance_m) return;
    if (Dot(source - met.planes[met.count - 1].point, met.planes[met.count - 1].normal) < 0) return;
    if (!Sees(tracer, leg.origin, source)) return;
    sample.exact[sample.exact_count++] = {energy, direction, distance_m,
                                          Length(met.planes[0].point - listener), mirrors.Id()};
  }

  Tracer tracer;
  PairBatch pairs;
  ListenerLegs rays;
  const Surface* surfaces;
};

// Adds what the source sends along a leg that leaves a mirror bounce: the length of the leg within
// the detector, over the detector's volume.
template <typename Tracer>
EARSHOT_HOST_DEVICE void Detect(const Tracer& tracer, Vec3 source, const Detector& detector,
                                const Leg& leg, const PackedBands& energy, float solid_angle,
                                const Bearing& bearing, bool has_line_of_sight,
                                Collector<>& collector) {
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
  if (!is_clear && !Sees(tracer, source, middle)) return;
  const Bands heard = Unpack(energy) * (solid_angle * (leave_m - enter_m) / detector.volume_m3);
  collector.Add(heard, MeanOf(heard), Length(offset + leg.direction * leg.start_m), bearing,
                bearing.group());
}

template <typename Tracer>
struct DetectStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    const std::uint32_t listener = pairs.ListenerOf(item);
    const Vec3 source = pairs.source(item).position;
    const Detector detector = detectors[pairs.SourceOf(item)];
    const float solid_angle = 4 * kPi / static_cast<float>(rays.traced.rays.count);
    Collector collector(sample);

    rays.legs.ForEachNear(rays.FirstLeg(listener), rays.FirstLeg(listener + 1), source,
                          detector.radius_m, 0, [&](std::uint32_t i) {
                            const auto [energy, bearing, bounces, hit] = rays.details[i];
                            if (bounces <= kMaxExactBounces) {
                              const ChainHit* hits = rays.traced.hits;
                              if (!(hits[hit - bounces].is_small || hits[hit - 1].is_small) ||
                                  !rays.Faces(hit, source))
                                return;
                              const Vec3 image =
                                  rays.MirrorsFrom(hit - bounces, bounces).ImageOf(source);
                              if (HasImage(sample, image - pairs.listener(item).position)) return;
                            }
                            Detect(tracer, source, detector, rays.legs[i], energy, solid_angle,
                                   bearing, sample.has_line_of_sight, collector);
                          });
    collector.Finish();
  }

  Tracer tracer;
  PairBatch pairs;
  ListenerLegs rays;
  const Detector* detectors;
};

}  // namespace earshot
