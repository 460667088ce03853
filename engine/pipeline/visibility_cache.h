#pragma once

#include <cstdint>

#include "engine/pipeline/chain_set.h"
#include "engine/pipeline/effort.h"
#include "engine/stages/links.h"
#include "engine/stages/survey.h"

namespace earshot {

// A world's patches and the links between them, filled in as rays reach them.
template <typename Device>
class VisibilityCache {
 public:
  explicit VisibilityCache(Device& device) : device_(device) {}

  void Reset(const CacheEffort& effort, std::uint64_t seed) {
    effort_ = effort;
    seed_ = seed;
    cell_count_ = 0;
    cells_.Reset(4 * Device::kChainsPerBatch, 0);
    ResizePatches(0);
    chains_.Reset(0);
    links_.Reset(0);
  }

  // Empties a cache that is full. If it filled in one go, its cells were too small for the scene.
  void MakeRoom(bool coarsen) {
    if (coarsen) effort_.finest_cell_m *= 1.5f;
    Reset(effort_, seed_);
  }

  // Sets `chains.patches`, surveying the cells that no ray has hit before.
  template <typename Tracer>
  void FindPatches(const Tracer& tracer, ChainSet<Device>& chains) {
    std::uint32_t* found = chains.patches.Reset(chains.hits.size());
    for (bool is_retry = false;; is_retry = true) {
      if (4 * std::size_t{cell_count_} > cells_.size()) GrowTable();
      const std::uint32_t room = Device::kChainsPerBatch;  // A quarter of the table at most.
      device_.ForEach(chains.hits.size(),
                      FindPatchesStage<Tracer>{tracer, Map(), chains.hits.data(), is_retry, room,
                                               requests_.Reset(room), ResetCounters(), found});
      const PatchCounters counters = counters_.Read()[0];
      if (counters.waiting == 0) return;

      const std::uint32_t requests = Min(counters.requests, room);
      cell_count_ += requests;
      ResizePatches(patch_count() + requests * kMaxPatchesPerCell);
      device_.ForEach(
          requests, SurveyStage<Tracer>{tracer, Map(), seed_, requests_.data(), counters_.data()});
      ResizePatches(counters_.Read()[0].patches);
    }
  }

  // Traces links from every patch that the listeners' sound can reach. False if the cache is full.
  template <typename Tracer>
  bool Fill(const Tracer& tracer, ChainTracer<Device>& chain_tracer, const Surface* surfaces,
            const Endpoint* listeners, std::uint32_t listener_count) {
    while (true) {
      const auto first_chain = static_cast<std::uint32_t>(chains_.size());
      device_.ForEach(patch_count(),
                      AllotChainsStage{Map(), listeners, listener_count, effort_.chains_per_cell,
                                       first_chain, ResetCounters(), ranges_.data()});
      const std::uint32_t count = counters_.Read()[0].requests * kChainsPerBundle;
      if (count == 0) return true;
      device_.ForEach(patch_count(), ListBundlesStage{ranges_.data(), first_chain,
                                                      bundles_.Reset(count / kChainsPerBundle)});

      for (std::uint32_t done = 0; done < count; done += Device::kChainsPerBatch) {
        const std::uint32_t batch = Min(count - done, Device::kChainsPerBatch);
        const auto rays = [&] {  // Finding patches moves the buffers.
          return PatchRays{Map(), ranges_.data(), bundles_.data() + done / kChainsPerBundle,
                           first_chain + done};
        };
        chain_tracer.Trace(tracer, surfaces, rays(), batch, traced_);
        FindPatches(tracer, traced_);
        const auto link_base = static_cast<std::uint32_t>(links_.size());
        device_.ForEach(batch,
                        StoreLinksStage{rays(), traced_.starts.data(), traced_.hits.data(),
                                        traced_.patches.data(), link_base,
                                        chains_.Resize(chains_.size() + batch),
                                        links_.Resize(link_base + traced_.hits.size() - batch)});
        if (chains_.size() + links_.size() > effort_.max_links ||
            patch_count() > effort_.max_patches)
          return false;
      }
    }
  }

  [[nodiscard]] std::uint32_t patch_count() const {
    return static_cast<std::uint32_t>(patches_.size());
  }
  [[nodiscard]] const Patch* patches() const { return patches_.data(); }
  [[nodiscard]] LinkGraph Graph() const { return {ranges_.data(), chains_.data(), links_.data()}; }

 private:
  [[nodiscard]] PatchMap Map() const {
    return {cells_.data(),         static_cast<std::uint32_t>(cells_.size() - 1),
            effort_.finest_cell_m, patches_.data(),
            states_.data(),        origins_.data(),
            seeds_.data()};
  }

  PatchCounters* ResetCounters() {
    const PatchCounters counters = {0, 0, patch_count()};
    return counters_.Write({&counters, 1});
  }

  void ResizePatches(std::size_t count) {
    patches_.Resize(count);
    states_.Resize(count);
    origins_.Resize(count * kOriginsPerPatch);
    seeds_.Resize(count);
    ranges_.Resize(count, 0);
  }

  void GrowTable() {
    Buffer<Cell, Device> old_cells(device_);
    old_cells.Reset(2 * cells_.size(), 0);
    old_cells.Swap(cells_);
    device_.ForEach(old_cells.size(), RehashStage{old_cells.data(), Map()});
  }

  Device& device_;
  CacheEffort effort_ = {};
  std::uint64_t seed_ = 0;
  std::uint32_t cell_count_ = 0;  // At least the number in use.
  Buffer<Cell, Device> cells_{device_};
  Buffer<Patch, Device> patches_{device_};
  Buffer<PatchState, Device> states_{device_};
  Buffer<Origin, Device> origins_{device_};
  Buffer<std::uint64_t, Device> seeds_{device_};
  Buffer<ChainRange, Device> ranges_{device_};
  Buffer<CachedChain, Device> chains_{device_};
  Buffer<Link, Device> links_{device_};

  Buffer<PatchCounters, Device> counters_{device_};
  Buffer<std::uint32_t, Device> requests_{device_};
  Buffer<std::uint32_t, Device> bundles_{device_};
  ChainSet<Device> traced_{device_};
};

}  // namespace earshot
