#pragma once

#include <cstdint>

#include "engine/math/box.h"
#include "engine/math/sampling.h"
#include "engine/physics/ray.h"
#include "engine/stages/endpoint.h"

// Brings back a point that has sunk into a surface.
namespace earshot {

// What lies on one side of a surface, as seen from just off it.
struct Outlook {
  static constexpr float kLevel = 0.6f;  // The least that a floor's normal points up.

  template <typename Tracer>
  EARSHOT_HOST_DEVICE Outlook(const Tracer& tracer, Vec3 point, Vec3 normal) : rise(normal.y) {
    constexpr std::uint32_t kRays = 32;
    for (std::uint32_t i = 0; i < kRays; ++i) {
      const Vec3 direction = LambertDirection(normal, (static_cast<float>(i) + 0.5f) / kRays,
                                              EvenlySpread(i, kGoldenStep, 0));
      const Hit hit = tracer.Intersect(point, direction, kMaxPathMetres);
      (!hit.found() ? open : hit.is_front ? front : back) += 1.0f / kRays;
      if (!hit.found() || Dot(hit.normal, normal) < -0.9f) unwalled += 1.0f / kRays;
      reach_m += Min(hit.distance_m, 10.0f) / kRays;
    }
    const auto extent_m = [&](Vec3 from, Vec3 direction) {
      return tracer.Intersect(from, direction, 10).distance_m;
    };
    depth_m = extent_m(point, normal);
    if (std::fabs(rise) > kLevel || depth_m > 2.1f) return;
    const Vec3 middle = point + normal * (depth_m / 2),
               along = Normalized(Cross(normal, {0, 1, 0}));
    footprint_m = Max(depth_m, extent_m(middle, along) + extent_m(middle, -along));
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsUnder() const { return rise < -kLevel; }
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsClosed() const { return open < 0.1f; }
  [[nodiscard]] EARSHOT_HOST_DEVICE bool MayBeSunk() const {
    return IsUnder() || (IsClosed() && reach_m < 2);
  }

  // Under a level there is nothing, or the backs of its lower parts, or bare ground.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsVoid(const Outlook& other) const {
    if (!IsUnder()) return false;
    if (unwalled > 0.9f && other.IsClosed() && other.reach_m > 2 && other.unwalled < 0.9f)
      return true;
    if (front > 0.1f && other.back > 0.5f) return false;  // Under an overhang.
    return open > 0.5f || (!IsClosed() && front < 0.1f && other.back < 0.3f);
  }

  // A closed space with more room beside it is solid if nobody could be in it. Winding is weak
  // evidence, since meshes come wound either way, but it settles the doubtful cases.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsSolid(const Outlook& other) const {
    const float ratio = other.reach_m / reach_m;
    const bool is_ground = IsUnder() && unwalled > 0.85f;
    if (IsClosed() && is_ground && back > 0.6f && other.back < 0.3f) return true;
    if (!IsClosed() || ratio < 1.2f) return false;
    const bool is_indoors = other.open == 0;
    const bool looks_hollow =
        front > 0.7f && (other.back > 0.5f || (other.open > 0.95f && !is_ground));
    if (looks_hollow && !is_indoors) return reach_m < 0.6f && ratio > 3;  // Or else it is a duct.
    return (reach_m < 1.25f && ratio > (front > 0.7f ? 2 : 1.5f)) ||
           footprint_m < (is_indoors ? 2.1f : 1.6f) ||
           (IsUnder() && depth_m < 1.5f && !looks_hollow && (is_indoors || is_ground)) ||
           (back > 0.6f && other.front > 0.7f && reach_m < 2);
  }

  // For a point that lies in the surface: on a floor, under a ceiling, or where there is a place.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsLikelierThan(const Outlook& other) const {
    const auto is_roof = [](const Outlook& up, const Outlook& down) {
      return up.open > 0.95f && down.IsClosed() && down.front > 0.7f;
    };
    if (IsUnder()) return is_roof(other, *this);
    if (other.IsUnder()) return !is_roof(*this, other);
    return (open > 0.95f) != (other.open > 0.95f) ? open <= 0.95f : reach_m > other.reach_m;
  }

  float rise;  // Of the normal.
  // Shares of the rays.
  float open = 0;
  float front = 0;
  float back = 0;
  float unwalled = 0;             // Open, or ending on something parallel to the surface.
  float reach_m = 0;              // Their mean length, which is 4 V / S in a closed space.
  float depth_m;                  // Along the normal.
  float footprint_m = kInfinity;  // The longer side of a small, upright space.
};

template <typename Tracer>
class Rescue {
 public:
  static constexpr float kReachMetres = 0.06f;

