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

    if (!sample.is_dozing || history.has_line_of_sight) Fetch(history, sample.is_traced);
    const Tracer own = tracer.Ignoring(source.owner);
    sample.straight_m = Length(source.position - listener.position);
    sample.is_due = sample.is_due ||
                    std::fabs(sample.straight_m - history.due_m) > 0.3f * history.due_m ||
                    pairs.events.IsCrossed(listener.position, source.position);
    sample.is_dozing = sample.is_dozing && !sample.is_due && !history.has_line_of_sight &&
                       !Sees(own, listener.position, source.position);
    if (sample.is_dozing) {
      sample.has_line_of_sight = false;
    } else if (transmits && sample.straight_m >= 1e-6f) {
      PassWalls(own, listener.position, source.position, sample, history);
    } else {
      sample.has_line_of_sight = Sees(own, listener.position, source.position);
      history.through_walls = Splat(0);
    }
    sample.is_due = sample.is_due || sample.has_line_of_sight != history.has_line_of_sight;
    history.has_line_of_sight = sample.has_line_of_sight;
    sample.by_capsules = pairs.PassedByCapsules(listener, source);
    if (!sample.is_dozing) history.passed_by_capsules = MeanOf(sample.by_capsules);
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
  static constexpr float kMuffled = 1e-5f;

  // What the next stages read. Few routes have more than a handful of corners.
  EARSHOT_HOST_DEVICE static void Fetch(const History& history, bool is_traced) {
    Prefetch(&history.sampled, history.routes.kept);
    if (!is_traced) return;
    Prefetch(&history.response);
    for (const Route& route : history.routes.kept) Prefetch(&route, &route.line[5]);
  }

  EARSHOT_HOST_DEVICE void PassWalls(const Tracer& own, Vec3 from, Vec3 to, Sample& sample,
                                     History& history) const {
    const bool was_muffled =
        !sample.is_due && !history.has_line_of_sight && MaxOf(history.through_walls) < kMuffled;
    // Each face is at least half a wall, so the first few may show that the path is still muffled.
    Bands squared = Splat(1);
    bool is_still_muffled = false;
    const WallsAlong walls(own, surfaces, from, (to - from) * (1 / sample.straight_m),
                           sample.straight_m, [&](const Hit& face) {
                             const Bands& passed = surfaces[face.material].passed;
                             squared = squared * passed;
                             is_still_muffled = was_muffled && MaxOf(squared) < kMuffled * kMuffled;
                             return is_still_muffled || MaxOf(passed) == 0;
                           });
    sample.has_line_of_sight = walls.is_clear();
    if (!is_still_muffled) history.through_walls = walls.is_clear() ? Splat(0) : walls.Passed();
  }
};

}  // namespace earshot
