#include "bench/walking_grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>

namespace earshot {
namespace {

constexpr float kCellMetres = 0.5f;
constexpr float kMaxHeightMetres = 2.5f;
constexpr Vec3 kOrigin = {0.113f, 0.171f, 0.137f};  // Off the planes of a level's walls.

// A cell is three coordinates of 20 bits.
constexpr std::int64_t kX = 1, kY = kX << 20, kZ = kY << 20, kMiddle = kY / 2;
constexpr std::array kSteps = {kX, -kX, kY, -kY, kZ, -kZ, kX + kZ, kX - kZ, kZ - kX, -kX - kZ};

Vec3 PointOf(std::int64_t cell) {
  const auto at = [&](std::int64_t unit) { return static_cast<float>(cell / unit % kY - kMiddle); };
  return kOrigin + Vec3{at(kX), at(kY), at(kZ)} * kCellMetres;
}

}  // namespace

std::uint32_t WalkingGrid::OpenSteps(std::int64_t cell) {
  const auto [entry, is_new] = open_steps_.try_emplace(cell, 0);
  if (is_new && tracer_.Occluded(PointOf(cell), {0, -1, 0}, kMaxHeightMetres)) {
    for (std::size_t i = 0; i < kSteps.size(); ++i) {
      if (Sees(tracer_, PointOf(cell), PointOf(cell + kSteps[i]))) entry->second |= 1u << i;
    }
  }
  return entry->second;
}

std::vector<std::int64_t> WalkingGrid::CellsSeenFrom(Vec3 point) const {
  const auto index = [&](int axis) {
    return static_cast<std::int64_t>(std::floor((point - kOrigin)[axis] / kCellMetres)) + kMiddle;
  };
  std::vector<std::int64_t> cells;
  for (int i = 0; i < 8; ++i) {
    const std::int64_t cell =
        (index(0) + i % 2) * kX + (index(1) + i / 2 % 2) * kY + (index(2) + i / 4) * kZ;
    if (Sees(tracer_, point, PointOf(cell))) cells.push_back(cell);
  }
  return cells;
}

std::vector<std::vector<Vec3>> WalkingGrid::Walk(Vec3 start, std::span<const Vec3> goals,
                                                 float max_m) {
  std::unordered_multimap<std::int64_t, std::size_t> ends;
  for (std::size_t i = 0; i < goals.size(); ++i) {
    for (const std::int64_t cell : CellsSeenFrom(goals[i])) ends.emplace(cell, i);
  }
  using Visit = std::tuple<float, std::int64_t, std::int64_t>;  // Distance, cell, the cell before.
  std::priority_queue<Visit, std::vector<Visit>, std::greater<>> queue;
  for (const std::int64_t cell : CellsSeenFrom(start)) {
    queue.emplace(Length(PointOf(cell) - start), cell, 0);
  }

  std::unordered_map<std::int64_t, std::int64_t> before;
  std::vector<std::vector<Vec3>> ways(goals.size());
  for (std::size_t left = goals.size(); left > 0 && !queue.empty();) {
    const auto [distance_m, cell, from] = queue.top();
    queue.pop();
    if (distance_m > max_m) break;
    if (!before.emplace(cell, from).second) continue;
    for (auto [end, last] = ends.equal_range(cell); end != last; ++end) {
      std::vector<Vec3>& way = ways[end->second];
      if (!way.empty()) continue;
      for (std::int64_t at = cell; at != 0; at = before[at]) way.push_back(PointOf(at));
      std::ranges::reverse(way);
      --left;
    }
    const std::uint32_t open = OpenSteps(cell);
    for (std::size_t i = 0; i < kSteps.size(); ++i) {
      const std::int64_t next = cell + kSteps[i];
      if ((open >> i & 1) == 0 || before.contains(next)) continue;
      queue.emplace(distance_m + Length(PointOf(next) - PointOf(cell)), next, cell);
    }
  }
  return ways;
}

}  // namespace earshot