  EARSHOT_HOST_DEVICE Rescue(const Tracer& tracer, Vec3 point)
      : tracer_(tracer), point_(point), gap_m_(2 * SafeGap(point)) {
    // Toward a cube's faces and corners, one of which is within 37 degrees of any normal. They
    // start behind the point, so as to find a surface that it lies in.
    for (int i = 0; i < 14; ++i) {
      const Vec3 direction = i < 6 ? OnAxis(i / 2, i % 2 == 0 ? 1.0f : -1.0f, 0, 0)
                                   : Normalized(Box{{-1, -1, -1}, {1, 1, 1}}.Corner(i - 6));
      const Hit hit =
          tracer.Intersect(point - direction * gap_m_, direction, 1.3f * kReachMetres + gap_m_);
      const float depth_m = (gap_m_ - hit.distance_m) * Dot(hit.normal, direction);
      if (hit.found() && depth_m > -0.1f * gap_m_ && depth_m < 1.01f * kReachMetres)
        Add({hit.normal, depth_m});
    }
  }

  // `side` is as in Source.
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 Result(Vec3 side) const {
    for (int i = 0; i < count_; ++i) {
      const float agreement = Dot(faces_[i].normal, side);
      if (agreement > 0.3f) return Clear();
      if (agreement < -0.3f) return Beyond(faces_[i]);
    }
    for (int i = 0; i < count_; ++i) {
      Face face = faces_[i];
      const Outlook own(tracer_, OffSurface(face, 1), face.normal);
      const bool is_on_it = face.depth_m < 0.1f * gap_m_;
      if (!is_on_it && !own.MayBeSunk()) continue;

      // The far side of a thin slab may be within reach too.
      const Hit next = tracer_.Intersect(OffSurface(face, -1), -face.normal,
                                         kReachMetres - Min(face.depth_m, kReachMetres));
      if (next.found()) face.depth_m += gap_m_ + next.distance_m;
      const Outlook other(tracer_, OffSurface(face, -1), -face.normal);
      if (other.IsVoid(own) || other.IsSolid(own)) continue;
      if (own.IsSolid(other) || own.IsVoid(other) || (is_on_it && other.IsLikelierThan(own))) {
        return Beyond(face);
      }
    }
    return Clear();
  }

 private:
  static constexpr int kMaxFaces = 4;

  struct Face {
    Vec3 normal;  // Toward the point.
    float depth_m;
  };

  // Keeps the distinct faces, nearest first.
  EARSHOT_HOST_DEVICE void Add(const Face& face) {
    for (int i = 0; i < count_; ++i) {
      const float cosine = Dot(faces_[i].normal, face.normal);
      if (cosine > 0.95f || (cosine < -0.95f && faces_[i].depth_m + face.depth_m < gap_m_ / 2))
        return;
    }
    if (count_ == kMaxFaces) return;
    int place = count_++;
    for (; place > 0 && faces_[place - 1].depth_m > face.depth_m; --place)
      faces_[place] = faces_[place - 1];
    faces_[place] = face;
  }

  // On the point's side for 1, and on the other for -1.
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 OffSurface(const Face& face, float sign) const {
    return point_ + face.normal * (sign * gap_m_ - face.depth_m);
  }

  // As far beyond the face as the point is short of it, if there is room.
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 Beyond(const Face& face) const {
    const Vec3 start = OffSurface(face, -1);
    const float room_m =
        tracer_.Intersect(start, -face.normal, 2 * Max(face.depth_m - gap_m_, 0.0f)).distance_m;
    return start - face.normal * (room_m / 2);
  }

  // The point, far enough off every face for its rays to start on its own side.
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 Clear() const {
    Vec3 point = point_;
    for (int i = 0; i < count_; ++i)
      point = point + faces_[i].normal * Max(gap_m_ / 2 - faces_[i].depth_m, 0.0f);
    return point;
  }

  const Tracer& tracer_;
  Vec3 point_;
  float gap_m_;
  int count_ = 0;
  Face faces_[kMaxFaces];
};

// Settles where each endpoint is, and makes one that has passed through a wall forget its past.
template <typename Tracer>
struct SettleStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Endpoint& endpoint = endpoints[item];
    const Tracer own = tracer.Ignoring(endpoint.owner);
    if (endpoint.calm_updates > 0) {
      endpoint.position = old_endpoints[endpoint.previous].position;
    } else {
      endpoint.position = Rescue(own, endpoint.position).Result(endpoint.side);
    }
    if (endpoint.previous == kNone) return;
    const Endpoint& old = old_endpoints[endpoint.previous];
    endpoint.sky = old.sky;
    endpoint.enclosure = old.enclosure;
    if (!Sees(own, old.position, endpoint.position)) endpoint.moved_m = kInfinity;
  }

  Tracer tracer;
  Endpoint* endpoints;
  const Endpoint* old_endpoints;
};

}  // namespace earshot
