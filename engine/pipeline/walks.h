#pragma once

#include <bit>
#include <cstdint>

#include "engine/pipeline/effort.h"
#include "engine/pipeline/endpoint_rays.h"
#include "engine/pipeline/venue.h"
#include "engine/stages/gather.h"
#include "engine/stages/walk.h"

namespace earshot {

// Finds the paths with a diffuse bounce by way of the visibility cache. A query may add to the
// cache, and so move it, between any two calls.
template <typename Device, typename Scene, typename Worker>
class Walks {
 public:
  Walks(Venue<Device, Scene>& venue, const Effort& effort) : venue_(venue), effort_(effort) {}

  void Deposit(const EndpointChains<Device>& sources, const Haze& haze) {
    const std::size_t room =
        sources.chains.hits.size() + sources.chain_count() / DepositStage::kChainsPerPassage;
    const std::uint32_t patch_count = cache_.patch_count();
    std::uint32_t* marks = lit_before_.Reset(patch_count + 2, 0);
    device_.ForEach(sources.size(),
                    DepositStage{sources.Traced(), venue_.surfaces.data(), haze, cache_.Map(),
                                 effort_.crossings > 0 ? cache_.Graph().passages : nullptr,
                                 deposits_.Reset(room), numbers_.Reset(room),
                                 ranges_.Reset(sources.size()), marks});
    lit_ = {marks, patch_count, device_.Scan(marks, patch_count + 1)};
    device_.ForEach(sources.size(), NumberDepositsStage{ranges_.data(), lit_, numbers_.data()});
  }

  // For a batch of `count` listeners from `first`.
  const VisitLog& Walk(const EndpointChains<Device>& listeners, std::uint32_t first,
                       std::uint32_t count, const Haze& haze) {
    const std::size_t slots = std::size_t{count} * Flocks() * SlotsPerFlock();
    log_ = {visits_.Reset(slots), keys_.Reset(slots, 0xff), reports_.Reset(count * Flocks()),
            Flocks(), SlotsPerFlock()};
    const Terrain terrain = {cache_.Map(), cache_.Graph(), lit_, venue_.surfaces.data(), haze};
    device_.ForEach(count * Flocks(), WalkStage<kFlockSize>{listeners.Traced(), first, terrain,
                                                            FlockStamina(), log_});
    return log_;
  }

  // These two are for the batch that walked last.
  void SumFields(std::uint32_t count) {
    const std::size_t runs = lit_.count + Fields::kExtraRuns;
    const std::size_t items = std::size_t{count} * FieldStage::ItemsFor(runs);
    fields_ = {log_,
               order_.Reset(keys_.size()),
               starts_.Reset(count * runs),
               static_cast<std::uint32_t>(runs),
               visited_.Reset(count * runs),
               sums_.Reset(count * runs)};
    device_.GroupBy(log_.keys, count, log_.flocks * log_.slots, log_.slots, fields_.runs - 1,
                    order_.data(), starts_.data());
    device_.ForEach(items, FieldStage{fields_});
  }

  void Gather(const PairBatch& pairs, std::uint32_t count) {
    device_.ForEachInTeams(count * pairs.source_count, Worker{},
                           GatherStage{pairs, ranges_.data(), deposits_.data(), numbers_.data(),
                                       fields_, effort_.matches});
  }

  [[nodiscard]] std::size_t BytesPerListener() const {
    return 2 * sizeof(Visit) * Flocks() * SlotsPerFlock() +
           (sizeof(PatchField) + sizeof(std::uint32_t)) * lit_.count;
  }

 private:
  // Large flocks keep their numbers best, but a GPU needs many small ones to fill it.
  static constexpr std::uint32_t kFlockSize = Worker::kTeam == 1 ? 512 : 32;

  template <typename T>
  using Array = Buffer<T, Device>;

  [[nodiscard]] std::uint32_t Flocks() const {
    return std::bit_ceil((Max(effort_.walkers, effort_.listener_rays) - 1) / kFlockSize + 1);
  }
  [[nodiscard]] Stamina FlockStamina() const {
    return {effort_.walkers / Flocks(), effort_.crossings, effort_.patience};
  }
  [[nodiscard]] std::uint32_t SlotsPerFlock() const {
    return FlockStamina().Slots(effort_.listener_rays / Flocks());
  }

  Venue<Device, Scene>& venue_;
  const Effort& effort_;
  Device& device_ = venue_.device;
  const VisibilityCache<Device>& cache_ = venue_.cache;

  // For one run.
  Array<DepositRange> ranges_{device_};
  Array<earshot::Deposit> deposits_{device_};
  Array<std::uint32_t> numbers_{device_};
  Array<std::uint32_t> lit_before_{device_};
  LitPatches lit_ = {};

  // For one batch of listeners.
  VisitLog log_ = {};
  Fields fields_ = {};
  Array<Visit> visits_{device_};
  Array<std::uint32_t> keys_{device_};
  Array<FlockReport> reports_{device_};
  Array<std::uint32_t> order_{device_};
  Array<std::uint32_t> starts_{device_};
  Array<std::uint16_t> visited_{device_};
  Array<PatchField> sums_{device_};
};

}  // namespace earshot
