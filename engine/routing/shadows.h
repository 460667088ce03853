#pragma once

#include <initializer_list>

#include "engine/physics/diffraction.h"
#include "engine/routing/hull.h"

namespace earshot {

// The edge that does most to dim a straight path.
struct NearestEdge {
  Corner corner;
  float nearness;  // 1 on the shadow's boundary, and 0 if no edge matters.
};

// How much of a pair's sound gets past the edges on its way, as a share of what would travel as far
// in the open. Both sides of a shadow's boundary give the same answer on it.
template <typename Tracer>
class Shadows {
 public:
  EARSHOT_HOST_DEVICE Shadows(const Tracer& tracer, const EdgeFinder& edges, Vec3 listener,
                              Vec3 source, float source_radius_m)
      : tracer_(tracer),
        edges_(edges),
        listener_(listener),
        source_(source),
        axis_(Normalized(source - listener)),
        straight_m_(Length(source - listener)),
        radius_m_(Min(source_radius_m, Min(straight_m_ / 2, kMaxRadiusMetres))) {}

  // Along a route of `length_m`, whose ends or their images are `detour_m` less apart.
  [[nodiscard]] EARSHOT_LONG_HOST_DEVICE Bands PassedAlong(const KeptLine& line, float length_m,
                                                           float detour_m) const {
    float turns[KeptLine::kCapacity], places_m[KeptLine::kCapacity];
    float all_turns = 1e-9f, moment_m = 0;
    Bands excess = Splat(1);
    int count = 0;
    float place_m = Length(line[1].point - line[0].point);
    Vec3 in = Normalized(line[1].point - line[0].point);
    for (int i = 1; i < line.last(); ++i) {
      const Vec3 leg = line[i + 1].point - line[i].point;
      const float leg_m = Length(leg);
      // Corners this close are one bend.
      if (leg_m > 0.03f || i + 1 == line.last()) {
        const Vec3 out = Normalized(leg);
        const float turn = Length(out - in);
        for (int k = 0; k < count; ++k)
          excess += ExcessOfBends(turns[k], turn, place_m - places_m[k]);
        all_turns += turn, moment_m += turn * place_m;
        turns[count] = turn, places_m[count++] = place_m;
        in = out;
      }
      place_m += leg_m;
    }
    const float bend_m =
        all_turns > 1e-4f ? moment_m / all_turns : Length(line[1].point - line[0].point);
    return PassedByEdge(detour_m, Blur(bend_m, length_m),
                        excess * ExcessOfAngle(length_m, detour_m));
  }

  // What a route gains if it only skirts something narrow, round whose other side sound also comes.
  [[nodiscard]] EARSHOT_HOST_DEVICE Bands GainIfNarrow(const KeptLine& line) const {
    int widest = 1;
    const auto width_m = [&](int i) { return Length(Across(line[i].Lifted() - listener_, axis_)); };
    for (int i = 2; i < line.last(); ++i) widest = width_m(i) > width_m(widest) ? i : widest;
    if (width_m(widest) > kNarrowMetres) return Splat(1);
    const Vec3 out = Normalized(Across(line[widest].Lifted() - listener_, axis_));
    const Vec3 point = line[widest].point;
    return PassedByObstacle(point, out, line.Detour()) / PassedByEdge(line.Detour(), Blur(point));
  }

  // What the edges that the straight line clears leave of it: the least that any one leaves.
  EARSHOT_LONG_HOST_DEVICE Bands LitShare(NearestEdge& nearest) const {
    Silhouette found[kMaxSilhouettes];
    const int count = FindSilhouettes(found);
    Bands share = Splat(1);
    nearest.nearness = 0;
    for (int i = 0; i < count; ++i) {
      const Silhouette& edge = found[i];
      const Vec3 point = edge.corner.point;
      const auto faded = [](const Bands& passed, float weight) {
        return Splat(1 - weight) + passed * weight;
      };
      const Bands least = faded(PassedByEdge(-edge.detour_m, Blur(point)), edge.weight);
      if (BitsWhereLess(least, share * 0.98f) == 0) continue;
      const float weight = edge.weight * WeightOfShadow(edge);
      if (!(weight > 1e-3f)) continue;
      const Vec3 out = Normalized(Across(edge.corner.lift, axis_));
      share = Lesser(share, faded(PassedByObstacle(point, out, -edge.detour_m), weight));
      const float nearness = weight * Ramp(edge.detour_m, kLitDetourMetres, 0);
      if (nearness > nearest.nearness) nearest = {edge.corner, nearness};
    }
    return share;
  }

 private:
  // An edge is left out if its detour or its distance from the line is over these, and fades
  // before.
  static constexpr float kLitDetourMetres = 0.25f;
  static constexpr float kLitClearanceMetres = 1.5f;
  static constexpr float kNarrowMetres = 1.5f;
  static constexpr float kMaxRadiusMetres = 8;
  static constexpr float kFlatRadians = 2e-3f;
  static constexpr int kMaxSilhouettes = 6;

