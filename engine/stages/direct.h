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
    const Vec3 toward = Normalized(source.position - listener.position);
    const bool is_still_faint = transmits && !sample.is_due && !history.has_line_of_sight &&
                                MaxOf(history.through_walls) < kFaint &&
                                IsFaint(own, listener.position, toward, sample.straight_m);
    sample.has_line_of_sight = !is_still_faint && Sees(own, listener.position, source.position);
    sample.is_due = sample.is_due || sample.has_line_of_sight != history.has_line_of_sight ||
                    std::fabs(sample.straight_m - history.due_m) > 0.3f * history.due_m ||
                    pairs.events.IsCrossed(listener.position, source.position);
    history.has_line_of_sight = sample.has_line_of_sight;
    if (sample.has_line_of_sight || !transmits) {
      history.through_walls = Splat(0);
    } else if (sample.is_due || !is_still_faint) {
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

 private:
  // A path that walls leave less than this may keep its old loss until the pair is due.
  static constexpr float kFaint = 1e-5f;

  // Stops at the first few faces, each of which is at least half a wall.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsFaint(const Tracer& own, Vec3 origin, Vec3 toward,
                                                 float max_m) const {
    Bands squared = Splat(1);
    return own.AnyHit(origin, toward, max_m, [&](const Hit& hit) {
      squared = squared * surfaces[hit.material].passed;
      return MaxOf(squared) < kFaint * kFaint;
    });
  }
};

}  // namespace earshot
