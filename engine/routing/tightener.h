#pragma once

#include "engine/routing/hull.h"
#include "engine/routing/slide.h"

namespace earshot {

// Pulls a route tight: slides its corners along their edges and on to the next, wraps it round what
// it meets, and lets go of edges that no longer hold it.
template <typename Tracer>
struct Tightener {
  // Takes the ends of `line` to `listener` and `source`, and uses it up. Writes the shortest line
  // that rays have confirmed, leg by leg, to `taut`. False if there is none.
  EARSHOT_LONG_HOST_DEVICE bool Tighten(Line& line, Vec3 listener, Vec3 source, int rounds,
                                        KeptLine& taut) const {
    float shortest_m = kInfinity;
    for (int round = 0; round < rounds; ++round) {
      Line goal;
      goal.Assign(line);
      goal[0].point = listener;
      goal[goal.last()].point = source;
      SlideToShortest(goal);
      for (int i = 1; i < goal.last(); ++i) goal.Lift(i);
      KeepWhatHardlyMoves(line, goal);
      const Outcome outcome = Move(line, goal);
      if (outcome == Outcome::kLost) break;
      if (outcome == Outcome::kHeldBack) continue;
      // Of two that are about as long, the later is the tighter, unless it has loose corners.
      float length_m = line.Metres();
      for (int i = 1; i < line.last(); ++i) length_m += line[i].is_loose() ? 0.1f : 0;
      if (line.count <= KeptLine::kCapacity && length_m < shortest_m + 0.01f) {
        shortest_m = length_m;
        taut.Assign(line);
      }
      if (round + 1 == rounds || !Rewrap(line)) break;
    }
    return shortest_m < kInfinity && !ThreadsACrack(taut);
  }

  Tracer tracer;
  EdgeFinder edges;
  bool is_exact;  // Otherwise a corner deep in a shadow may be up to 10 cm from its best place.
  // The ends are known not to see each other. A second ray that grazes an edge might disagree.
  bool is_hidden;

 private:
  enum class Outcome { kMoved, kHeldBack, kLost };

  // A ray may slip through the crack at a T-junction. A line that does so cannot be tightened, and
  // is blocked once its loose corners are nudged.
  EARSHOT_LONG_HOST_DEVICE bool ThreadsACrack(const KeptLine& line) const {
    for (int i = 1; i < line.last(); ++i) {
      if (!line[i].is_loose()) continue;
      const Vec3 nudged = line[i].point + Vec3{0.21f, 0.34f, 0.13f} * SafeGap(line[i].point);
      if (!IsClear(tracer, line[i - 1].Lifted(), nudged, i > 1, true) ||
          !IsClear(tracer, nudged, line[i + 1].Lifted(), true, i + 1 < line.last())) {
        return true;
      }
    }
    return false;
  }

  // A leg whose ends stay where they are needs no new ray.
  EARSHOT_HOST_DEVICE void KeepWhatHardlyMoves(const Line& line, Line& goal) const {
    const float slack_m = is_exact ? 1e-3f : Clamp(0.03f * goal.Detour(), 1e-3f, 0.1f);
    for (int i = 0; i < goal.count; ++i) {
      const Vec3 step = goal[i].point - line[i].point, turn = goal[i].lift - line[i].lift;
      if (Dot(step, step) <= (line[i].is_loose() ? 0 : Square(slack_m)) &&
          Dot(turn, turn) <= 0.1f * Dot(line[i].lift, line[i].lift)) {
        goal[i] = line[i];
      } else {
        goal[i].has_clear_leg = goal[Max(i - 1, 0)].has_clear_leg = false;
      }
    }
  }

  // Moves `line` to `goal`. Where a leg would be blocked, it goes by its old ends, as loose
  // corners. If a corner cannot get there, that corner is given less room and nothing moves.
  EARSHOT_LONG_HOST_DEVICE Outcome Move(Line& line, const Line& goal) const {
    std::uint32_t by_start = 0, by_end = 0;  // A bit for each leg.
    int count = goal.count;
    const int last = goal.last();
    for (int i = 0; i < last; ++i) {
      const Vec3 start = goal[i].Lifted(), end = goal[i + 1].Lifted();
      if (goal[i].has_clear_leg || IsClear(tracer, start, end, i > 0, i + 1 < last)) continue;

      const Vec3 old_start = line[i].Lifted(), old_end = line[i + 1].Lifted();
      for (int k = i; k < i + 2; ++k) {
        const Vec3 from = line[k].Lifted(), step = goal[k].Lifted() - from;
        if (IsClear(tracer, from, from + step, k > 0 && k < last, k > 0 && k < last)) continue;
        const float slid_m = Dot(step, line[k].along);
        if (std::fabs(slid_m) < 1e-3f) return Outcome::kLost;
        const float free_m = FirstHit(tracer, from, Normalized(step), Length(step)).distance_m;
        line[k].room_m[slid_m > 0 ? 1 : 0] =
            Max(Min(free_m, std::fabs(slid_m)) - 3 * LiftAt(from), 0.0f);
        return Outcome::kHeldBack;
      }
      const bool has_start_moved = Length(start - old_start) > 1e-4f;
      const bool has_end_moved = Length(end - old_end) > 1e-4f;
      if (has_start_moved && IsClear(tracer, old_start, end, true, i + 1 < last)) {
        by_start |= 1u << i, ++count;
      } else if (has_end_moved && IsClear(tracer, start, old_end, i > 0, true)) {
        by_end |= 1u << i, ++count;
      } else if (has_start_moved && has_end_moved && IsClear(tracer, old_start, old_end)) {
        by_start |= 1u << i, by_end |= 1u << i, count += 2;
      } else {
        return Outcome::kLost;
      }
    }
    if (count > Line::kCapacity) return Outcome::kLost;

    line.count = count;
    for (int i = last; i >= 0; --i) {
      const Corner old = Corner::Loose(line[i].Lifted());
      if ((by_start >> i & 1) != 0) line[--count] = old;
      line[--count] = goal[i];
      line[count].has_clear_leg = ((by_start | by_end) >> i & 1) == 0;
      if (i > 0 && (by_end >> (i - 1) & 1) != 0) line[--count] = old;
    }
    return Outcome::kMoved;
  }

