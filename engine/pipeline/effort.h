#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/geometry/layout.h"
#include "engine/stages/walk.h"
#include "packet/scene.h"

// How much work each quality does.
namespace earshot {

inline constexpr std::uint32_t kFewestWalkers = 32;

// For one update. Counts of rays and walkers are powers of two.
struct Effort {
  std::uint32_t listener_rays;
  std::uint32_t source_rays;
  std::uint32_t walkers;  // For each listener; at the reference quality, fully traced paths.
  // How many times over some of them go on through a wall, a quarter as many each time.
  std::uint32_t crossings;
  std::uint32_t matches;  // For each pair, at most.
  std::uint32_t scatter_candidates;
  std::uint32_t scatter_tests;
  // See SteadyStage.
  float drift_per_m2;
  float tail_share;
};

// A small match can afford more rays for each listener and source.
Effort EffortFor(Quality quality, const Layout& layout, std::size_t listeners, std::size_t sources);

// For the visibility cache.
struct CacheEffort {
  float finest_cell_m;
  float chains_per_cell;  // On a patch that fills one of the finest cells.
  // Past these the cache is emptied, or made coarser if one update's needs do not fit.
  std::size_t max_links;
  std::size_t max_patches;
};

CacheEffort CacheEffortFor(Quality quality, const Layout& layout);
// Whether a cache made for one will do for the other.
bool IsAlike(const CacheEffort& a, const CacheEffort& b);

// Roulette::first_slots for the listener's own walkers and for each crossing, end to end.
std::vector<std::uint32_t> RouletteSlots(const Effort& effort);
// `on_device` is a copy of `slots`.
std::vector<Roulette> Roulettes(std::span<const std::uint32_t> slots,
                                const std::uint32_t* on_device);

}  // namespace earshot
