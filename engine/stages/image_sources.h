#pragma once

#include <cstdint>

#include "engine/stages/endpoints.h"

// Exact paths of one or two bounces off mirrors. A listener's ray that passes near the source names
// the mirrors, and a ray aimed at the image source confirms the path.
namespace earshot {

struct Image {
  // Mirrors a degree or two apart, such as a floor and a rug on it, give one reflection.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsLike(const Image& other, float within_m) const {
    return bounces == other.bounces && Dot(turn, other.turn) > 0.985f &&
           Dot(point - other.point, point - other.point) < Square(within_m);
  }

  Vec3 point;
  // What the mirrors make of one fixed direction. It tells apart the images that crowd round a
  // source in a corner, and is the same for a corner's two walls in either order.
  Vec3 turn;
  int bounces;
};

EARSHOT_HOST_DEVICE inline Image ImageOf(Vec3 source, const Mirrors& mirrors) {
  Image image = {source, {0.48f, 0.6f, 0.64f}, mirrors.count};
  for (int i = kMaxExactBounces - 1; i >= 0; --i) {
    if (i >= mirrors.count) continue;
    const auto [point, normal] = mirrors.planes[i];
    image.point = point + Mirror(image.point - point, normal);
    image.turn = Mirror(image.turn, normal);
  }
  return image;
}

// One pair's search.
template <typename Tracer>
class ImageSearch {
 public:
  EARSHOT_HOST_DEVICE ImageSearch(const Tracer& tracer, const Surface* surfaces,
                                  const PairBatch& pairs, std::uint32_t item)
      : tracer_(tracer),
        surfaces_(surfaces),
        haze_(pairs.haze),
        listener_(pairs.listener(item).position),
        source_(pairs.source(item)),
        history_(pairs.history(item)),
        sample_(pairs.samples[item]),
        random_(pairs.RandomFor(item, kWarp + 1)) {
    for (int i = 0; !sample_.is_fresh && i < history_.kept_count; ++i) {
      if (BouncesOf(history_.kept_ids[i]) > 0) lost_ |= 1u << i;
    }
  }

  // Adds the path off these mirrors to the sample, if there is one and it is not there yet.
  EARSHOT_HOST_DEVICE void Confirm(const Mirrors& mirrors) {
    const Image aim = ImageOf(source_.position, mirrors);
    const float within_m = 0.02f + 0.04f * Length(aim.point - listener_);
    if (sample_.exact_count == kMaxExactPaths || !MayReach(mirrors, aim.point) ||
        IsKnown(aim, within_m))
      return;
    Mirrors met = {.count = mirrors.count};
    Bands energy = Splat(1);
    Vec3 last_bounce;
    if (!Follow(aim.point, met, energy, last_bounce) || MaxOf(energy) == 0) return;
    const Image image = ImageOf(source_.position, met);
    if (!image.IsLike(aim, within_m) || IsKnown(image, within_m) ||
        !Sees(tracer_.Ignoring(source_.owner), last_bounce, source_.position)) {
      return;
    }
    const float distance_m = Length(image.point - listener_);
    energy = energy * haze_.Passed(last_bounce, source_.position) *
             source_.beam.Toward(Departure(met, image));
    const Routes& routes = history_.routes;
    if (met.count == 1 && MaxOf(Abs(routes.lit_edge.along)) > 0 &&
        routes.lit_edge.Dims(tracer_, listener_, source_.position, met.planes[0].point,
                             met.planes[0].normal)) {
      energy = energy * routes.lit_edge.passed;
    }
    sample_.exact[sample_.exact_count++] = {
        energy * Spreading(distance_m), Normalized(image.point - listener_), distance_m, met,
        IdFor(image, within_m),         PackedDirection(image.turn)};
  }

