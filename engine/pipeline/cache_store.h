#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/geometry/layout.h"
#include "engine/pipeline/buffer.h"
#include "engine/pipeline/watch.h"
#include "engine/stages/compact.h"
#include "engine/stages/invalidate.h"
#include "engine/stages/survey.h"

namespace earshot {

// The memory of a visibility cache: its cells, patches, chains and links.
template <typename Device>
class CacheStore {
 public:
  explicit CacheStore(Device& device) : device_(device), arrays_(device) {}

  void Clear(float finest_m) {
    finest_m_ = finest_m;
    cell_count_ = dead_patches_ = dead_chains_ = agenda_size_ = 0;
    watch_ = {};
    blocks_.Reset(0);
    cells_.Reset(4 * Device::kChainsPerBatch, 0);
    arrays_.Resize(0, 0, 0);
  }

  // New chains are stale.
  void Resize(std::size_t patches, std::size_t chains, std::size_t links) {
    arrays_.Resize(patches, chains, links);
    agenda_.Resize(patches);
  }

  // Call before a quarter of the table more is filled, and with what was then added.
  void MakeRoomForCells() {
    if (4 * cell_count_ <= cells_.size()) return;
    Rehash(cells_.size());
    if (6 * cell_count_ > cells_.size()) Rehash(2 * cells_.size());
  }
  void CountCells(std::size_t added) { cell_count_ += added; }

  void Invalidate(const Changes& changes, const Surface* surfaces) {
    std::vector<Box> boxes;
    boxes.reserve(changes.places.size());
    for (const Change& change : changes.places) boxes.push_back(change.box);
    boxes = MergeBoxes(boxes);
    const BoxSet changed = WriteBoxes(boxes, changed_blocks_);
    const auto keys = LargestCellsNear(boxes, finest_m_, cells_.size() / 4);
    device_.ForEach(
        keys ? keys->size() : cells_.size(),
        DropCellsStage{Map(), changed, keys ? keys_.Write(*keys) : nullptr, ResetCounters()});
    const PatchCounters dropped = ReadCounters();
    const bool has_far_deaths = dropped.requests > 0;
    const bool looks_at_all = watch_.Cover(boxes, changes, finest_m_) || has_far_deaths ||
                              changes.has_scattering || changes.has_transmission;
    device_.ForEach(
        patch_count(),
        MarkStaleStage{Map(), Graph(), changed, WriteBoxes(watch_.boxes(), watched_blocks_),
                       surfaces, looks_at_all, has_far_deaths, changes.has_scattering,
                       changes.has_transmission, ResetCounters()});
    dead_patches_ += dropped.dead_patches;
    dead_chains_ += ReadCounters().dead_chains;
    if (3 * dead_patches_ > patch_count() || 2 * dead_chains_ > chain_count()) Compact();
  }

  // Makes the screens of the patches in a list that is on the device.
  template <typename Tracer>
  void AddScreens(const Tracer& tracer, const std::uint32_t* listed, std::uint32_t count) {
    // Those that are still often hit will soon have theirs again.
    if (count > 0 && blocks_.size() > kMaxBlocks) {
      device_.ForEach(patch_count(), DropScreensStage{Map().extents});
      blocks_.Reset(0);
    }
    for (std::uint32_t done = 0; done < count; done += kScreensPerBatch) {
      const auto first = static_cast<std::uint32_t>(blocks_.size());
      const std::uint32_t batch = Min(count - done, kScreensPerBatch);
      blocks_.Resize(first + batch * ScreenStage<Tracer>::kMaxBlocks);
      device_.ForEach(batch,
                      ScreenStage<Tracer>{tracer, Map(), listed + done, first, ResetCounters()});
      blocks_.Resize(first + ReadCounters().requests);
    }
  }

  template <typename Stage>
  void ForEachOnAgenda(const Stage& stage) {
    device_.ForEach(agenda_size_, OnAgenda<Stage>{agenda_.data(), stage});
  }

  // Takes what is done off the agenda.
  void TidyAgenda() {
    if (agenda_size_ == 0) return;
    old_agenda_.Reset(agenda_.size());
    old_agenda_.Swap(agenda_);
    const std::uint32_t count = std::exchange(agenda_size_, 0);
    device_.ForEach(count, OnAgenda<ListChoresStage>{old_agenda_.data(),
                                                     {Map(), has_passages_, ResetCounters()}});
    ReadCounters();
  }

  // From now on, patches stay on the agenda until they have their passages.
  void AskForPassages() {
    if (!std::exchange(has_passages_, true)) RewriteAgenda();
  }

  // Read them after any stage that may add to the agenda.
  PatchCounters* ResetCounters() {
    const PatchCounters counters = {.patches = patch_count(), .agenda = agenda_size_};
    return counters_.Write({&counters, 1});
  }
  PatchCounters ReadCounters() {
    const PatchCounters counters = counters_.Read()[0];
    agenda_size_ = counters.agenda;
    return counters;
  }

  [[nodiscard]] std::uint32_t agenda_size() const { return agenda_size_; }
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
  static constexpr std::size_t kMaxBlocks = 100'000;  // 38 MB.
  static constexpr std::uint32_t kScreensPerBatch = 256;

  template <typename T>
  using Array = Buffer<T, Device>;

  struct Arrays {
    explicit Arrays(Device& owner) : device(&owner) {}

    void Resize(std::size_t patch_count, std::size_t chain_count, std::size_t link_count) {
      patches.Resize(patch_count);
      records.Resize(patch_count);
      origins.Resize(patch_count * kOriginsPerPatch);
      chores.Resize(patch_count);
      extents.Resize(patch_count);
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
    Array<Chores> chores{*device};
    Array<Extent> extents{*device};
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
            arrays.origins.data(),
            arrays.chores.data(),
            agenda_.data(),
            arrays.extents.data(),
            blocks_.data()};
  }

  void Rehash(std::size_t slots) {
    Array<Cell> old_cells(device_);
    old_cells.Reset(slots, 0);
    old_cells.Swap(cells_);
    device_.ForEach(old_cells.size(), RehashStage{old_cells.data(), Map(), ResetCounters()});
    cell_count_ = ReadCounters().surveys;
  }

  void RewriteAgenda() {
    agenda_size_ = 0;
    device_.ForEach(patch_count(), ListChoresStage{Map(), has_passages_, ResetCounters()});
    ReadCounters();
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
    RewriteAgenda();
  }

  Device& device_;
  float finest_m_ = 1;
  std::size_t cell_count_ = 0;  // Dropped ones too.
  std::size_t dead_patches_ = 0;
  std::size_t dead_chains_ = 0;  // Or their links, if they have been traced again.
  Array<Cell> cells_{device_};
  Arrays arrays_;
  Array<ScreenBlock> blocks_{device_};
  Array<PatchCounters> counters_{device_};

  Array<std::uint32_t> agenda_{device_};  // With room for every patch.
  Array<std::uint32_t> old_agenda_{device_};
  std::uint32_t agenda_size_ = 0;
  bool has_passages_ = false;

  Watch watch_;
  Array<BoxSet::Block> changed_blocks_{device_};
  Array<BoxSet::Block> watched_blocks_{device_};
  Array<std::uint64_t> keys_{device_};
};

}  // namespace earshot
