#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/geometry/embree_scene.h"

namespace earshot {

// Ways on foot through a level, found without its edges or waypoints: over a grid of 0.5 m, in
// clear steps, and never more than 2.5 m above a floor.
class WalkingGrid {
 public:
  explicit WalkingGrid(const EmbreeScene::Tracer& tracer) : tracer_(tracer) {}

  // For each goal, the points of the shortest way to it. Empty if that is over `max_m`.
  std::vector<std::vector<Vec3>> Walk(Vec3 start, std::span<const Vec3> goals, float max_m);

 private:
  // Bit i is set if step i from that point can be taken.
  std::uint32_t OpenSteps(std::int64_t cell);
  // The grid's points round `point` that it sees.
  [[nodiscard]] std::vector<std::int64_t> CellsSeenFrom(Vec3 point) const;

  EmbreeScene::Tracer tracer_;
  std::unordered_map<std::int64_t, std::uint32_t> open_steps_;
};

}  // namespace earshot