  // The rays may miss a narrow or far mirror, so this tries those of each missing path. In case
  // they have moved, a thorough search then aims a ray where the path last came from.
  EARSHOT_HOST_DEVICE void SeekLostPaths(bool is_thorough) {
    for (std::uint32_t left = lost_; left != 0; left &= lost_ & (left - 1)) {
      const std::uint32_t i = LowestSetBit(left);
      Mirrors mirrors = history_.kept[i].mirrors;
      Confirm(mirrors);
      Bands energy = Splat(1);
      Vec3 last_bounce;
      if (is_thorough && (lost_ >> i & 1) != 0 &&
          Follow(mirrors.planes[0].point, mirrors, energy, last_bounce)) {
        Confirm(mirrors);
      }
    }
  }

 private:
  // Whether there would be a path if the mirrors had no bounds, and nothing were in the way.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool MayReach(const Mirrors& mirrors, Vec3 image) const {
    constexpr float kSlackMetres = 0.05f;
    const auto [point, normal] = mirrors.planes[0];
    const float near_m = Dot(listener_ - point, normal), far_m = Dot(point - image, normal);
    if (Min(near_m, far_m) < -kSlackMetres) return false;
    const Vec3 bounce = listener_ + (image - listener_) * (near_m / Max(near_m + far_m, 1e-6f));
    return mirrors.count == 1 ||
           Dot(bounce - mirrors.planes[1].point, mirrors.planes[1].normal) > -kSlackMetres;
  }

  // The direction in which the path leaves the source.
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 Departure(const Mirrors& mirrors,
                                                   const Image& image) const {
    Vec3 direction = Normalized(listener_ - image.point);
    for (int i = 0; i < mirrors.count; ++i) direction = Mirror(direction, mirrors.planes[i].normal);
    return direction;
  }

  // Takes a ray toward `target` off `mirrors.count` mirrors, and notes their planes.
  EARSHOT_HOST_DEVICE bool Follow(Vec3 target, Mirrors& mirrors, Bands& energy,
                                  Vec3& origin) const {
    Vec3 direction = Normalized(target - listener_);
    origin = listener_;
    if (Dot(direction, direction) < 0.5f) return false;
    for (int i = 0; i < mirrors.count; ++i) {
      const Hit hit = tracer_.Intersect(origin, direction, kMaxPathMetres);
      if (!hit.is_mirror) return false;
      mirrors.planes[i] = {origin + direction * hit.distance_m, hit.normal};
      energy = energy * surfaces_[hit.material].Specular() *
               haze_.Passed(origin, mirrors.planes[i].point);
      origin = PointBefore(hit, origin, direction);
      direction = Mirror(direction, hit.normal);
    }
    const auto [point, normal] = mirrors.planes[mirrors.count - 1];
    return Dot(source_.position - point, normal) >= 0;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsKnown(const Image& image, float within_m) const {
    for (int i = 0; i < sample_.exact_count; ++i) {
      const ExactPath& path = sample_.exact[i];
      if (BouncesOf(path.id) == image.bounces &&
          image.IsLike(
              {listener_ + path.direction * path.distance_m, path.turn.Unpack(), image.bounces},
              within_m)) {
        return true;
      }
    }
    return false;
  }

  // The id of the last update's path that this one carries on, or a new one.
  EARSHOT_HOST_DEVICE std::uint32_t IdFor(const Image& image, float within_m) {
    for (std::uint32_t left = lost_; left != 0; left &= left - 1) {
      const std::uint32_t i = LowestSetBit(left);
      const KeptPath& kept = history_.kept[i];
      if (image.IsLike({kept.image, kept.turn.Unpack(), kept.mirrors.count},
                       within_m + source_.moved_m)) {
        lost_ &= ~(1u << i);
        return history_.kept_ids[i];
      }
    }
    return static_cast<std::uint32_t>(image.bounces) << 24 | random_.Bits() >> 8;
  }

  const Tracer& tracer_;
  const Surface* surfaces_;
  const Haze& haze_;
  Vec3 listener_;
  const Endpoint& source_;
  const History& history_;
  Sample& sample_;
  Random random_;
  std::uint32_t lost_ = 0;  // A bit for each kept path that has not been found again.
};

