#pragma once

#include <cstdint>

#include "engine/physics/walls.h"
#include "engine/stages/pair.h"

namespace earshot {

// Finds the straight path, through any walls, and readies the rest of the pair's sample.
template <typename Tracer>
struct DirectStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    if (sample.is_idle) return;
    const Endpoint& listener = pairs.listener(item);
    const Endpoint& source = pairs.source(item);
    History& history = pairs.history(item);

    if (sample.is_due) Prefetch(history.routes.kept, history.routes.kept + kMaxRoutes);
    const Tracer own = tracer.Ignoring(source.owner);
    sample.straight_m = Length(source.position - listener.position);
    sample.has_line_of_sight = Sees(own, listener.position, source.position);
    sample.is_due = sample.is_due || sample.has_line_of_sight != history.has_line_of_sight ||
                    pairs.events.IsCrossed(listener.position, source.position);
    history.has_line_of_sight = sample.has_line_of_sight;
    if (sample.has_line_of_sight || !transmits) {
      history.through_walls = Splat(0);
    } else if (sample.is_due) {
      const Vec3 toward = Normalized(source.position - listener.position);
      history.through_walls =
          WallsAlong(own, surfaces, listener.position, toward, sample.straight_m, true).Passed();
    }
    sample.through_walls = history.through_walls;
    sample.by_capsules = pairs.PassedByCapsules(listener, source);
    history.passed_by_capsules = MeanOf(sample.by_capsules);
    sample.window = EarlyWindow::After(
        sample.straight_m,
        sample.has_line_of_sight || sample.is_fresh ? 0 : history.first_detour_m);
    sample.level = sample.groups[0] = sample.groups[1] = Splat(0);
    sample.response.bin_count = sample.exact_count = 0;
  }

  Tracer tracer;
  PairBatch pairs;
  const Surface* surfaces;
  bool transmits;
};

}  // namespace earshot