  struct Silhouette {
    Corner corner;  // Lifted toward the line.
    float detour_m;
    float weight;  // Of its loss.
    float turn;    // Of the way by the edge, seen along the edge.
  };

  // See PassedByEdge(). The bend is `bend_m` from the listener, on a way of `length_m`.
  [[nodiscard]] EARSHOT_HOST_DEVICE float Blur(float bend_m, float length_m) const {
    if (radius_m_ == 0) return 0;
    return radius_m_ * std::sqrt(bend_m / (2 * length_m * Max(length_m - bend_m, radius_m_)));
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE float Blur(Vec3 bend) const {
    const float bend_m = Length(bend - listener_);
    return Blur(bend_m, bend_m + Length(source_ - bend));
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsOpenBy(Vec3 apex) const {
    return IsClear(tracer_, listener_, apex, false, true) &&
           IsClear(tracer_, apex, source_, true, false);
  }

  // The obstacle has an edge at `point`, and lies away from `out`, which is square to the line.
  [[nodiscard]] EARSHOT_LONG_HOST_DEVICE Bands PassedByObstacle(Vec3 point, Vec3 out,
                                                                float detour_m) const {
    const float blur = Blur(point);
    Bands passed = PassedByEdge(detour_m, blur);
    for (const float depth_m : {0.2f, 0.6f, 1.8f}) {
      const Vec3 apex = point - out * depth_m;
      if (Dot(apex - listener_, out) > -0.01f || !IsOpenBy(apex)) continue;
      const Hull hull(edges_, Corner::Loose(listener_), apex, Corner::Loose(source_));
      float length_m = 0, width_m = 0;
      Vec3 last = listener_;
      for (int i = 0; i < hull.size(); ++i) {
        const Vec3 next = hull[i].point;
        length_m += Length(next - last);
        width_m = Max(width_m, Dot(point - next, out));
        last = next;
      }
      const float far_m = Max(length_m + Length(source_ - last) - straight_m_, 0.0f);
      passed = PassedByStrip(detour_m, far_m, Ramp(width_m, kNarrowMetres, 0.9f), blur);
      break;
    }

    // The end of something narrow, such as the top of a post, takes no more than the whole of it.
    constexpr float kMaxHalfMetres = 0.6f;
    const Vec3 inside = point - out * 0.05f, side = Cross(axis_, out);
    if (!IsOpenBy(inside + side * kMaxHalfMetres) || !IsOpenBy(inside - side * kMaxHalfMetres)) {
      return passed;
    }
    float halves_m[2];
    for (int i = 0; i < 2; ++i) {
      halves_m[i] = kMaxHalfMetres / 2;
      for (int parts = 4; parts <= 64; parts *= 2) {
        const float step_m = kMaxHalfMetres / static_cast<float>(parts);
        halves_m[i] +=
            IsOpenBy(inside + side * (i ? halves_m[i] : -halves_m[i])) ? -step_m : step_m;
      }
    }
    const float half_m = (halves_m[0] + halves_m[1]) / 2;
    const float near_m = Length(point - listener_), far_m = Length(source_ - point);
    const float round_m = std::hypot(near_m, half_m) + std::hypot(far_m, half_m) - near_m - far_m;
    const float fade = Ramp(Max(halves_m[0], halves_m[1]), kMaxHalfMetres, kMaxHalfMetres / 2) *
                       Ramp(detour_m, 0.1f, 0);
    return Greater(passed, PassedByStrip(round_m, round_m, 1, blur) * fade);
  }

  // The nearest edges that the line passes outside, nearest first.
  EARSHOT_LONG_HOST_DEVICE int FindSilhouettes(Silhouette* found) const {
    if (straight_m_ < 0.01f) return 0;
    const float reach_m =
        radius_m_ + Min(std::sqrt(kLitDetourMetres * (2 * straight_m_ + kLitDetourMetres)) / 2,
                        kLitClearanceMetres);
    Box box;
    box.Include(listener_), box.Include(source_);
    Region region(box.Padded(reach_m));
    region.Limit(3, axis_, Dot(axis_, listener_) - kLitDetourMetres / 2,
                 Dot(axis_, source_) + kLitDetourMetres / 2);
    const Vec3 u = AnyAcross(axis_), v = Cross(axis_, u);
    const Vec3 normals[] = {u, v, (u + v) * 0.70711f, (u - v) * 0.70711f};
    for (int i = 0; i < 4; ++i) {
      const float at_m = Dot(normals[i], listener_);
      region.Limit(4 + i, normals[i], at_m - reach_m, at_m + reach_m);
    }

    int count = 0;
    float max_detour_m = radius_m_ > 0 ? kInfinity : kLitDetourMetres;
    edges_.Find(region, [&](const Edge& edge) {
      Silhouette next;
      if (!IsSilhouette(edge, max_detour_m, next)) return false;
      int at = count;
      for (; at > 0 && next.detour_m < found[at - 1].detour_m; --at) {
        if (at < kMaxSilhouettes) found[at] = found[at - 1];
      }
      if (at < kMaxSilhouettes) found[at] = next;
      count = Min(count + 1, kMaxSilhouettes);
      if (count == kMaxSilhouettes) max_detour_m = found[count - 1].detour_m;
      return false;
    });
    return count;
  }

  EARSHOT_HOST_DEVICE bool IsSilhouette(const Edge& edge, float max_detour_m,
                                        Silhouette& silhouette) const {
    const float length_m = Length(edge.end - edge.start);
    const Vec3 along = (edge.end - edge.start) * (1 / length_m);
    const Vec3 to_listener = Across(listener_ - edge.start, along);
    const Vec3 to_source = Across(source_ - edge.start, along);
    const float listener_m = Length(to_listener), source_m = Length(to_source);
    if (!(listener_m * source_m > 1e-10f)) return false;
    // The shortest way by the edge is straight when unfolded about it.
    const Vec3 crossing =
        listener_ + (source_ - listener_) * (listener_m / (listener_m + source_m));
    const float at_m = Clamp(Dot(crossing - edge.start, along), 0.0f, length_m);
    const Vec3 point = edge.start + along * at_m;
    const float detour_m =
        Max(Length(point - listener_) + Length(source_ - point) - straight_m_, 0.0f);
    if (detour_m > max_detour_m) return false;

    // Seen along the edge, the line spans a sector, which the edge's own faces must be outside.
    const Vec3 back = to_listener * (1 / listener_m), ahead = to_source * (1 / source_m);
    const Vec3 wing = Normalized(Across(edge.wings[0], along));
    const Vec3 other_wing = Normalized(Across(edge.wings[1], along));
    const float handed = Dot(along, Cross(back, ahead));
    Vec3 out = Normalized(Cross(ahead - back, along));
    const bool is_on_boundary = std::fabs(handed) < 1e-4f;
    if (is_on_boundary ? Dot(out, wing + other_wing) > 0 : handed < 0) out = -out;
    const float cosine = Dot(out, back);
    const Vec3 inward = Normalized(wing + other_wing);
    if (Max(Dot(out, wing), Dot(out, other_wing)) > cosine ||
        Dot(out, inward) > Dot(wing, inward)) {
      return false;
    }

    const float turn = 2 * std::asin(Clamp(cosine, 0.0f, 1.0f));
    const float clearance_m = Length(Across(point - listener_, axis_));
    const float max_root = std::sqrt(kLitDetourMetres) + Blur(point);
    const float weight = Ramp(std::sqrt(detour_m), max_root, max_root - 0.25f) *
                         Ramp(clearance_m - radius_m_, kLitClearanceMetres, 0.75f);
    // A facet of a curve has a wider shadow than its own turn would give it, but not by much.
    const float edge_turn = std::acos(Clamp(-Dot(wing, other_wing), -1.0f, 1.0f));
    const bool is_reversed = Dot(Cross(back - ahead, along), out) > 0;
    const float margin_m = 2 * LiftAt(point), before_m = is_reversed ? length_m - at_m : at_m;
    silhouette = {{point,
                   out * LiftAt(point),
                   is_reversed ? -along : along,
                   {Max(before_m - margin_m, 0.0f), Max(length_m - before_m - margin_m, 0.0f)}},
                  detour_m,
                  weight * Ramp(turn - edge_turn, 0.3f, 0),
                  turn};
    return silhouette.weight > 1e-3f;
  }

  // Whether there is a shadow behind the edge, from 0 to 1. A ray on either side of it tells how
  // far the surface there really turns away: not at all at a seam, and little at a kerb that is
  // low beside its distance from the line.
  [[nodiscard]] EARSHOT_HOST_DEVICE float WeightOfShadow(const Silhouette& edge) const {
    const Vec3 point = edge.corner.point, out = Normalized(edge.corner.lift);
    const Vec3 foot = listener_ + axis_ * Clamp(Dot(point - listener_, axis_), 0.0f, straight_m_);
    if (!IsClear(tracer_, foot + edge.corner.lift, edge.corner.Lifted(), false, false)) return 0;
    const float leg_m = Min(Length(listener_ - point), Length(source_ - point));
    const float size_m =
        Max(Min(Max(Length(foot - point) / 2, 0.3f), leg_m / 2), 3 * LiftAt(point));
    const float aside_m = size_m * std::cos(edge.turn / 2);
    const float up_m = size_m * std::sin(edge.turn / 2) + LiftAt(point);
    float turn = 0;
    for (int i = 0; i < 2; ++i) {
      const Vec3 from =
          point + Cross(out, edge.corner.along) * (i ? aside_m : -aside_m) + out * up_m;
      const float down_m = FirstHit(tracer_, from, -out, up_m + 3 * size_m).distance_m;
      turn += std::atan2(down_m - up_m, aside_m);
    }
    return turn > kFlatRadians ? Ramp(edge.turn, turn - kFlatRadians / 2, 0) : 0;
  }

  Tracer tracer_;
  EdgeFinder edges_;
  Vec3 listener_, source_, axis_;
  float straight_m_;
  float radius_m_;
};

}  // namespace earshot
