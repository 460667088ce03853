#pragma once

#include "engine/geometry/edge_finder.h"
#include "engine/routing/polyline.h"

namespace earshot {

// Where a string from `from` over `apex` to `to` comes to rest when it is pulled tight in its own
// plane. Its two legs must be clear, so whatever is in its way ends inside that triangle, at edges
// that pierce it. The string rests on their convex hull.
class Hull {
 public:
  static constexpr int kMaxCorners = 6;

  EARSHOT_LONG_HOST_DEVICE Hull(const EdgeFinder& edges, const Corner& from, Vec3 apex,
                                const Corner& to)
      : origin_(from.Lifted()), slack_m_(SafeGap(apex) / 8) {
    const Vec3 end = to.Lifted();
    const float base_m = Length(end - origin_);
    x_ = Normalized(end - origin_);
    y_ = Normalized(Across(Normalized(Across(apex - origin_, x_)), x_));
    z_ = Cross(x_, y_);
    const Point top = Flatten(apex);
    // The base is sunk a little, so that an edge which only grazes it is found.
    points_[0] = {0, -2 * slack_m_};
    points_[1] = {base_m, -2 * slack_m_};

    Box box;
    box.Include(origin_), box.Include(apex), box.Include(end);
    Region region(box);
    const auto limit = [&](int lane, Vec3 normal) {
      const float a = Dot(normal, origin_), b = Dot(normal, apex), c = Dot(normal, end);
      region.Limit(lane, normal, Min(a, Min(b, c)), Max(a, Max(b, c)));
    };
    limit(3, z_), limit(4, y_), limit(5, x_);
    limit(6, Cross(z_, Normalized(apex - origin_))), limit(7, Cross(z_, Normalized(apex - end)));

    edges.Find(region, [&](const Edge& edge) {
      const float start_m = Dot(edge.start - origin_, z_), end_m = Dot(edge.end - origin_, z_);
      if (start_m * end_m > 0 || start_m == end_m) return false;
      const float share = start_m / (start_m - end_m);
      const Vec3 crossing = edge.start + (edge.end - edge.start) * share;
      Point point = Flatten(crossing);
      if (Turn({0, 0}, top, point) > 0 || Turn(top, {base_m, 0}, point) > 0 ||
          IsOnEdgeOf(from, crossing) || IsOnEdgeOf(to, crossing)) {
        return false;
      }
      // Seen from +z, the string turns clockwise.
      const bool is_reversed = end_m > start_m;
      point.edge = is_reversed ? edge.start - edge.end : edge.end - edge.start;
      point.share = is_reversed ? 1 - share : share;
      Include(point);
      return false;
    });

    for (int i = count_ - 2; i > 0 && count_ > 3; --i) {
      const Point &a = points_[i - 1], &b = points_[i + 1];
      if (Turn(a, b, points_[i]) < slack_m_ * std::hypot(b.x - a.x, b.y - a.y)) Splice(i, i + 1, 0);
    }
    while (size() > kMaxCorners) MergeFlattest();
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE int size() const { return count_ - 2; }

  // Not yet lifted.
  EARSHOT_HOST_DEVICE Corner operator[](int i) const {
    const Point& point = points_[i + 1];
    const Vec3 position = origin_ + x_ * point.x + y_ * point.y;
    const float length_m = Length(point.edge), margin_m = 2 * LiftAt(position);
    return {position,
            {},
            Normalized(point.edge),
            {Max(length_m * point.share - margin_m, 0.0f),
             Max(length_m * (1 - point.share) - margin_m, 0.0f)}};
  }

 private:
  struct Point {
    float x, y;
    Vec3 edge;
    float share;  // Of the edge, before this point.
  };
  static constexpr int kCapacity = 24;

  // Positive if `c` is to the left of the line from `a` to `b`.
  EARSHOT_HOST_DEVICE static float Turn(const Point& a, const Point& b, const Point& c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE Point Flatten(Vec3 point) const {
    return {Dot(point - origin_, x_), Dot(point - origin_, y_)};
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsOnEdgeOf(const Corner& corner, Vec3 point) const {
    const Vec3 off = Across(point - corner.point, corner.along);
    return Dot(off, off) < Square(4 * slack_m_);
  }

  // Replaces the points from `first` up to `end` with a gap of `size`.
  EARSHOT_HOST_DEVICE void Splice(int first, int end, int size) {
    const int shift = size - (end - first);
    for (int i = count_ - 1; shift > 0 && i >= end; --i) points_[i + shift] = points_[i];
    for (int i = end; shift < 0 && i < count_; ++i) points_[i + shift] = points_[i];
    count_ += shift;
  }

  EARSHOT_HOST_DEVICE void Include(const Point& point) {
    const auto is_outside = [&](int i) { return Turn(points_[i], points_[i + 1], point) > 0; };
    int first = 0;
    while (first + 1 < count_ && !is_outside(first)) ++first;
    if (first + 1 == count_) return;
    int end = first + 1;
    while (end + 1 < count_ && is_outside(end)) ++end;
    Splice(first + 1, end, 1);
    points_[first + 1] = point;
    if (count_ == kCapacity) MergeFlattest();
  }

  // Replaces the two neighbours that matter least with the point where their outer legs meet, so
  // that a finely cut pillar takes few corners.
  EARSHOT_LONG_HOST_DEVICE void MergeFlattest() {
    int flattest = 1;
    float least_area = kInfinity;
    Point meeting = points_[1];
    for (int i = 1; i + 2 < count_; ++i) {
      const Point &a = points_[i - 1], &b = points_[i], &c = points_[i + 1], &d = points_[i + 2];
      const float at_a = Turn(c, d, a), at_b = Turn(c, d, b);
      if (!(at_b > at_a)) continue;
      const float beyond = -at_b / (at_b - at_a);
      const Point point = {b.x + (b.x - a.x) * beyond, b.y + (b.y - a.y) * beyond, b.edge, b.share};
      if (const float area = Turn(b, c, point); area < least_area) {
        least_area = area, flattest = i, meeting = point;
      }
    }
    Splice(flattest, flattest + 2, 1);
    points_[flattest] = meeting;
  }

  Vec3 origin_, x_, y_, z_;
  float slack_m_;
  int count_ = 2;
  Point points_[kCapacity];
};

}  // namespace earshot
