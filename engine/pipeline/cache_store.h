#pragma once

#include <cstdint>
#include <utility>

#include "engine/geometry/layout.h"
#include "engine/pipeline/buffer.h"
#include "engine/stages/compact.h"
#include "engine/stages/invalidate.h"

namespace earshot {

// The memory of a visibility cache: its cells, patches, chains and links.
template <typename Device>
class CacheStore {
 public:
  explicit CacheStore(Device& device) : device_(device), arrays_(device) {}

  void Clear(float finest_m) {
    finest_m_ = finest_m;
    cell_count_ = dead_patches_ = dead_chains_ = 0;
    cells_.Reset(4 * Device::kChainsPerBatch, 0);
    arrays_.Resize(0, 0, 0);
  }

  // New chains are stale.
  void Resize(std::size_t patches, std::size_t chains, std::size_t links) {
    arrays_.Resize(patches, chains, links);
  }

  // Call before a quarter of the table more is filled, and with what was then added.
  void MakeRoomForCells() {
    if (4 * cell_count_ <= cells_.size()) return;
    Rehash(cells_.size());
    if (6 * cell_count_ > cells_.size()) Rehash(2 * cells_.size());
  }
  void CountCells(std::size_t added) { cell_count_ += added; }

  void Invalidate(const BoxSet& changed, const Changes& changes, const Surface* surfaces) {
    PatchCounters* counters = ResetCounters();
    for (const bool empties : {false, true}) {
      device_.ForEach(changed.empty() ? 0 : cells_.size(),
                      DropCellsStage{Map(), changed, empties, counters});
    }
    device_.ForEach(patch_count(),
                    MarkStaleStage{Map(), Graph(), changed, surfaces, changes.has_scattering,
                                   changes.has_transmission, counters});
    const PatchCounters dead = ReadCounters();
    dead_patches_ += dead.dead_patches;
    dead_chains_ += dead.dead_chains;
    if (3 * dead_patches_ > patch_count() || 2 * dead_chains_ > chain_count()) Compact();
  }

  PatchCounters* ResetCounters() {
    const PatchCounters counters = {.patches = patch_count()};
    return counters_.Write({&counters, 1});
  }
  PatchCounters ReadCounters() { return counters_.Read()[0]; }

  [[nodiscard]] std::uint32_t patch_count() const {
    return static_cast<std::uint32_t>(arrays_.patches.size());
  }
  [[nodiscard]] std::uint32_t chain_count() const {
    return static_cast<std::uint32_t>(arrays_.chains.size());
  }
  [[nodiscard]] std::uint32_t link_count() const {
    return static_cast<std::uint32_t>(arrays_.links.size());
  }
  [[nodiscard]] PatchMap Map() const { return MapOf(arrays_); }
  [[nodiscard]] LinkGraph Graph() const { return arrays_.Graph(); }

 private:
  template <typename T>
  using Array = Buffer<T, Device>;

  struct Arrays {
    explicit Arrays(Device& owner) : device(&owner) {}

    void Resize(std::size_t patch_count, std::size_t chain_count, std::size_t link_count) {
      patches.Resize(patch_count);
      records.Resize(patch_count);
      origins.Resize(patch_count * kOriginsPerPatch);
      ranges.Resize(patch_count, 0);
      passages.Resize(patch_count);
      chains.Resize(chain_count, 0xff);
      chain_ends.Resize(chain_count);
      links.Resize(link_count);
      link_ends.Resize(link_count);
    }

    [[nodiscard]] LinkGraph Graph() const {
      return {ranges.data(),   chains.data(),     links.data(),
              passages.data(), chain_ends.data(), link_ends.data()};
    }

    Device* device;
    Array<Patch> patches{*device};
    Array<PatchRecord> records{*device};
    Array<Origin> origins{*device};
    Array<ChainRange> ranges{*device};
    Array<Passages> passages{*device};
    Array<CachedChain> chains{*device};
    Array<Vec3> chain_ends{*device};
    Array<Link> links{*device};
    Array<Vec3> link_ends{*device};
  };

  [[nodiscard]] PatchMap MapOf(const Arrays& arrays) const {
    return {cells_.data(),
            static_cast<std::uint32_t>(cells_.size() - 1),
            finest_m_,
            arrays.patches.data(),
            arrays.records.data(),
            arrays.origins.data()};
  }

  void Rehash(std::size_t slots) {
    Array<Cell> old_cells(device_);
    old_cells.Reset(slots, 0);
    old_cells.Swap(cells_);
    device_.ForEach(old_cells.size(), RehashStage{old_cells.data(), Map(), ResetCounters()});
    cell_count_ = ReadCounters().surveys;
  }

  void Compact() {
    const std::uint32_t count = patch_count();
    Array<std::uint32_t> patches(device_), chains(device_), links(device_);
    const Allotments places = {patches.Reset(count + 1), chains.Reset(count + 1),
                               links.Reset(count + 1)};
    device_.ForEach(count, CountLiveStage{Map(), Graph(), places});
    Arrays live(device_);
    const std::uint32_t live_patches = device_.Scan(places.patches, count);
    const std::uint32_t live_chains = device_.Scan(places.chains, count);
    live.Resize(live_patches, live_chains, device_.Scan(places.links, count));
    device_.ForEach(count, CopyLiveStage{Map(), Graph(), places, MapOf(live), live.Graph()});
    device_.ForEach(cells_.size(), RenumberCellsStage{cells_.data(), places.patches});
    arrays_ = std::move(live);
    dead_patches_ = dead_chains_ = 0;
  }

  Device& device_;
  float finest_m_ = 1;
  std::size_t cell_count_ = 0;  // Dropped ones too.
  std::size_t dead_patches_ = 0;
  std::size_t dead_chains_ = 0;  // Or their links, if they have been traced again.
  Array<Cell> cells_{device_};
  Arrays arrays_;
  Array<PatchCounters> counters_{device_};
};

}  // namespace earshot
