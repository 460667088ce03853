#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/geometry/layout.h"
#include "engine/stages/pace.h"
#include "packet/scene.h"

// How much work each quality does.
namespace earshot {

// For one update. Counts of rays and walkers are multiples of 32.
struct Effort {
  std::uint32_t listener_rays;
  std::uint32_t source_rays;
  float even_share;         // See GuideStage.
  std::uint32_t walkers;    // For each listener; at the reference quality, fully traced paths.
  std::uint32_t crossings;  // How many times over some of them go on through a wall.
  float patience;           // See Stamina.
  // See GatherStage.
  std::uint32_t matches;
  float mirror_spread;  // See ImageSourceStage.
  // See SingleScatterStage.
  std::uint32_t scatter_blocks;
  std::uint32_t scatter_tests;
  // See SteadyStage.
  float drift_per_m2;
  float shape_gain;
  float tail_share;
  Pace pace;
  Pace usual_pace;  // With no thrift.
};

// Who an update is for.
struct Lineup {
  Lineup(std::span<const Endpoint> heard_by, std::span<const Endpoint> made_by, bool has_events,
         int asked_thrift);

  std::size_t listeners;
  std::size_t sources;
  int thrift;  // See Budget.
  // Its one or two listeners are on the move, and no pair starts afresh. What they hear then
  // changes at every update by more than extra rays would take off its noise.
  bool is_under_way;
};

// A small match can afford more for each listener, source and pair.
Effort EffortFor(Quality quality, const Layout& layout, const Lineup& lineup);
Rota RotaAfter(const Rota& last, Quality quality, const Lineup& lineup);

// The pairs that thrift has put at a slower pace. Each listener has `sources` of the plans.
std::size_t CountSlowed(const Effort& effort, std::span<const Plan> plans, std::size_t sources);

// A model of the cost of what an update traces, in which a pair with a past counts as 1.
double WorkOf(std::span<const Endpoint> listeners, std::span<const Endpoint> sources,
              std::span<const Plan> plans);
// How many new sources that much more work pays for.
std::size_t RoomForSources(double spare_work, std::size_t listeners);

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

}  // namespace earshot
