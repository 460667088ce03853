#include "engine/routing/graph_search.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace earshot {
namespace {

// A search goes this far, and farther where waypoints are sparse.
constexpr float kReachMetres = 50;
constexpr int kFewWaypoints = 600;
constexpr int kMaxWaypoints = 5000;

// A way any longer is not worth proposing beside the shortest.
float LimitBeside(float shortest_m) { return 1.1f * shortest_m + 2; }

}  // namespace

void GraphSearch::Run(const WaypointGraph& graph, const Attachment& start, const Attachment* goal) {
  for (const std::uint32_t waypoint : reached_) steps_[waypoint].distance_m = kInfinity;
  reached_.clear();
  heap_.clear();
  steps_.resize(Max(steps_.size(), graph.size()), {kInfinity, kNone});
  const auto key_of = [&](std::uint32_t waypoint) {
    return steps_[waypoint].distance_m +
           (goal != nullptr ? Length(goal->anchor - graph.position(waypoint)) : 0);
  };
  const auto relax = [&](std::uint32_t from, float distance_m,
                         std::span<const WaypointLink> links) {
    for (const auto [to, length_m] : links) {
      if (!(distance_m + length_m < steps_[to].distance_m)) continue;
      if (steps_[to].distance_m == kInfinity) reached_.push_back(to);
      steps_[to] = {distance_m + length_m, from};
      // Positive floats are in the order of their bits.
      heap_.push_back(std::uint64_t{std::bit_cast<std::uint32_t>(key_of(to))} << 32 | to);
      std::ranges::push_heap(heap_, std::greater());
    }
  };

  relax(kNone, 0, start.links);
  float limit_m = kInfinity;
  for (int settled = 0; !heap_.empty() && settled < kMaxWaypoints;) {
    std::ranges::pop_heap(heap_, std::greater());
    const auto waypoint = static_cast<std::uint32_t>(heap_.back());
    const auto key_m = std::bit_cast<float>(static_cast<std::uint32_t>(heap_.back() >> 32));
    heap_.pop_back();
    if (key_m > key_of(waypoint)) continue;
    if (key_m > limit_m || (key_m > kReachMetres && settled > kFewWaypoints)) break;
    relax(waypoint, steps_[waypoint].distance_m, graph.links(waypoint));
    if (++settled % 16 != 0 || goal == nullptr) continue;
    for (const auto [to, length_m] : goal->links) {
      limit_m = Min(limit_m, LimitBeside(steps_[to].distance_m + length_m));
    }
  }
}

void GraphSearch::Propose(const WaypointGraph& graph, const Attachment& start,
                          const Attachment& end, Proposals& proposals) {
  arrivals_.clear();
  float shortest_m = kInfinity;
  for (const auto [to, length_m] : end.links) {
    const float distance_m = steps_[to].distance_m + length_m;
    shortest_m = Min(shortest_m, distance_m);
    if (distance_m < LimitBeside(shortest_m)) arrivals_.emplace_back(distance_m, to);
  }
  std::ranges::sort(arrivals_);

  // The second way must keep clear of the point where the first strays most from the straight line.
  const Vec3 axis = Normalized(end.anchor - start.anchor);
  Vec3 apex = {};
  float apex_m = -1;
  int count = 0;
  std::vector<Vec3>& points = proposals.points;
  for (const auto& [distance_m, last] : arrivals_) {
    if (count == kProposalsPerPair || distance_m > LimitBeside(shortest_m)) break;
    const auto first = static_cast<std::ptrdiff_t>(points.size());
    points.push_back(end.anchor);
    bool is_apart = true;
    for (std::uint32_t at = last; at != kNone && is_apart; at = steps_[at].from) {
      const Vec3 point = points.emplace_back(graph.position(at));
      if (count > 0) {
        is_apart = Length(point - apex) > Clamp(apex_m / 2, 1.0f, 2.5f);
      } else if (const float aside_m = Length(Across(point - start.anchor, axis));
                 aside_m > apex_m) {
        apex_m = aside_m, apex = point;
      }
    }
    if (!is_apart) {
      points.erase(points.begin() + first, points.end());
      continue;
    }
    points.push_back(start.anchor);
    std::reverse(points.begin() + first, points.end());
    proposals.starts.push_back(static_cast<std::uint32_t>(points.size()));
    ++count;
  }
  proposals.starts.insert(proposals.starts.end(), kProposalsPerPair - count,
                          static_cast<std::uint32_t>(points.size()));
}

}  // namespace earshot
