#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "engine/geometry/edge_finder.h"
#include "engine/geometry/embree_scene.h"
#include "engine/routing/waypoints.h"

namespace earshot {

struct WaypointLink {
  std::uint32_t to;
  float length_m;
};

// Waypoints, each linked to the nearest one that it sees in each sector of directions. The whole
// match shares them. They are placed and linked as endpoints come within reach, on the host, and in
// an order that does not depend on threads.
class WaypointGraph {
 public:
  using Tracer = EmbreeScene::Tracer;

  // For waypoints placed from now on; see PlaceWaypoints().
  void set_coarse(bool is_coarse) { is_coarse_ = is_coarse; }

  // The geometry in `box` is new or has changed: check the links there, and place its waypoints
  // anew.
  void CheckLinks(const Box& box);
  void Resurvey(const Box& box);

  // Places the waypoints that are due near `endpoints`, and cuts links that changes have blocked.
  // Appends to `touched` a box round each place where anything has changed. This and Link() take
  // their work off `budget`, in rays, and return true if it ran out first. They call `pause` often.
  bool Survey(const Tracer& tracer, const EdgeFinder& edges, std::span<const Vec3> endpoints,
              std::int64_t& budget, std::vector<Box>& touched, const std::function<void()>& pause);

  // Links for an endpoint, to waypoints all round it. Thread-safe.
  [[nodiscard]] std::vector<WaypointLink> Attach(const Tracer& tracer, Vec3 position) const;

  // Asks for everything that can be reached from this waypoint to be linked.
  void Reach(std::uint32_t waypoint);
  bool Link(const Tracer& tracer, std::int64_t& budget, const std::function<void()>& pause);

  // Of the waypoints' numbers. Some are not in use, and have no links.
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] Vec3 position(std::uint32_t waypoint) const { return positions_[waypoint]; }
  [[nodiscard]] std::span<const WaypointLink> links(std::uint32_t waypoint) const {
    return links_[waypoint];
  }
  void PrefetchWhereLinksAre(std::uint32_t waypoint) const { Prefetch(&links_[waypoint]); }

 private:
  enum class State : std::uint8_t { kUnused, kUnreached, kQueued, kLinked };
  struct Node {
    Waypoint waypoint;
    State state;
    float longest_m;  // No link is longer.
  };
  using BlockKey = std::array<int, 3>;
  struct Block {
    Box box;
    std::vector<std::uint32_t> members;
  };

  void ListBlocks(const EdgeFinder& edges, std::span<const Vec3> endpoints, float reach_m,
                  std::int64_t& budget);
  void SurveyBlocks(const Tracer& tracer, const EdgeFinder& edges, std::int64_t& budget,
                    std::vector<Box>& touched, const std::function<void()>& pause);
  void Replace(const BlockKey& key, std::span<const Waypoint> waypoints, std::vector<Box>& touched);
  void Mend(const Tracer& tracer, std::int64_t& budget);
  void Unlink(std::uint32_t from, std::uint32_t to);
  void Queue(std::uint32_t waypoint);
  template <typename Use>
  void ForEachBlockIn(const Box& box, const Use& use) const;
  [[nodiscard]] std::vector<WaypointLink> Neighbours(const Tracer& tracer, Vec3 from, int cuts,
                                                     const Waypoint* waypoint) const;

  std::vector<Node> nodes_;
  std::vector<Vec3> positions_;
  std::vector<std::vector<WaypointLink>> links_;  // Each is listed at both ends.
  std::vector<std::uint32_t> unused_;
  std::vector<Block> blocks_;
  std::map<BlockKey, std::uint32_t> block_numbers_;
  bool is_coarse_ = false;
  bool has_links_ = false;

  // Work to do.
  std::vector<Box> changes_;
  std::vector<std::pair<BlockKey, BlockKey>> unlisted_;  // From the first block to the last.
  std::vector<BlockKey> unsurveyed_;
  std::vector<std::uint32_t> queue_;
};

}  // namespace earshot
