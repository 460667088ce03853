#pragma once

#include <tbb/enumerable_thread_specific.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/geometry/edge_tree.h"
#include "engine/role.h"
#include "engine/routing/graph_search.h"
#include "engine/stages/endpoint.h"

namespace earshot {

// Proposes ways between listeners and sources, from one waypoint graph for the whole match. It runs
// on the host for every back end, on the calling thread's TBB arena.
class Pathfinder {
 public:
  explicit Pathfinder(bool spreads_fills);

  // `shared` traces that layout, if the back end has such a tracer.
  void SetLayout(const std::shared_ptr<const Layout>& layout, const Changes& changes,
                 const EmbreeScene::Tracer* shared = nullptr);

  // Brings the graph up to date, and attaches the endpoints to it. An endpoint may move `slack_m`
  // before it is attached anew. True if work is left for later updates. `pause` may only trace
  // rays.
  bool Prepare(Role role, std::span<const Endpoint> listeners, std::span<const Endpoint> sources,
               float slack_m, const std::function<void()>& pause);

  // `needs` has an entry for each pair of a run of listeners. The result lasts until the next call.
  const Proposals& Propose(Role role, std::uint32_t first_listener, std::span<const Need> needs);

  void EndUpdate() { is_held_ = false; }

  [[nodiscard]] EmbreeScene::Tracer tracer() const { return tracer_; }
  [[nodiscard]] const EdgeTree& edges() const { return edges_; }

 private:
  struct Attached {
    Attachment attachment;
    float reach_m = -1;  // A change within this of the anchor may matter. Negative if not attached.
    OwnerId owner = 0;
  };

  struct Party {
    std::vector<Attached> listeners;
    std::vector<Attached> sources;
  };

  Party& PartyOf(Role role) { return role == Role::kUpdate ? updated_ : queried_; }
  void Attach(std::span<const Endpoint> endpoints, std::span<const Box> touched, float slack_m,
              std::vector<Attached>& attached);

  const bool spreads_fills_;
  EmbreeScene scene_;
  EmbreeScene::Tracer tracer_{&scene_};
  EdgeTree edges_;
  WaypointGraph graph_;
  std::vector<Box> moved_;  // Places that the graph has yet to survey again.
  std::uint32_t layouts_ = 0;
  Party updated_;
  Party queried_;
  bool is_held_ = false;      // An update is under way, and has left places unsurveyed.
  std::vector<Box> touched_;  // By surveys since `updated_` was attached.
  tbb::enumerable_thread_specific<GraphSearch> searches_;
  std::vector<Proposals> by_listener_;
  Proposals proposals_;
};

}  // namespace earshot
