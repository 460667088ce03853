#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/stages/patches.h"

namespace earshot {

// Divides the surface in a cell into patches, by shooting a lattice of parallel probes through it.
// Probes measure what a ray would meet, so coincident and overlapping triangles count once. The
// outcome depends on the geometry alone, not on who asked first. One item for each request.
template <typename Tracer>
struct SurveyStage {
  static constexpr int kProbes = 34;  // A Fibonacci number, for an even lattice.
  static constexpr int kMaxLayers = 4;
  static constexpr int kMaxSamples = 64;
  using SampleSet = std::uint64_t;

  struct Samples {
    SurfacePoint at[kMaxSamples];
    int count = 0;
  };

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    if (requests[item] == kNone) return;
    Cell& cell = map.cells[requests[item]];
    const CellKey key(cell.key);
    const float size_m = key.Scale() * map.finest_m;
    Random random(Combine(seed, key.bits()));
    Samples samples;
    Probe(key, size_m, random, samples);
    cell.is_alone = LeaveOutLargerPatches(key, samples);

    Vec3 hubs[kMaxPatchesPerCell];
    SampleSet members[kMaxPatchesPerCell];
    std::uint32_t count = 0;
    SampleSet unclaimed = samples.count == kMaxSamples ? ~SampleSet{0} : Only(samples.count) - 1;
    SampleSet untried = unclaimed;
    for (int tries = key.level() == 0 ? 16 : 2;
         tries > 0 && untried != 0 && count < kMaxPatchesPerCell; --tries) {
      const int centre = MostCentral(samples, untried);
      untried &= ~Only(centre);
      const auto [point, normal] = samples.at[centre];
      const float headroom_m = tracer.Intersect(point, normal, 2 * Clearance(size_m)).distance_m;
      if (headroom_m < 0.02f) continue;  // Under a decal, or between two shells.
      const Vec3 hub = point + normal * (0.5f * headroom_m);
      SampleSet seen = 0;
      for (int i = 0; i < samples.count; ++i) {
        if (Has(unclaimed, i) && Sees(tracer, samples.at[i].point, hub)) seen |= Only(i);
      }
      untried &= ~seen;
      if (seen == 0 || (key.level() > 0 && !IsOpen(samples, seen, size_m, random))) continue;
      unclaimed &= ~seen;
      hubs[count] = hub;
      members[count++] = seen;
    }

    cell.first_patch = AtomicAdd(counters->patches, count);
    cell.patch_count = static_cast<std::uint16_t>(count);
    cell.is_surveyed = true;
    AtomicAdd(counters->surveys, 1);
    for (std::uint32_t i = 0; i < count; ++i) {
      Store(cell.first_patch + i, hubs[i], samples, members[i], key);
      map.records[cell.first_patch + i] = {.seed = Combine(Combine(seed, key.bits()), i)};
      map.chores[cell.first_patch + i] = {};
    }
  }

  EARSHOT_HOST_DEVICE static SampleSet Only(int sample) { return SampleSet{1} << sample; }
  EARSHOT_HOST_DEVICE static bool Has(SampleSet set, int sample) { return (set >> sample) & 1; }
  EARSHOT_HOST_DEVICE static int FirstOf(SampleSet set) {
    const auto low = static_cast<std::uint32_t>(set), high = static_cast<std::uint32_t>(set >> 32);
    return static_cast<int>(low != 0 ? LowestSetBit(low) : 32 + LowestSetBit(high));
  }

  EARSHOT_HOST_DEVICE void Probe(CellKey key, float size_m, Random& random, Samples& out) const {
    const int axis = key.face() / 2;
    const bool faces_up = key.face() % 2 == 1;
    const Vec3 direction = -key.Facing();
    const Vec3 corner = key.LowCorner(map.finest_m);
    const float offset = random.Uniform();
    const std::uint32_t shift = random.Bits();
    for (int probe = 0; probe < kProbes; ++probe) {
      const Vec3 start = corner + OnAxis(axis, faces_up ? 1.0f : 0.0f,
                                         (static_cast<float>(probe) + offset) / kProbes,
                                         EvenlySpread(probe, kGoldenStep, shift)) *
                                      size_m;
      float depth_m = 0;
      for (int layer = 0; layer < kMaxLayers && depth_m < size_m; ++layer) {
        const Vec3 origin = start + direction * depth_m;
        const Hit hit = tracer.Intersect(origin, direction, size_m - depth_m);
        if (!hit.found()) break;
        const SurfacePoint sample = {PointBefore(hit, origin, direction), hit.normal};
        depth_m += hit.distance_m + 2 * SafeGap(sample.point);
        if (CubeFace(hit.normal) == key.face() && out.count < kMaxSamples)
          out.at[out.count++] = sample;
      }
    }
  }

  // True if there are none. A cell is asked for only after the larger ones round it, so those have
  // been surveyed.
  EARSHOT_HOST_DEVICE bool LeaveOutLargerPatches(CellKey key, Samples& samples) const {
    bool is_alone = true;
    while (key.level() + 1 < kCellLevels) {
      key = key.Outer();
      const Cell& cell = map.CellAt(key);
      if (cell.patch_count == 0) continue;
      is_alone = false;
      int kept = 0;
      for (int i = 0; i < samples.count; ++i) {
        if (map.PatchIn(tracer, cell, samples.at[i].point) == kNone)
          samples.at[kept++] = samples.at[i];
      }
      samples.count = kept;
    }
    return is_alone;
  }