// A `spread` at which some ray is all but certain to name each wide mirror.
inline constexpr float kSureSpread = 1.4f;

template <typename Tracer>
struct ImageSourceStage {
  // Distinct mirrors to try, each named by a run of hits.
  struct Candidates {
    static constexpr int kRoom = 96;

    EARSHOT_HOST_DEVICE void Add(const Image& image, std::uint32_t first_hit) {
      const Vec3 cell = image.point * 11.3f + image.turn * 7.7f;
      std::uint32_t key = 0;
      for (int axis = 0; axis < 3; ++axis) {
        key =
            (key + static_cast<std::uint32_t>(static_cast<std::int32_t>(std::floor(cell[axis])))) *
            kGoldenStep;
      }
      key = (key & ~3u) | static_cast<std::uint32_t>(image.bounces);
      bool is_new = count < kRoom;
      for (int i = 0; i < count; ++i) is_new &= keys[i] != key;
      if (!is_new) return;
      keys[count] = key;
      first_hits[count++] = first_hit;
    }

    std::uint32_t keys[kRoom];  // A hash of the image, with its bounces in the lowest two bits.
    std::uint32_t first_hits[kRoom];
    int count = 0;
  };

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    if (!pairs.samples[item].is_due) return;
    Candidates candidates;
    Find(item, candidates);
    ImageSearch<Tracer> search(tracer, surfaces, pairs, item);
    for (int i = 0; i < candidates.count; ++i) {
      search.Confirm(
          MirrorsFrom(candidates.first_hits[i], static_cast<int>(candidates.keys[i] & 3)));
    }
    const bool is_still = pairs.history(item).still_updates > 0;
    search.SeekLostPaths(spread >= kSureSpread || is_still);
  }

  EARSHOT_HOST_DEVICE void Find(std::uint32_t item, Candidates& candidates) const {
    const std::uint32_t listener = pairs.ListenerOf(item);
    const Vec3 source = pairs.source(item).position;
    const std::uint32_t ray_count = rays.traced.rays.count;
    const float reach = pairs.samples[item].is_fresh ? kSureSpread : spread;
    const auto faces_source = [&](std::uint32_t i) {
      return Dot(source - rays.traced.hits[i].point, rays.traced.hits[i].normal) >
             -2 * SafeGap(source);
    };

    // Many rays end at their first hit. Where taps matter most, those name mirrors too.
    const auto add_first_hit = [&](std::uint32_t ray) {
      const std::uint32_t hit = rays.traced.starts[ray];
      if (!rays.traced.hits[hit].is_mirror || !faces_source(hit)) return;
      candidates.Add(ImageOf(source, MirrorsFrom(hit, 1)), hit);
    };
    const std::uint32_t first_ray = listener * ray_count;
    const std::uint32_t end_ray = pairs.samples[item].has_line_of_sight ? first_ray + ray_count : 0;
    rays.first_bounces.ForEachNear(first_ray, end_ray, source, 0, reach, add_first_hit);

    const auto add_leg = [&](std::uint32_t i) {
      const LegDetail& leg = rays.details[i];
      if (!rays.IsExact(leg) || !faces_source(leg.hit - 1) || !faces_source(leg.hit)) return;
      const std::uint32_t first_hit = leg.hit - leg.bounces;
      candidates.Add(ImageOf(source, MirrorsFrom(first_hit, leg.bounces)), first_hit);
    };
    rays.legs.ForEachNear(rays.FirstLeg(listener), rays.FirstLeg(listener + 1), source, 0, reach,
                          add_leg);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE Mirrors MirrorsFrom(std::uint32_t first_hit, int count) const {
    const auto plane = [&](std::uint32_t i) {
      return Mirrors::Plane{rays.points[i], rays.traced.hits[i].normal};
    };
    return {{plane(first_hit), plane(first_hit + count - 1)}, count};
  }

  Tracer tracer;
  PairBatch pairs;
  ListenerLegs rays;
  const Surface* surfaces;
  float spread;  // How near the source a ray must pass, against the gap between rays.
};

}  // namespace earshot
