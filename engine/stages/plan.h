#pragma once

#include <cstdint>

#include "engine/stages/rota.h"

// Decides which pairs an update traces.
namespace earshot {

// Carries histories over when listeners or sources have come or gone. One item for each new pair.
struct MoveHistoryStage {
  template <typename Worker>
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item, Worker worker) const {
    const std::uint32_t listener = pairs.listener(item).previous;
    const std::uint32_t source = pairs.source(item).previous;
    if (listener == kNone || source == kNone) return;
    worker.Copy(pairs.history(item), old_histories[listener * old_source_count + source]);
  }

  PairBatch pairs;
  const History* old_histories;
  std::uint32_t old_source_count;
};

// Leaves out the pairs that are out of range or have settled, and marks the endpoints of the rest.
// One item for each pair in the world.
struct PlanStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Endpoint& listener = listeners[pairs.ListenerOf(item)];
    Endpoint& source = sources[pairs.SourceOf(item)];
    History& history = pairs.history(item);
    if (Length(source.position - listener.position) > source.range_m) {
      history.plan = Plan::kOutOfRange;
    } else if (Max(listener.moved_m, source.moved_m) > kMaxStepMetres ||
               history.plan == Plan::kOutOfRange) {
      history.plan = Plan::kStart;
    } else if (Min(listener.calm_updates, source.calm_updates) > 0 &&
               history.still_updates >= kMemoryUpdates &&
               MeanOf(pairs.PassedByCapsules(listener, source)) == history.passed_by_capsules) {
      history.plan = Plan::kKeep;
    } else {
      history.plan = Plan::kTrace;
    }
    // What wakes a pair may take a few updates to show: routes are searched for in turn.
    if (history.plan == Plan::kTrace && Min(listener.calm_updates, source.calm_updates) == 0) {
      history.still_updates = Min(history.still_updates, kMemoryUpdates - Rota::kLongestWait);
    }
    plans[item] = history.plan;
    if (!IsTraced(history.plan)) return;
    AtomicStore(listener.is_needed, 1u);
    AtomicStore(source.is_needed, 1u);
  }

  PairBatch pairs;
  Endpoint* listeners;
  Endpoint* sources;
  Plan* plans;
};

// One item for each endpoint.
struct NeedStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const { endpoints[item].is_needed = 1; }

  Endpoint* endpoints;
};

}  // namespace earshot
