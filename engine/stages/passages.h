#pragma once

#include <cstdint>

#include "engine/physics/walls.h"
#include "engine/stages/patches.h"

// Passages: the patches on the far side of a patch's wall, from which what passes leaves diffusely.
namespace earshot {

struct alignas(32) Passage {
  PackedBands passed;  // Of what falls on the whole near patch.
  float mean;          // Over the bands.
  float depth_m;
  std::uint32_t patch;
  std::uint8_t part;
};

struct Passages {
  static constexpr int kCount = 4;

  // One of them, by its `mean`. `pick` is from 0 to the sum of those.
  [[nodiscard]] EARSHOT_HOST_DEVICE const Passage& Choose(float pick) const {
    int i = 0;
    for (; i + 1 < kCount && of[i + 1].mean > 0 && pick > of[i].mean; ++i) pick -= of[i].mean;
    return of[i];
  }

  Passage of[kCount];  // Strongest first.
};

// How far behind a wall a far side is looked for.
inline constexpr float kPassageMetres = 12;

// Just off the last face of a wall that lies along that ray.
EARSHOT_HOST_DEVICE inline SurfacePoint FarSide(const WallsAlong::Wall& wall, Vec3 origin,
                                                Vec3 direction) {
  const Vec3 point = origin + direction * wall.last_face.distance_m;
  const float gap_m = SafeGap(point) / Max(-Dot(wall.last_face.normal, direction), 0.02f);
  return {point + direction * gap_m, -wall.last_face.normal};
}

// The patches that endpoints' rays hit often are the first to get their passages.
EARSHOT_HOST_DEVICE inline std::uint32_t Urgency(const Extent& extent) {
  return 1 + 4 * Min(extent.hits, kManyHits);
}

// Sends a ray into the wall from each of a patch's origins. It ends in the first space that has
// chains, which are those that somebody's sound has reached: the void behind a level's walls is
// crossed in a straight line, and costs nothing. One item for each patch.
template <typename Tracer>
struct FindPassagesStage {
  struct Found {
    Bands passed;
    float depth_m;
    std::uint32_t patch;
    std::uint8_t part;
  };

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    PatchRecord& record = map.records[patch];
    if (record.passages == PassageState::kKnown ||
        Random(Combine(record.seed, round)).Uniform() >=
            share * static_cast<float>(Urgency(map.extents[patch])))
      return;
    Found found[kOriginsPerPatch];
    int count = 0;
    const Origin* origins = map.origins + std::size_t{patch} * kOriginsPerPatch;
    Found more = {};
    for (std::uint32_t i = 0; i < kOriginsPerPatch; ++i) {
      // A small patch has each origin many times over.
      if (i == 0 || MaxOf(Abs(origins[i].point - origins[i - 1].point)) > 0) {
        more = Behind(origins[i]);
        AtomicAdd(counters->surveys, 1);
      }
      if (more.patch == kNone) continue;
      int place = 0;
      while (place < count && found[place].patch != more.patch) ++place;
      if (place == count) {
        found[count++] = more;
      } else {
        found[place].passed += more.passed;
      }
      // The far patch may have looked this way before there was anything here.
      if (record.passages == PassageState::kNew) {
        AtomicStore(map.records[more.patch].is_sought, true);
        map.Enlist(more.patch, *counters);
      }
    }

    // The weakest are dropped, and the others made up for them.
    Bands all = Splat(0), kept = Splat(0);
    for (int i = 0; i < count; ++i) {
      for (int k = i + 1; k < count; ++k) {
        if (MeanOf(found[k].passed) <= MeanOf(found[i].passed)) continue;
        const Found weaker = found[i];
        found[i] = found[k];
        found[k] = weaker;
      }
      all += found[i].passed;
      if (i < Passages::kCount) kept = all;
    }
    passages[patch] = {};
    record.passed = 0;
    for (int i = 0; i < Min(count, Passages::kCount); ++i) {
      const Bands passed =
          found[i].passed / AtLeast(kept, 1e-30f) * all * (1.0f / kOriginsPerPatch);
      passages[patch].of[i] = {Pack(passed), MeanOf(passed), found[i].depth_m, found[i].patch,
                               found[i].part};
      record.passed += MeanOf(passed);
    }
    record.passages = PassageState::kKnown;
    record.passage_round = round;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE Found Behind(const Origin& origin) const {
    const Vec3 inward = -Normalized(origin.normal.Unpack());
    Found found = {Splat(1), 0, kNone, 0};
    WallsAlong(tracer, surfaces, origin.point, inward, kPassageMetres)
        .ForEach([&](const WallsAlong::Wall& wall) {
          found.passed = found.passed * wall.passed;
          if (MaxOf(found.passed) < 1e-12f) return false;
          const std::uint32_t far =
              map.Find(tracer, FarSide(wall, origin.point, inward), found.part);
          if (far >= PatchMap::kUnsurveyed || map.records[far].state != PatchState::kTraced)
            return true;
          found.patch = far;
          found.depth_m = wall.last_face.distance_m;
          return false;
        });
    return found;
  }

  Tracer tracer;
  PatchMap map;
  const Surface* surfaces;
  float share;  // Of the least urgent that are due, to do now.
  std::uint32_t round;
  Passages* passages;
  PatchCounters* counters;  // Each ray counts as a survey.
};

// Counts the patches whose passages are due after `round` as waiting, those of them that are often
// hit as requests, and their urgency as demand. One item for each patch.
struct CountDuePassagesStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    PatchRecord& record = records[patch];
    if (record.is_sought && record.passage_round != round &&
        record.passages == PassageState::kKnown) {
      record.passages = PassageState::kDue;
    }
    record.is_sought = false;
    if (record.passages == PassageState::kKnown) return;
    AtomicAdd(counters->waiting, 1);
    AtomicAdd(counters->demand, Urgency(extents[patch]));
    if (extents[patch].hits >= kManyHits) AtomicAdd(counters->requests, 1);
  }

  PatchRecord* records;
  const Extent* extents;
  std::uint32_t round;
  PatchCounters* counters;
};

}  // namespace earshot
