#pragma once

#include "engine/physics/diffraction.h"
#include "engine/physics/scattering.h"
#include "engine/routing/tightener.h"

namespace earshot {

// A route over a barrier, with a bounce off the ground at one end or both.
struct Bounced {
  KeptLine line;  // From bounce to bounce.
  float length_m;
  float detour_m;  // Over the straight line between the images.
  Bands reflected;
};

// The ground at the two ends of a route: the plane of whatever is straight below each.
template <typename Tracer>
class Grounds {
 public:
  EARSHOT_HOST_DEVICE Grounds(const Tightener<Tracer>& tightener, const KeptLine& route)
      : tightener_(tightener), route_(route) {
    // The means, by turn, of which way the bends face and of how far they are from the listener.
    Vec3 bulge = {};
    float all_turns = 1e-9f, mean_m = 0, square_m2 = 0;
    for (int i = 1; i < route.last(); ++i) {
      // The lift speaks for a bend that only grazes its edge.
      Vec3 bend = Normalized(route[i].point - route[i - 1].point) -
                  Normalized(route[i + 1].point - route[i].point);
      if (Dot(bend, route[i].lift) < 0) bend = -bend;  // The line clears this edge.
      bend = bend + Normalized(route[i].lift) * 1e-3f;
      const float turn = Length(bend), far_m = Length(route[i].point - route[0].point);
      bulge = bulge + bend;
      all_turns += turn, mean_m += turn * far_m, square_m2 += turn * Square(far_m);
    }
    bulge = bulge * (1 / all_turns);
    if (bulge.y < 0.2f) return;
    const float depth_m =
        2 * std::sqrt(Max(square_m2 / all_turns - Square(mean_m / all_turns), 0.0f));
    const float fade = Ramp(route.Detour(), kMaxDetourMetres, kMaxDetourMetres / 2) *
                       Ramp(depth_m, kMaxDepthMetres, kMaxDepthMetres / 2);
    if (fade == 0) return;

    float lesser_top_m = kInfinity;  // A ledge or a stair is no barrier.

    for (int end = 0; end < 2; ++end) {
      const Vec3 point = EndOf(route, end);
      const Hit hit = FirstHit(tightener.tracer, point, {0, -1, 0}, kMaxHeightMetres);
      if (!hit.found()) continue;
      normals_[end] = hit.normal;
      heights_m_[end] = hit.distance_m * hit.normal.y;
      float top_m = 0;
      for (int i = 1; i < route.last(); ++i) top_m = Max(top_m, HeightOf(route[i].point, end));
      lesser_top_m = Min(lesser_top_m, top_m);
      weights_[end] = fade * Ramp(Dot(bulge, hit.normal), 0.6f, 0.9f) *
                      Ramp(hit.distance_m, kMaxHeightMetres, kMaxHeightMetres / 2);
    }
    for (float& weight : weights_) weight *= Ramp(lesser_top_m, 0.2f, 0.6f);
  }

  // Bit 0 of `ends` asks for a bounce by the listener, and bit 1 for one by the source. False if
  // there is no such path, or if nothing is in its way, which makes it a plain reflection.
  EARSHOT_LONG_HOST_DEVICE bool Bounce(int ends, const Surface* surfaces, Bounced& bounced) const {
    if (((ends & 1) != 0 && weights_[0] == 0) || ((ends & 2) != 0 && weights_[1] == 0))
      return false;
    Line line;
    line.Assign(route_);
    for (int end = 0; end < 2; ++end) {
      Vec3& point = line[end ? line.last() : 0].point;
      if ((ends >> end & 1) != 0) point = ImageOf(point, end);
    }
    SlideToShortest(line);

    Vec3 points[2] = {EndOf(route_, 0), EndOf(route_, 1)};
    bounced.reflected = Splat(1);
    bounced.length_m = 0;
    for (int end = 0; end < 2; ++end) {
      if ((ends >> end & 1) == 0) continue;
      const Vec3 bend = line[end ? line.last() - 1 : 1].point;
      const Vec3 direction = Normalized(ImageOf(bend, end) - points[end]);
      const float descent = -Dot(direction, normals_[end]);
      if (HeightOf(bend, end) < 0.01f || descent < 1e-3f) return false;
      const Hit hit = FirstHit(tightener_.tracer, points[end], direction,
                               (heights_m_[end] + kRoughMetres) / descent);
      const float off_m = std::fabs(hit.distance_m * descent - heights_m_[end]);
      const float weight = weights_[end] * Ramp(off_m, kRoughMetres, kRoughMetres / 4) *
                           Ramp(Dot(hit.normal, normals_[end]), 0.9f, 0.98f);
      if (weight == 0) return false;
      bounced.reflected = bounced.reflected * surfaces[hit.material].Specular() * weight;
      const Vec3 bounce = PointBefore(hit, points[end], direction);
      bounced.length_m += Length(bounce - points[end]);
      points[end] = bounce;
    }
    if (MaxOf(bounced.reflected) < 1e-3f) return false;
    const float straight_m = Length(line[line.last()].point - line[0].point);

    line.Assign(route_);
    if (!tightener_.Tighten(line, points[0], points[1], 4, bounced.line)) return false;
    bounced.length_m += bounced.line.Metres();
    bounced.detour_m = Max(bounced.length_m - straight_m, 0.0f);
    return bounced.line.count > 2;
  }

 private:
  // The bounces fade out toward these.
  static constexpr float kMaxDetourMetres = 16;
  static constexpr float kMaxDepthMetres = 12;  // Of the barrier.
  static constexpr float kMaxHeightMetres = 20;
  static constexpr float kRoughMetres = 0.3f;  // How far off its plane the ground may be.

  EARSHOT_HOST_DEVICE static Vec3 EndOf(const KeptLine& line, int end) {
    return line[end ? line.last() : 0].point;
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE float HeightOf(Vec3 point, int end) const {
    return heights_m_[end] + Dot(point - EndOf(route_, end), normals_[end]);
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 ImageOf(Vec3 point, int end) const {
    return point - normals_[end] * (2 * HeightOf(point, end));
  }

  const Tightener<Tracer>& tightener_;
  const KeptLine& route_;
  Vec3 normals_[2] = {};
  float heights_m_[2] = {};
  float weights_[2] = {};  // 0 where the route does not go over something that stands on it.
};

}  // namespace earshot