  // Replaces each corner that is loose, let go, or pulled past the end of its edge. False if there
  // is none.
  EARSHOT_LONG_HOST_DEVICE bool Rewrap(Line& line) const {
    bool has_changed = false;
    // Loose corners go first. One may be in line with its neighbour's edge, whose grip is then
    // moot.
    for (int pass = 0, i = 1; pass < 2;) {
      if (i >= line.last()) {
        ++pass, i = 1;
        continue;
      }
      const Corner corner = line[i];
      if (corner.is_loose() != (pass == 0)) {
        ++i;
        continue;
      }
      const Vec3 previous = line[i - 1].Lifted(), next = line[i + 1].Lifted();
      Vec3 apex = corner.Lifted();
      const bool is_held = !corner.is_loose() && corner.Grip(previous, next) > -kSlackRadians;
      if (is_held && !StepOffEnd(line, i, apex)) {
        ++i;
        continue;
      }
      if (!(is_hidden && line.count == 3) &&
          IsClear(tracer, previous, next, i > 1, i + 1 < line.last())) {
        line.Widen(i, 0);
        line[i - 1].has_clear_leg = true;
        has_changed = true;
        continue;
      }
      const Hull hull(edges, line[i - 1], apex, line[i + 1]);
      if (hull.size() == 0 || line.count + hull.size() > Line::kCapacity) {
        ++i;
        continue;
      }
      line.Widen(i, hull.size());
      line[i - 1].has_clear_leg = false;
      for (int k = 0; k < hull.size(); ++k) {
        Corner& found = line[i + k] = hull[k];
        for (int end = 0; is_held && end < 2; ++end) {
          const Vec3 tip = found.point + found.along * (end ? found.room_m[1] : -found.room_m[0]);
          found.is_dead_end[end] = Length(tip - corner.point) < 8 * LiftAt(tip);
        }
      }
      for (int k = 0; k < hull.size(); ++k) line.Lift(i + k);
      i += hull.size();
      has_changed = true;
    }
    return has_changed;
  }

  // If corner `i` is pulled against an end of its edge, finds a point from which the string will
  // fall on whichever edge goes on from there: past the end, or off the edge if the end is blocked.
  EARSHOT_HOST_DEVICE bool StepOffEnd(Line& line, int i, Vec3& apex) const {
    Corner& corner = line[i];
    if (Min(corner.room_m[0], corner.room_m[1]) > 1e-3f) return false;
    const Vec3 back = line[i - 1].point - corner.point, ahead = line[i + 1].point - corner.point;
    const float pull = Dot(Normalized(back) + Normalized(ahead), corner.along);
    const int end = pull > 0 ? 1 : 0;
    if (std::fabs(pull) < 0.01f || corner.room_m[end] > 1e-3f || corner.is_dead_end[end]) {
      return false;
    }
    corner.is_dead_end[end] = true;
    const Vec3 onward = corner.along * (end ? 1.0f : -1.0f), off = Normalized(corner.lift);
    const float wanted_m = std::fabs(pull) * Min(Length(back), Length(ahead)) / 2;
    const Vec3 steps[] = {onward * Clamp(wanted_m, 0.1f, 2.0f), onward * 0.03f + off * 0.05f,
                          off * 0.05f};
    for (const Vec3 step : steps) {
      apex = corner.Lifted() + step;
      if (IsClear(tracer, line[i - 1].Lifted(), apex, i > 1, true) &&
          IsClear(tracer, apex, line[i + 1].Lifted(), true, i + 1 < line.last())) {
        return true;
      }
    }
    return false;
  }

  static constexpr float kSlackRadians = 2e-4f;
};

}  // namespace earshot
