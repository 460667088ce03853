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
  // Searches in every direction, or only toward `goal` if there is one, for ways that may tighten
  // to `reach_m`.
  void Run(const WaypointGraph& graph, const Attachment& start, const Attachment* goal,
           float reach_m);

  // Appends the shortest way to `end` that the last run found, and then the shortest that goes
  // elsewhere.
  void Propose(const WaypointGraph& graph, const Attachment& start, const Attachment& end,
               Proposals& proposals);

 private:
  // By waypoint.
  std::vector<float> distances_m_;
  std::vector<std::uint32_t> befores_;
  std::vector<std::uint8_t> is_queued_;

  std::vector<std::uint32_t> reached_;
  std::vector<WaypointLink> betters_;
  std::vector<std::vector<std::uint32_t>> buckets_;
  std::vector<std::pair<float, std::uint32_t>> arrivals_;
};

}  // namespace earshot
