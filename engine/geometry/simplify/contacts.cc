#include "engine/geometry/simplify/contacts.h"

#include <meshoptimizer.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>

namespace earshot::simplify {
namespace {

constexpr std::size_t kTrianglesPerLeaf = 32;
// A chart in a thicket is given up once it has this many strangers for each of its own triangles.
constexpr std::size_t kMaxStrangers = 16;

using Corners = std::array<Vec3, 3>;

// By the separating axis theorem.
bool Meets(const Corners& corners, const Box& box) {
  const Vec3 half = (box.high - box.low) * 0.5f;
  const Vec3 centre = box.low + half;
  const auto separates = [&](Vec3 axis) {
    const auto [low, high] =
        std::minmax({Dot(corners[0] - centre, axis), Dot(corners[1] - centre, axis),
                     Dot(corners[2] - centre, axis)});
    return Max(low, -high) > Dot(Abs(axis), half);
  };
  constexpr Corners kAxes = {{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}};
  if (std::ranges::any_of(kAxes, separates)) return false;
  const Corners edges = {corners[1] - corners[0], corners[2] - corners[1], corners[0] - corners[2]};
  for (const Vec3 edge : edges) {
    if (std::ranges::any_of(kAxes, [&](Vec3 axis) { return separates(Cross(axis, edge)); })) {
      return false;
    }
  }
  return !separates(Cross(edges[0], edges[1]));
}

// The space round one triangle of a sheet.
struct Clearance {
  Box box;
  std::uint32_t triangle;
};

// Halves `clearances` for as long as some of `strangers` meet their bounds. Reorders both.
void MarkTouched(std::span<Clearance> clearances, std::span<Corners> strangers,
                 std::vector<bool>& touched) {
  Box bounds;
  for (const Clearance& clearance : clearances) bounds.Include(clearance.box);
  const auto clear =
      std::ranges::partition(strangers, [&](const Corners& other) { return Meets(other, bounds); });
  strangers = strangers.first(strangers.size() - clear.size());
  if (strangers.empty()) return;
  if (clearances.size() == 1) {
    touched[clearances[0].triangle] = true;
    return;
  }
  const Vec3 size = bounds.high - bounds.low;
  const int axis = size.x > size.y ? 0 : 1;
  const std::size_t half = clearances.size() / 2;
  std::ranges::nth_element(clearances, clearances.begin() + static_cast<std::ptrdiff_t>(half), {},
                           [&](const Clearance& clearance) { return clearance.box.low[axis]; });
  MarkTouched(clearances.first(half), strangers, touched);
  MarkTouched(clearances.subspan(half), strangers, touched);
}

// Whether `box`, in the mesh's axes, may meet `local`, in those of `frame`.
bool MayMeet(const Box& box, const Frame& frame, const Box& local) {
  if (box.low.x > box.high.x) return false;
  const Vec3 half = (box.high - box.low) * 0.5f;
  const Vec3 reach = {Dot(Abs(frame.u), half), Dot(Abs(frame.v), half),
                      Dot(Abs(frame.normal), half)};
  const Vec3 centre = frame.ToLocal(box.low + half);
  return MaxOf(local.low - (centre + reach)) <= 0 && MaxOf(centre - reach - local.high) <= 0;
}

}  // namespace

Contacts::Contacts(const Surface& surface, const std::vector<Chart>& charts)
    : surface_(surface),
      charts_(charts),
      chart_of_(surface.triangles.size(), kNone),
      order_(surface.triangles.size()),
      boxes_(2 * std::bit_ceil(order_.size() / kTrianglesPerLeaf + 1)) {
  for (std::uint32_t chart = 0; chart < charts.size(); ++chart) {
    for (const std::uint32_t triangle : charts[chart].triangles) chart_of_[triangle] = chart;
  }

  std::vector<std::array<float, 3>> places(order_.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i] = surface.vertices[surface.triangles[i][0]];
  }
  std::vector<std::uint32_t> ranks(order_.size());
  meshopt_spatialSortRemap(ranks.data(), places[0].data(), places.size(), sizeof places[0]);
  for (std::uint32_t i = 0; i < ranks.size(); ++i) order_[ranks[i]] = i;

  const std::size_t first_leaf = boxes_.size() / 2;
  tbb::parallel_for(std::size_t{0}, first_leaf, [&](std::size_t leaf) {
    for (const std::uint32_t triangle : TrianglesOf(leaf)) {
      for (const Vec3 corner : surface.Corners(triangle)) boxes_[first_leaf + leaf].Include(corner);
    }
  });
  for (std::size_t node = boxes_.size() - 1; node > 1; --node) {
    if (boxes_[node].low.x <= boxes_[node].high.x) boxes_[node / 2].Include(boxes_[node]);
  }
}

std::span<const std::uint32_t> Contacts::TrianglesOf(std::size_t leaf) const {
  const std::size_t first = std::min(leaf * kTrianglesPerLeaf, order_.size());
  return std::span(order_).subspan(first, std::min(kTrianglesPerLeaf, order_.size() - first));
}

std::vector<Corners> Contacts::Strangers(std::uint32_t chart, const Box& local,
                                         std::size_t limit) const {
  const Frame& frame = charts_[chart].frame;
  std::vector<Corners> strangers;
  for (std::vector<std::size_t> stack = {1}; !stack.empty();) {
    const std::size_t node = stack.back();
    stack.pop_back();
    if (!MayMeet(boxes_[node], frame, local)) continue;
    if (node < boxes_.size() / 2) {
      stack.insert(stack.end(), {2 * node, 2 * node + 1});
      continue;
    }
    for (const std::uint32_t triangle : TrianglesOf(node - boxes_.size() / 2)) {
      if (chart_of_[triangle] == chart) continue;
      const auto [a, b, c] = surface_.Corners(triangle);
      strangers.push_back({frame.ToLocal(a), frame.ToLocal(b), frame.ToLocal(c)});
    }
    if (strangers.size() > limit) break;
  }
  return strangers;
}

std::vector<bool> Contacts::Touched(std::uint32_t chart, const Sheet& sheet, float margin_m,
                                    float headroom_m) const {
  const auto grown = [&](const Box& box) {
    Box room = box.Padded(margin_m);
    room.high.z = box.high.z + headroom_m;
    return room;
  };
  const std::size_t limit = kMaxStrangers * sheet.triangles.size();
  std::vector<Corners> strangers = Strangers(chart, grown(sheet.bounds), limit);
  const bool is_given_up = strangers.size() > limit;
  std::vector<bool> touched(sheet.triangles.size(), is_given_up);
  if (is_given_up) return touched;

  std::vector<Clearance> clearances(sheet.triangles.size());
  for (std::uint32_t i = 0; i < clearances.size(); ++i) {
    Box box;
    for (const std::uint32_t point : sheet.triangles[i]) box.Include(sheet.points[point]);
    clearances[i] = {grown(box), i};
  }
  MarkTouched(clearances, strangers, touched);
  return touched;
}

}  // namespace earshot::simplify
