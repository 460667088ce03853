#pragma once

#include <cstdint>

#include "engine/math/box_set.h"
#include "engine/stages/links.h"

// Drops what the cache holds about the places where the world has changed, and nothing else.
namespace earshot {

// Drops the cells that must be surveyed again, within one of the largest. Counts as requests the
// large cells that lose patches. One item for each of `keys` or, if there are none, each slot.
//
// A large cell that a change touches gives its surface to the smaller ones for good. Those were
// surveyed round its patches, so they go too.
struct DropCellsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Cell& cell = map.cells[keys == nullptr ? item : map.SlotFor(keys[item])];
    const CellKey key(AtomicLoad(cell.key));
    if (key.level() == kCellLevels - 1 && IsTouched(key))
      DropWithin<kCellLevels - 1>(key, cell, false);
  }

  template <int Level>
  EARSHOT_HOST_DEVICE void DropWithin([[maybe_unused]] CellKey key, Cell& cell, bool goes) const {
    if constexpr (Level > 0) {
      const bool takes_all = goes || cell.patch_count > 0;
      if (cell.patch_count > 0) AtomicAdd(counters->requests, 1);
      for (std::uint32_t i = 0; i < CellKey::kInnerCells; ++i) {
        const CellKey inner = key.Inner(i);
        if (!takes_all && !IsTouched(inner)) continue;
        Cell& found = map.CellAt(inner);
        if (found.is_surveyed && (takes_all || Level > 1 || IsTouched(inner, found)))
          DropWithin<Level - 1>(inner, found, takes_all || Level == 1);
      }
    }
    for (std::uint32_t i = cell.first_patch; i < cell.first_patch + cell.patch_count; ++i) {
      map.records[i] = {.state = PatchState::kDead};
      map.chores[i].watched = kNone;
    }
    AtomicAdd(counters->dead_patches, cell.patch_count);
    cell.patch_count = 0;
    if (goes) AtomicStore(cell.key, Cell::kDropped);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsTouched(CellKey key) const {
    return changed.Overlaps(key.Reach(map.finest_m));
  }
  // More exactly, since most hubs are inside their cells.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsTouched(CellKey key, const Cell& cell) const {
    Box box = key.Bounds(map.finest_m);
    for (std::uint32_t i = 0; i < cell.patch_count; ++i)
      box.Include(map.patches[cell.first_patch + i].hub);
    return changed.Overlaps(box.Padded(0.02f));
  }

  PatchMap map;
  BoxSet changed;
  const std::uint64_t* keys;
  PatchCounters* counters;
};

// Marks the chains and passages that cross a change or end on a dead patch, and the chains that
// are too short for their surfaces now. One item for each patch.
//
// It also notes which of them cross the `watched` places, which hold the changes and the finest
// cells that they touch. While those stay the same, it need look at no others.
struct MarkStaleStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    const std::uint32_t suspects = looks_at_all ? kNone : map.chores[patch].watched;
    if (suspects == 0) return;
    std::uint32_t& near = map.chores[patch].watched = 0;
    PatchRecord& record = map.records[patch];
    ChainRange& range = graph.ranges[patch];
    if (record.state == PatchState::kDead && range.count > 0) {
      AtomicAdd(counters->dead_chains, range.count);
      range.count = 0;
    }
    if (record.state != PatchState::kTraced) return;
    std::uint32_t marked = 0;
    for (std::uint32_t bits = suspects & ~kWatchesPassages; bits != 0; bits &= bits - 1) {
      for (std::uint32_t ray = LowestSetBit(bits); ray < range.count; ray += kWatchBits) {
        CachedChain& chain = graph.chains[range.first + ray];
        if (chain.IsStale() || Holds(patch, ray, chain.luck, near)) continue;
        chain.second_link = kNone;
        ++marked;
      }
    }
    record.stale_chains += marked;
    if (marked > 0) AtomicAdd(counters->dead_chains, marked);

    const bool is_cut = (suspects & kWatchesPassages) != 0 && !PassagesHold(patch, near);
    if (is_cut) record.passed = 0;
    const bool is_due = (is_cut || has_new_transmission) && record.passages == PassageState::kKnown;
    if (is_due) record.passages = PassageState::kDue;
    if (is_due || marked > 0) map.Enlist(patch, *counters);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool Holds(std::uint32_t patch, std::uint32_t ray, float luck,
                                               std::uint32_t& near) const {
    Bands survival = Splat(1);
    std::uint32_t count = 0;
    bool holds = true;
    graph.ForEachLink(map, patch, ray, [&](const Link& link, Vec3 from, Vec3 to) {
      const bool is_near = watched.IsCrossed(from, to);
      if (is_near) near |= WatchBit(ray);
      if (is_near && changed.IsCrossed(from, to)) holds = false;
      if ((is_near || has_far_deaths) && link.patch != Link::kNoPatch && IsDead(link.patch))
        holds = false;
      if (!has_new_scattering) return;
      const bool must_end = link.material == kOpenAir || ++count == kMaxChainHits;
      survival = must_end ? Splat(0) : survival * surfaces[link.material].mirrored;
    });
    return holds && !(has_new_scattering && MaxOf(survival) > 1.02f * luck);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool PassagesHold(std::uint32_t patch,
                                                      std::uint32_t& near) const {
    const Vec3 hub = map.patches[patch].hub;
    const bool is_near = watched.Overlaps(Box{hub, hub}.Padded(kPassageMetres + 10 * map.finest_m));
    bool holds = true;
    for (int i = 0; i < Passages::kCount && (is_near || has_far_deaths); ++i) {
      const Passage& passage = graph.passages[patch].of[i];
      holds &= map.records[patch].passed == 0 || passage.mean == 0 || !IsDead(passage.patch);
    }
    for (std::uint32_t i = 0; i < kOriginsPerPatch && is_near; ++i) {
      const Origin& origin = map.origins[patch * kOriginsPerPatch + i];
      // A far side may be a little beyond the last face.
      const Vec3 end = origin.point - origin.normal.Unpack() * (1.02f * kPassageMetres);
      if (!watched.IsCrossed(origin.point, end)) continue;
      near |= kWatchesPassages;
      if (!holds || changed.IsCrossed(origin.point, end)) return false;
    }
    return holds;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsDead(std::uint32_t patch) const {
    return map.records[patch].state == PatchState::kDead;
  }

  PatchMap map;
  LinkGraph graph;
  BoxSet changed;
  BoxSet watched;
  const Surface* surfaces;
  bool looks_at_all;
  bool has_far_deaths;  // Of patches that are not within the watched places.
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
