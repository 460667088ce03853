#pragma once

#include <cstdint>

#include "engine/stages/endpoints.h"
#include "engine/stages/pair.h"

namespace earshot {

// Adds what the source sends along a leg that leaves a mirror bounce: the length of the leg within
// the detector, over the detector's volume.
template <typename Tracer>
EARSHOT_HOST_DEVICE void Detect(const Tracer& tracer, Vec3 source, const Detector& detector,
                                const Leg& leg, const PackedBands& energy, float solid_angle,
                                const Bearing& bearing, Sample& sample) {
  const Vec3 offset = source - leg.origin;
  const float along_m = Dot(offset, leg.direction);
  const Vec3 aside = offset - leg.direction * along_m;
  const float half_chord_squared = Square(detector.radius_m) - Dot(aside, aside);
  if (half_chord_squared <= 0) return;
  const float enter_m = Max(along_m - std::sqrt(half_chord_squared), 0.0f);
  const float leave_m = Min(along_m + std::sqrt(half_chord_squared), leg.length_m);
  if (leave_m <= enter_m) return;

  const Vec3 middle = leg.origin + leg.direction * (0.5f * (enter_m + leave_m));
  const bool is_clear = sample.has_line_of_sight && Length(source - middle) < detector.clear_m;
  if (!is_clear && !Sees(tracer, source, middle)) return;
  const Bands heard = Unpack(energy) * (solid_angle * (leave_m - enter_m) / detector.volume_m3);
  sample.Add(heard, MeanOf(heard), Length(offset + leg.direction * leg.start_m), bearing);
}

// Paths of mirror bounces alone. Those of one or two bounces are found exactly: a listener's ray
// that passes near the source names the mirrors, and a ray aimed at the image source confirms the
// path. Longer ones, and what facets too small for that leave over, go to the detector.
template <typename Tracer>
struct SpecularStage {
  static constexpr int kMaxBounces = 2;
  static constexpr int kMaxCandidates = 96;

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

    SurfacePoint planes[kMaxBounces];
    int count;
  };

  struct Tried {
    EARSHOT_HOST_DEVICE bool Insert(std::uint32_t id) {
      for (int i = 0; i < count; ++i) {
        if (ids[i] == id) return false;
      }
      if (count == kMaxCandidates) return false;
      ids[count++] = id;
      return true;
    }

    std::uint32_t ids[kMaxCandidates];
    int count = 0;
  };

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    const Vec3 listener = pairs.listener(item).position;
    const Vec3 source = pairs.source(item).position;
    const Detector detector = detectors[pairs.SourceOf(item)];
    const float solid_angle = 4 * kPi / static_cast<float>(listeners.rays.count);
    const float spacing = 0.8f * std::sqrt(solid_angle);  // No direction is farther from a ray.
    Tried tried;

    const std::uint32_t end = listeners.FirstHit(pairs.ListenerOf(item) + 1);
    for (std::uint32_t i = listeners.FirstHit(pairs.ListenerOf(item)); i < end; ++i) {
      const Leg& leg = legs[i];
      const int bounces = leg_orders[i];
      const Vec3 offset = source - leg.origin;
      const float along_m = Clamp(Dot(offset, leg.direction), 0.0f, leg.length_m);
      const Vec3 aside = offset - leg.direction * along_m;
      const float cone_m = bounces <= kMaxBounces ? spacing * (leg.start_m + along_m) : 0;
      const float near_m = bounces == 0 ? 0 : Max(cone_m, detector.radius_m);
      if (Dot(aside, aside) >= near_m * near_m) continue;

      if (bounces <= kMaxBounces) {
        const ChainHit* hits = listeners.hits + (i - bounces);
        if (IsBehind(source, hits[bounces - 1]) || IsBehind(source, hits[bounces])) continue;
        Mirrors mirrors = {.count = bounces};
        for (int k = 0; k < bounces; ++k) {
          const Leg& before = legs[i - bounces + k];
          mirrors.planes[k] = {before.origin + before.direction * before.length_m, hits[k].normal};
        }
        if (tried.Insert(mirrors.Id())) Confirm(listener, source, mirrors, sample);
        const bool is_small = hits[0].is_small || hits[bounces - 1].is_small;
        if (!is_small || HasImage(sample, mirrors.ImageOf(source) - listener)) continue;
      }
      Detect(tracer, source, detector, leg, leg_energies[i], solid_angle,
             Bearing(legs[i - bounces].direction,
                     i - bounces - listeners.FirstHit(pairs.ListenerOf(item))),
             sample);
    }

    // The rays may miss a narrow or far mirror. Aim one where each tap came from the last time.
    const History& history = pairs.history(item);
    for (int i = 0; !sample.is_fresh && i < history.tap_count; ++i) {
      const KeptTap tap = history.taps[i];
      if (BouncesOf(tap.id) == 0 || !tried.Insert(tap.id)) continue;
      Mirrors mirrors = {.count = BouncesOf(tap.id)};
      Leg leg = {listener, 0, Normalized(tap.first_bounce - listener), 0};
      Bands energy = Splat(1);
      if (Follow(leg, mirrors, energy)) Confirm(listener, source, mirrors, sample);
    }
  }

  EARSHOT_HOST_DEVICE static bool IsBehind(Vec3 point, const ChainHit& hit) {
    return Dot(point - hit.point, hit.normal) < -2 * SafeGap(point);
  }

  EARSHOT_HOST_DEVICE static bool HasImage(const Sample& sample, Vec3 offset) {
    for (int i = 0; i < sample.exact_count; ++i) {
      const ExactPath& path = sample.exact[i];
      const Vec3 apart = path.direction * path.distance_m - offset;
      if (Dot(apart, apart) < Square(0.01f + 0.001f * path.distance_m)) return true;
    }
    return false;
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
  TracedRays listeners;
  const Leg* legs;
  const PackedBands* leg_energies;
  const std::uint8_t* leg_orders;
  const Detector* detectors;
  const Surface* surfaces;
};

}  // namespace earshot
