#include "engine/geometry/simplify/charts.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace earshot::simplify {
namespace {

constexpr std::size_t kMinTriangles = 96;
// Triangles for each side on the border. Two are left of a flat chart, and about six of a bumpy
// one, which gets a bevel. Were it mostly bevel, a smooth curve would become rough.
constexpr std::size_t kMinDepthOfFlat = 3;
constexpr std::size_t kMinDepthOfBumps = 14;
// Larger stretches are cut up, to share them between threads.
constexpr std::size_t kMaxTriangles = 65'536;
constexpr float kMinCosine = 0.35f;  // The side of a bump may be 70 degrees steep.
constexpr float kWideInBumps = 25;   // The side of a square that is a wall in its own right.
constexpr int kRounds = 4;

// The mean plane of a growing set of triangles, by area.
class PlaneFit {
 public:
  explicit PlaneFit(Vec3 reference) : reference_(reference) {}

  void Add(const std::array<Vec3, 3>& corners) {
    const auto [a, b, c] = corners;
    const Vec3 cross = Cross(b - a, c - a);
    const Vec3 middle = ((a - reference_) + (b - reference_) + (c - reference_)) * (1.0f / 3);
    const double area_m2 = Length(cross) / 2;
    area_m2_ += area_m2;
    for (int axis = 0; axis < 3; ++axis) {
      cross_[axis] += cross[axis];
      moment_[axis] += area_m2 * middle[axis];
    }
  }

  [[nodiscard]] double area_m2() const { return area_m2_; }
  [[nodiscard]] Vec3 Centre() const { return reference_ + PerArea(moment_); }
  [[nodiscard]] Vec3 Normal() const { return Normalized(PerArea(cross_)); }

 private:
  [[nodiscard]] Vec3 PerArea(const std::array<double, 3>& sum) const {
    const double scale = 1 / area_m2_;
    return {static_cast<float>(sum[0] * scale), static_cast<float>(sum[1] * scale),
            static_cast<float>(sum[2] * scale)};
  }

  Vec3 reference_;
  double area_m2_ = 0;
  std::array<double, 3> cross_{};
  std::array<double, 3> moment_{};
};

class ChartFinder {
 public:
  ChartFinder(const Surface& surface, float wide_m2)
      : surface_(surface),
        wide_m2_(wide_m2),
        across_(LinkSides(surface.triangles, surface.vertices.size())),
        states_(surface.triangles.size()) {
    tbb::parallel_for(std::uint32_t{0}, static_cast<std::uint32_t>(states_.size()),
                      [&](std::uint32_t i) { states_[i] = IsPlain(i) ? kFree : kTaken; });
  }

  // Covers the free triangles with stretches that keep within `reach_m` of their planes. One with
  // `min_depth` triangles for each side on its border becomes a chart, and a wide one is left as it
  // is. The others stay free.
  void Cover(float reach_m, std::size_t min_depth, bool is_last, std::vector<Chart>& charts) {
    for (std::uint32_t seed = 0; seed < states_.size(); ++seed) {
      if (states_[seed] != kFree) continue;
      const PlaneFit fit = Grow(seed, reach_m);
      const bool is_chart =
          members_.size() >= kMinTriangles && members_.size() >= min_depth * BorderSides();
      const bool is_taken =
          (is_chart || fit.area_m2() >= wide_m2_) && (is_last || !IsRagged(fit, reach_m));
      for (const std::uint32_t member : members_) states_[member] = is_taken ? kTaken : kVisited;
      if (is_taken && is_chart) charts.push_back({Frame(fit.Centre(), fit.Normal()), members_});
    }
    std::ranges::replace(states_, kVisited, kFree);
  }

 private:
  enum State : std::uint8_t { kFree, kMember, kVisited, kTaken };

  [[nodiscard]] std::size_t BorderSides() const {
    std::size_t count = 0;
    for (const std::uint32_t triangle : members_) {
      for (std::uint32_t side = 3 * triangle; side < 3 * triangle + 3; ++side) {
        count += across_[side] == side || states_[across_[side] / 3] != kMember ? 1 : 0;
      }
    }
    return count;
  }

  // It has some area, and each side is open or has one other triangle on it, wound the same way.
  [[nodiscard]] bool IsPlain(std::uint32_t triangle) const {
    for (std::uint32_t side = 3 * triangle; side < 3 * triangle + 3; ++side) {
      const std::uint32_t other = across_[side];
      if (other == side) continue;
      if (across_[other] != side ||
          EndsOf(surface_.triangles, other)[0] != EndsOf(surface_.triangles, side)[1]) {
        return false;
      }
    }
    const auto [a, b, c] = surface_.Corners(triangle);
    return Length(Cross(b - a, c - a)) > 2e-12f;
  }

