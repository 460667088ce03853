#pragma once

#include <cstdint>
#include <memory>

#include "engine/geometry/layout.h"
#include "engine/stages/pair.h"

namespace earshot {

struct StraightRoutesStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    if (!pairs.samples[item].is_idle) pairs.history(item).routes = {Splat(1), 0};
  }

  PairBatch pairs;
};

// Finds every pair's Routes.
template <typename Device>
class Router {
 public:
  Router(Device& device, bool /*spreads_fills*/) : device_(device) {}

  // Called before the first update, and before any other whose layout differs.
  template <typename Tracer>
  void SetLayout(const Tracer& /*tracer*/, const std::shared_ptr<const Layout>& /*layout*/,
                 const Changes& /*changes*/) {}

  // Called once an update, unless every pair is idle. The endpoints are in the device's memory.
  // True if it has left work for later updates.
  template <typename Tracer>
  bool Prepare(const Tracer& /*tracer*/, const Endpoint* /*listeners*/,
               std::uint32_t /*listener_count*/, const Endpoint* /*sources*/,
               std::uint32_t /*source_count*/) {
    return false;
  }

  // Called for the pairs of each `listener_count` listeners, after DirectStage.
  template <typename Tracer>
  void Route(const Tracer& /*tracer*/, const PairBatch& pairs, std::uint32_t listener_count,
             const Surface* /*surfaces*/) {
    device_.ForEach(listener_count * pairs.source_count, StraightRoutesStage{pairs});
  }

 private:
  Device& device_;
};

}  // namespace earshot
