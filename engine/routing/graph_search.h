#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/routing/proposals.h"
#include "engine/routing/waypoint_graph.h"

namespace earshot {

// Where an endpoint joins the graph: at a point that it sees, and has lately been at.
struct Attachment {
  Vec3 anchor;
  std::vector<WaypointLink> links;
};

// Shortest ways over the waypoint graph, from one listener at a time. Keeps its memory between
// searches.
class GraphSearch {
 public:
  // Searches as far as is worth while in every direction, or only toward `goal` if there is one.
  void Run(const WaypointGraph& graph, const Attachment& start, const Attachment* goal);

  // Appends the shortest way to `end` that the last run found, and then the shortest that goes
  // elsewhere.
  void Propose(const WaypointGraph& graph, const Attachment& start, const Attachment& end,
               Proposals& proposals);

 private:
  struct Step {
    float distance_m;
    std::uint32_t from;
  };

  std::vector<Step> steps_;  // By waypoint.
  std::vector<std::uint32_t> reached_;
  std::vector<std::uint64_t> heap_;
  std::vector<std::pair<float, std::uint32_t>> arrivals_;
};

}  // namespace earshot