  EARSHOT_HOST_DEVICE static int MostCentral(const Samples& samples, SampleSet set) {
    Vec3 sum = {0, 0, 0};
    float count = 0;
    for (int i = 0; i < samples.count; ++i) {
      if (!Has(set, i)) continue;
      sum = sum + samples.at[i].point;
      ++count;
    }
    int best = 0;
    float best_m = kInfinity;
    for (int i = 0; i < samples.count; ++i) {
      const float distance_m = Length(samples.at[i].point - sum * (1 / count));
      if (!Has(set, i) || distance_m >= best_m) continue;
      best = i;
      best_m = distance_m;
    }
    return best;
  }

  // Sound leaves a patch from anywhere on it, which is harmless only if nothing stands on the patch
  // and its rays mostly go farther than it is wide.
  EARSHOT_HOST_DEVICE bool IsOpen(const Samples& samples, SampleSet set, float size_m,
                                  Random& random) const {
    int count = 0;
    int short_rays = 0;
    Vec3 previous = {0, 0, 0};
    for (int i = 0; i < samples.count; ++i) {
      if (!Has(set, i)) continue;
      const auto [point, normal] = samples.at[i];
      const Vec3 raised = point + normal * Clearance(size_m);
      if (count++ > 0 && !Sees(tracer, previous, raised)) return false;
      previous = raised;
      const float height = random.Uniform();
      short_rays += tracer.Occluded(point, LambertDirection(normal, height, random.Uniform()),
                                    0.75f * size_m);
    }
    return count >= 6 && 6 * short_rays <= count;
  }

  EARSHOT_HOST_DEVICE void Store(std::uint32_t patch, Vec3 hub, const Samples& samples,
                                 SampleSet set, CellKey key) const {
    float areas_m2[kMaxSamples];
    SampleSet parts[kPartsPerPatch] = {};
    float total_m2 = 0;
    Box box;
    const Vec3 up = Abs(key.Facing());
    const float spacing_m = 0.2f * key.Scale() * map.finest_m;
    for (int i = 0; i < samples.count; ++i) {
      if (!Has(set, i)) continue;
      const float slant = std::fabs(samples.at[i].normal[key.face() / 2]);
      total_m2 += areas_m2[i] = Square(key.Scale() * map.finest_m) / (kProbes * slant);
      // The surface goes on past its last sample.
      const float slope = Length(Across(samples.at[i].normal, up)) / slant;
      const Vec3 room = Across({1, 1, 1}, up) * spacing_m + up * (0.03f + spacing_m * slope);
      box.Include(Box{samples.at[i].point - room, samples.at[i].point + room});
      parts[key.PartAt(samples.at[i].point, map.finest_m)] |= Only(i);
    }
    map.patches[patch] = {hub, total_m2};
    const Box cube = key.Bounds(map.finest_m).Padded(0.005f);
    box = {cube.Nearest(box.low), cube.Nearest(box.high)};
    box.Include(hub);
    map.extents[patch] = {box};

    Origin* origins = map.origins + std::size_t{patch} * kOriginsPerPatch;
    std::uint32_t count = 0;
    float passed_m2 = 0;
    for (std::uint8_t part = 0; part < kPartsPerPatch; ++part) {
      for (SampleSet left = parts[part]; left != 0; left &= left - 1) {
        const int i = FirstOf(left);
        const auto [point, normal] = samples.at[i];
        passed_m2 += areas_m2[i];
        while (count < kOriginsPerPatch &&
               total_m2 * (static_cast<float>(count) + 0.5f) < passed_m2 * kOriginsPerPatch) {
          // A probe may have run down the very plane of a wall. A step toward the hub takes a side.
          origins[count++] = {point + (hub - point) * 0.01f, PackedDirection(normal), part};
        }
      }
    }
  }

  Tracer tracer;
  PatchMap map;
  std::uint64_t seed;
  const std::uint32_t* requests;
  PatchCounters* counters;
};

// Makes the screens of patches that are often hit. Counts blocks as requests. One item for each.
template <typename Tracer>
struct ScreenStage {
  static constexpr std::uint32_t kMaxBlocks = 16;

  void operator()(std::uint32_t item) const {
    const std::uint32_t patch = listed[item];
    Extent& extent = map.extents[patch];
    ScreenBlock blocks[kMaxBlocks];
    const std::uint32_t count = MakeScreen(tracer, extent.box, map.patches[patch].hub, blocks);
    const std::uint32_t first = first_block + AtomicAdd(counters->requests, count);
    std::copy_n(blocks, count, map.blocks + first);
    extent.first_block = first;
    extent.block_count = count;
  }

  Tracer tracer;
  PatchMap map;
  const std::uint32_t* listed;
  std::uint32_t first_block;
  PatchCounters* counters;
};

// One item for each patch.
struct DropScreensStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    extents[patch] = {extents[patch].box};
  }

  Extent* extents;
};

}  // namespace earshot
