#pragma once

#include <cstdint>

#include "engine/physics/walls.h"
#include "engine/stages/pair.h"

namespace earshot {

// Finds the straight path, through any walls, and readies the pair's sample. The sample is all
// zeros beforehand.
template <typename Tracer>
struct DirectStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const Endpoint& listener = pairs.listener(item);
    const Endpoint& source = pairs.source(item);
    History& history = pairs.history(item);
    Sample& sample = pairs.samples[item];
    sample.is_idle =
        history.plan == Plan::kOutOfRange || (history.plan == Plan::kKeep && !wakes_all);
    if (sample.is_idle) return;

    const Tracer own = tracer.Ignoring(source.owner);
    const Vec3 toward = Normalized(source.position - listener.position);
    sample.straight_m = Length(source.position - listener.position);
    sample.has_line_of_sight = Sees(own, listener.position, source.position);
    if (!sample.has_line_of_sight && transmits) {
      sample.through_walls =
          WallsAlong(own, surfaces, listener.position, toward, sample.straight_m, true).Passed();
    }
    sample.by_capsules = pairs.PassedByCapsules(listener, source);
    history.passed_by_capsules = MeanOf(sample.by_capsules);
    sample.is_fresh = history.plan == Plan::kStart;
    sample.window = EarlyWindow::After(
        sample.straight_m,
        sample.has_line_of_sight || sample.is_fresh ? 0 : history.first_detour_m);
  }

  Tracer tracer;
  PairBatch pairs;
  const Surface* surfaces;
  bool transmits;
  bool wakes_all;
};

}  // namespace earshot
