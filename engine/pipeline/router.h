#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "engine/pipeline/buffer.h"
#include "engine/routing/pathfinder.h"
#include "engine/stages/diffract.h"

namespace earshot {

// Finds every pair's Routes. The device follows and tightens them; the host searches for new ones.
template <typename Device>
class Router {
 public:
  Router(Device& device, bool spreads_fills) : device_(device), pathfinder_(spreads_fills) {}

  // Called before the first update, and before any other whose layout differs.
  template <typename Scene>
  void SetLayout(const Scene& scene, const std::shared_ptr<const Layout>& layout,
                 const Changes& changes) {
    if constexpr (std::is_same_v<Scene, EmbreeScene>) {
      const EmbreeScene::Tracer tracer = scene.tracer();
      pathfinder_.SetLayout(layout, changes, &tracer);
      edges_ = pathfinder_.edges().Finder();
    } else {
      pathfinder_.SetLayout(layout, changes);
      Upload(pathfinder_.edges(), scene);
    }

    // Every leg of every route is tested against these, so many are merged into a few.
    std::vector<Box> boxes(Min(changes.places.size(), kMaxChanges));
    for (std::size_t i = 0; i < changes.places.size(); ++i) {
      boxes[i * boxes.size() / changes.places.size()].Include(changes.places[i].box.Padded(0.05f));
    }
    changes_ = WriteBoxes(boxes, change_blocks_);
    has_event_ = std::ranges::any_of(changes.places, &Change::is_event);
    layout_number_ += changes.is_everything ? 2 : 1;  // Skipping one has every route checked.
  }

  // Called once a run, unless every pair is idle. True if it has left work for later updates.
  bool Prepare(Role role, const Rota& rota, std::span<const Endpoint> listeners,
               std::span<const Endpoint> sources, const std::function<void()>& pause) {
    return pathfinder_.Prepare(role, listeners, sources, rota.IsLeisurely() ? 0 : 2, pause);
  }

  // Called for the pairs of each `listener_count` listeners, after DirectStage.
  template <typename Tracer>
  void Route(Role role, const Rota& rota, const Tracer& tracer, const PairBatch& pairs,
             std::uint32_t listener_count, const Surface* surfaces) {
    const std::uint32_t pair_count = listener_count * pairs.source_count;
    device_.BeginStage("route_track");
    device_.ForEach(pair_count,
                    TrackRoutesStage<Tracer>{tracer, edges_, pairs, rota, layout_number_, changes_,
                                             has_event_, needs_.Reset(pair_count)});
    device_.BeginStage("route_search");
    const Proposals& proposals = pathfinder_.Propose(role, pairs.first_listener, needs_.Read());
    device_.BeginStage("route_adopt");
    device_.ForEach(pair_count,
                    AdoptRoutesStage<Tracer>{tracer, edges_, pairs, needs_.data(),
                                             starts_.Write(proposals.starts),
                                             points_.Write(proposals.points), rota.IsLeisurely()});
    device_.BeginStage("diffract");
    device_.ForEach(pair_count,
                    DiffractStage<Tracer>{tracer, edges_, pairs, surfaces, rota.IsLeisurely()});
  }

  void EndUpdate() { pathfinder_.EndUpdate(); }

  [[nodiscard]] const Pathfinder& pathfinder() const { return pathfinder_; }

 private:
  static constexpr std::size_t kMaxChanges = 64;

  template <typename Scene>
  void Upload(const EdgeTree& host, const Scene& scene) {
    std::vector<EdgeInstance> instances = host.instances;
    for (std::size_t i = 0; i < instances.size(); ++i) {
      const auto& mesh = scene.MeshOf(*host.layout->meshes[host.tree.items[i]]);
      instances[i].nodes = mesh.edge_nodes.get();
      instances[i].edges = mesh.edges.get();
    }
    edges_ = {nodes_.Write(host.tree.nodes), instances_.Write(instances),
              material_map_.Write(host.layout->material_map), host.tree.root, 0};
  }

  Device& device_;
  Pathfinder pathfinder_;
  std::uint32_t layout_number_ = 0;
  BoxSet changes_;
  Buffer<BoxSet::Block, Device> change_blocks_{device_};
  bool has_event_ = false;

  EdgeFinder edges_ = {};
  Buffer<BvhNode, Device> nodes_{device_};
  Buffer<EdgeInstance, Device> instances_{device_};
  Buffer<std::uint16_t, Device> material_map_{device_};

  // For one batch of listeners.
  Buffer<Need, Device> needs_{device_};
  Buffer<std::uint32_t, Device> starts_{device_};
  Buffer<Vec3, Device> points_{device_};
};

}  // namespace earshot
