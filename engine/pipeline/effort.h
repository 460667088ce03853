#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/geometry/layout.h"
#include "packet/scene.h"

// How much work each quality does.
namespace earshot {

// For one update. Ray counts are powers of two.
struct Effort {
  std::uint32_t listener_rays;
  std::uint32_t source_rays;
  std::uint32_t walkers;  // For each listener; at the reference quality, fully traced paths.
  std::uint32_t matches;  // For each pair, at most.
  std::uint32_t scatter_candidates;
  std::uint32_t scatter_tests;
  // See SteadyStage.
  float drift_per_m2;
  float tail_share;
};

// A small match can afford more rays for each listener and source.
Effort EffortFor(Quality quality, double area_m2, std::size_t listeners, std::size_t sources);

// For the visibility cache.
struct CacheEffort {
  float finest_cell_m;
  float chains_per_cell;  // On a patch that fills one of the finest cells.
  // Past these the cache is emptied, or made coarser if one update's needs do not fit.
  std::size_t max_links;
  std::size_t max_patches;
};

CacheEffort CacheEffortFor(Quality quality, const Layout& layout);

// Roulette::first_slots for that many walkers.
std::vector<std::uint32_t> RouletteSlots(std::uint32_t walkers);

}  // namespace earshot
