#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/geometry/simplify/charts.h"
#include "engine/math/box.h"

namespace earshot::simplify {

// Finds where the rest of a mesh comes near a chart. Thread-safe.
class Contacts {
 public:
  // Keeps references to both.
  Contacts(const Surface& surface, const std::vector<Chart>& charts);

  // For each triangle of the chart numbered `chart`, whether another part of the mesh may come
  // within `margin_m` of it, or lie up to `headroom_m` in front. It errs only towards true.
  [[nodiscard]] std::vector<bool> Touched(std::uint32_t chart, const Sheet& sheet, float margin_m,
                                          float headroom_m) const;

 private:
  // The triangles outside the chart that may meet `local`, both in the chart's frame. It stops soon
  // after `limit`.
  [[nodiscard]] std::vector<std::array<Vec3, 3>> Strangers(std::uint32_t chart, const Box& local,
                                                           std::size_t limit) const;
  [[nodiscard]] std::span<const std::uint32_t> TrianglesOf(std::size_t leaf) const;

  const Surface& surface_;
  const std::vector<Chart>& charts_;
  std::vector<std::uint32_t> chart_of_;  // For each triangle, or kNone.
  std::vector<std::uint32_t> order_;     // The triangles along a space-filling curve.
  std::vector<Box> boxes_;  // A binary heap from index 1, whose leaves hold runs of order_.
};

}  // namespace earshot::simplify