  // Whether the stretch just grown has many neighbours that only just missed it. Then it is only
  // the lucky part of a surface that is a little rougher.
  [[nodiscard]] bool IsRagged(const PlaneFit& fit, float reach_m) const {
    const Vec3 centre = fit.Centre();
    const Vec3 normal = fit.Normal();
    const std::size_t near_misses = std::ranges::count_if(refused_, [&](std::uint32_t side) {
      const Vec3 far_corner = surface_.Corners(side / 3)[(side + 2) % 3];
      const float distance_m = std::fabs(Dot(far_corner - centre, normal));
      return distance_m > reach_m && distance_m < 2 * reach_m;
    });
    return near_misses > 2 + members_.size() / 64;
  }

  // Spreads from `seed`, fitting the plane afresh as it goes, and leaves the stretch in members_.
  PlaneFit Grow(std::uint32_t seed, float reach_m) {
    PlaneFit fit(surface_.Point(surface_.triangles[seed][0]));
    Vec3 centre{};
    Vec3 normal{};
    std::size_t next_fit = 1;
    const auto add = [&](std::uint32_t triangle) {
      states_[triangle] = kMember;
      members_.push_back(triangle);
      fit.Add(surface_.Corners(triangle));
      if (members_.size() < next_fit) return;
      centre = fit.Centre();
      normal = fit.Normal();
      next_fit += 1 + next_fit / 8;
    };
    // Enters the triangle that has `side`, if it fits.
    const auto offer = [&](std::uint32_t side) {
      const std::uint32_t triangle = side / 3;
      if (states_[triangle] != kFree || members_.size() == kMaxTriangles) return;
      const auto& materials = surface_.materials;
      if (!materials.empty() && materials[triangle] != materials[seed]) return;
      const auto corners = surface_.Corners(triangle);
      if (std::fabs(Dot(corners[(side + 2) % 3] - centre, normal)) > reach_m) {
        refused_.push_back(side);
        return;
      }
      const Vec3 cross = Cross(corners[1] - corners[0], corners[2] - corners[0]);
      if (Dot(cross, normal) > kMinCosine * Length(cross)) {
        add(triangle);
      } else {
        refused_.push_back(side);
      }
    };

    members_.clear();
    refused_.clear();
    add(seed);
    // A plane fitted to the first few bumps is askew, so what it refused gets further chances.
    std::size_t done = 0;
    for (int round = 0; round < kRounds && done < members_.size(); ++round) {
      for (; done < members_.size(); ++done) {
        for (std::uint32_t k = 0; k < 3; ++k) offer(across_[3 * members_[done] + k]);
      }
      if (members_.size() < 8) break;
      std::swap(refused_, retried_);
      refused_.clear();
      for (const std::uint32_t side : retried_) offer(side);
    }
    return fit;
  }

  const Surface& surface_;
  float wide_m2_;
  std::vector<std::uint32_t> across_;
  std::vector<State> states_;
  std::vector<std::uint32_t> members_;
  std::vector<std::uint32_t> refused_;  // Sides.
  std::vector<std::uint32_t> retried_;
};

}  // namespace

Frame::Frame(Vec3 point, Vec3 unit_normal)
    : origin(point),
      normal(unit_normal),
      u(Normalized(Cross(normal, std::fabs(normal.x) < 0.7f ? Vec3{1, 0, 0} : Vec3{0, 1, 0}))),
      v(Cross(normal, u)) {}

std::vector<Chart> FindCharts(const Surface& surface, const Tolerances& tolerances) {
  std::vector<Chart> charts;
  ChartFinder finder(surface, Square(kWideInBumps * tolerances.bump_m));
  finder.Cover(tolerances.flat_m / 2, kMinDepthOfFlat, /*is_last=*/false, charts);
  finder.Cover(tolerances.bump_m / 32, kMinDepthOfBumps, /*is_last=*/false, charts);
  finder.Cover(tolerances.bump_m / 2, kMinDepthOfBumps, /*is_last=*/true, charts);
  return charts;
}

Sheet::Sheet(const Surface& surface, const Chart& chart) {
  absl::flat_hash_map<std::uint32_t, std::uint32_t> numbers(chart.triangles.size());
  triangles.reserve(chart.triangles.size());
  for (const std::uint32_t triangle : chart.triangles) {
    for (std::uint32_t& vertex : triangles.emplace_back(surface.triangles[triangle])) {
      const auto [entry, is_new] = numbers.try_emplace(vertex, points.size());
      if (is_new) {
        bounds.Include(points.emplace_back(chart.frame.ToLocal(surface.Point(vertex))));
        mesh_vertices.push_back(vertex);
      }
      vertex = entry->second;
    }
  }
}

}  // namespace earshot::simplify
