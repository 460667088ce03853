#pragma once

#include <cstdint>

#include "engine/math/box_set.h"
#include "engine/stages/links.h"

// Drops what the cache holds about the places where the world has changed, and nothing else.
namespace earshot {

// Drops the cells that must be surveyed again. One item for each slot.
//
// A large cell that a change touches gives its surface to the smaller ones for good. Those were
// surveyed round its patches, so they go too, and a second pass then empties it.
struct DropCellsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Cell& cell = map.cells[item];
    const std::uint64_t bits = AtomicLoad(cell.key);
    if (bits == 0 || bits == Cell::kDropped || (empties && cell.patch_count == 0)) return;
    const CellKey key(bits);
    const CellKey outermost = key.Enclosing(kCellLevels - 1, map.finest_m);
    if (!IsTouched(outermost)) return;
    bool goes = IsTouched(key) && (empties || key.level() == 0);
    for (int level = key.level() + 1; level < kCellLevels && !empties; ++level) {
      const CellKey outer = key.Enclosing(level, map.finest_m);
      goes |= IsTouched(outer) && map.cells[map.SlotFor(outer.bits())].patch_count > 0;
    }
    if (!goes) return;
    for (std::uint32_t i = 0; i < cell.patch_count; ++i)
      map.records[cell.first_patch + i] = {.state = PatchState::kDead};
    AtomicAdd(counters->dead_patches, cell.patch_count);
    if (empties) {
      cell.patch_count = 0;
    } else {
      AtomicStore(cell.key, Cell::kDropped);
    }
  }

  // Hubs stand a little outside their cells.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsTouched(CellKey key) const {
    const Vec3 low = key.LowCorner(map.finest_m);
    return changed.Overlaps(
        Box{low, low + Vec3{1, 1, 1} * (key.Scale() * map.finest_m)}.Padded(0.12f * map.finest_m));
  }

  PatchMap map;
  BoxSet changed;
  bool empties;
  PatchCounters* counters;
};

// Marks the chains and passages that cross a change or end on a dead patch, and the chains that
// are too short for their surfaces now. One item for each patch.
struct MarkStaleStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    PatchRecord& record = map.records[patch];
    ChainRange& range = graph.ranges[patch];
    if (record.state == PatchState::kDead && range.count > 0) {
      AtomicAdd(counters->dead_chains, range.count);
      range.count = 0;
    }
    if (record.state != PatchState::kTraced) return;
    std::uint32_t marked = 0;
    for (std::uint32_t ray = 0; ray < range.count; ++ray) {
      CachedChain& chain = graph.chains[range.first + ray];
      if (chain.IsStale() || Holds(patch, ray, chain.luck)) continue;
      chain.second_link = kNone;
      ++marked;
    }
    record.stale_chains += marked;
    if (marked > 0) AtomicAdd(counters->dead_chains, marked);

    if (has_new_transmission && record.passages == PassageState::kKnown)
      record.passages = PassageState::kDue;
    if (!PassagesHold(patch)) {
      record.passed = 0;
      if (record.passages == PassageState::kKnown) record.passages = PassageState::kDue;
    }
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool Holds(std::uint32_t patch, std::uint32_t ray,
                                               float luck) const {
    Bands survival = Splat(1);
    std::uint32_t count = 0;
    bool holds = true;
    graph.ForEachLink(map, patch, ray, [&](const Link& link, Vec3 from, Vec3 to) {
      holds &=
          !changed.IsCrossed(from, to) && (link.patch == Link::kNoPatch || !IsDead(link.patch));
      if (!has_new_scattering) return;
      const bool must_end = link.material == kOpenAir || ++count == kMaxChainHits;
      survival = must_end ? Splat(0) : survival * surfaces[link.material].mirrored;
    });
    return holds && !(has_new_scattering && MaxOf(survival) > 1.02f * luck);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool PassagesHold(std::uint32_t patch) const {
    bool holds = true;
    for (int i = 0; i < Passages::kCount && map.records[patch].passed > 0; ++i) {
      const Passage& passage = graph.passages[patch].of[i];
      holds &= passage.mean == 0 || !IsDead(passage.patch);
    }
    const Vec3 hub = map.patches[patch].hub;
    if (!changed.Overlaps(Box{hub, hub}.Padded(kPassageMetres + 10 * map.finest_m))) return holds;
    for (std::uint32_t i = 0; i < kOriginsPerPatch && holds; ++i) {
      const Origin& origin = map.origins[patch * kOriginsPerPatch + i];
      holds =
          !changed.IsCrossed(origin.point, origin.point - origin.normal.Unpack() * kPassageMetres);
    }
    return holds;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsDead(std::uint32_t patch) const {
    return map.records[patch].state == PatchState::kDead;
  }

  PatchMap map;
  LinkGraph graph;
  BoxSet changed;
  const Surface* surfaces;
  bool has_new_scattering;
  bool has_new_transmission;
  PatchCounters* counters;
};

// Notes what share of each patch's chains meets one of this update's events. One item for each
// patch.
struct StirStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    const ChainRange range = graph.ranges[patch];
    float stirred = 0;
    for (std::uint32_t ray = 0; ray < range.count; ++ray) {
      bool is_stirred = graph.chains[range.first + ray].IsStale();
      if (!is_stirred) {
        graph.ForEachLink(map, patch, ray, [&](const Link& /*link*/, Vec3 from, Vec3 to) {
          is_stirred |= events.IsCrossed(from, to);
        });
      }
      stirred += is_stirred ? 1.0f : 0.0f;
    }
    map.records[patch].stir = stirred / Max(static_cast<float>(range.count), 1.0f);
  }

  PatchMap map;
  LinkGraph graph;
  BoxSet events;
};

}  // namespace earshot
