#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "engine/pipeline/cache_store.h"
#include "engine/pipeline/chain_set.h"
#include "engine/pipeline/effort.h"
#include "engine/role.h"
#include "engine/stages/survey.h"

namespace earshot {

// Called in the middle of that stage. It leaves the cache alone.
using BriefPause = std::function<void(std::string_view stage)>;

// A world's patches and the links between them, filled in as rays reach them.
//
// If it spreads its fills, each update does a fixed amount of work, counted in rays so that the
// outcome does not depend on the clock. That work goes first to the cells and chains that sound
// meets most often, and then evenly to the rest.
template <typename Device>
class VisibilityCache {
 public:
  VisibilityCache(Device& device, std::uint64_t seed, bool spreads_fills)
      : device_(device), seed_(seed), spreads_fills_(spreads_fills) {}

  // True if the cache has been emptied.
  bool SetLayout(const CacheEffort& effort, const Changes& changes, const Surface* surfaces) {
    if (changes.is_everything || !IsAlike(effort, asked_effort_)) {
      effort_ = asked_effort_ = effort;
      age_ = busy_patches_ = 0;
      store_.Clear(effort_.finest_cell_m);
      return true;
    }
    store_.Invalidate(changes, surfaces);
    return false;
  }

  // Sets the patches of the endpoints' chains, and fills in all that the listeners' sound reaches.
  // `pause` may prepare a query.
  template <typename Tracer>
  void Prepare(Role role, const Tracer& tracer, ChainTracer<Device>& chain_tracer,
               const Surface* surfaces, std::span<ChainSet<Device>* const> endpoints,
               const Endpoint* listeners, std::uint32_t listener_count, const auto& pause,
               const BriefPause& brief_pause) {
    bool has_looked = spreads_fills_ && role == Role::kUpdate && patch_count() > 0;
    for (std::size_t i = 0; has_looked && i < endpoints.size(); ++i)
      Look(tracer, *endpoints[i], pause);
    role_ = role;
    brief_pause_ = &brief_pause;
    const bool is_young = role == Role::kUpdate && age_++ < kYoungUpdates;
    work_ = work_per_update_ = spreads_fills_ && role != Role::kLoneQuery
                                   ? Device::kRaysPerFill * (is_young ? 2 : 1)
                                   : kInfinity;
    const bool was_filling = is_filling_;
    if (role != Role::kQuery) {
      is_filling_ = false;
      least_gain_ = least_gain_ > 0.2f ? 0.7f * least_gain_ : 0;
    }
    for (bool was_empty = store_.patch_count() == 0;; was_empty = true) {
      device_.BeginStage("patches");
      store_.TidyAgenda();
      for (ChainSet<Device>* chains : endpoints)
        FindPatches(tracer, *chains, work_per_update_ / 4, true, has_looked);
      has_looked = false;
      device_.BeginStage("cache_fill");
      if (role == Role::kQuery && IsFull()) return;  // The next update makes room.
      if (Fill(tracer, chain_tracer, surfaces, endpoints, listeners, listener_count) ||
          role == Role::kQuery)
        return;
      // If it filled in one go, its cells were too small for the scene.
      if (was_empty || was_filling) effort_.finest_cell_m *= 1.5f;
      store_.Clear(effort_.finest_cell_m);
    }
  }

  template <typename Tracer>
  void FindPassages(const Tracer& tracer, const Surface* surfaces, const BriefPause& brief_pause) {
    store_.AskForPassages();
    for (float work = Max(work_, work_per_update_ / 4); store_.agenda_size() > 0;) {
      store_.ForEachOnAgenda(
          CountDuePassagesStage{Map().records, Map().extents, round_, store_.ResetCounters()});
      const PatchCounters due = store_.ReadCounters();
      if (due.waiting == 0) return;
      if (work <= 0) {
        return PutOff(
            Max(0.3f * static_cast<float>(due.waiting) / static_cast<float>(patch_count()),
                static_cast<float>(due.requests) / static_cast<float>(busy_patches_ + 1)));
      }
      brief_pause("passages");
      const float share =
          Max(work, 2e3f) / (kRaysPerPassage * kOriginsPerPatch * static_cast<float>(due.demand));
      store_.ForEachOnAgenda(FindPassagesStage<Tracer>{tracer, Map(), surfaces, share, ++round_,
                                                       Graph().passages, store_.ResetCounters()});
      // A pass over the patches costs something too.
      const std::uint32_t rays = store_.ReadCounters().surveys;
      work -= kRaysPerPassage * static_cast<float>(rays) +
              static_cast<float>(store_.agenda_size()) / 32;
    }
  }

  void Stir(const BoxSet& events) {
    device_.ForEach(patch_count(), StirStage{Map(), Graph(), events});
  }

  // Whether the last update left work undone.
  [[nodiscard]] bool is_filling() const { return is_filling_; }
  // The samples of a cache with much undone are too quiet, and must not linger in a history.
  [[nodiscard]] float least_gain() const { return least_gain_; }
  [[nodiscard]] std::uint32_t patch_count() const { return store_.patch_count(); }
  [[nodiscard]] PatchMap Map() const { return store_.Map(); }
  [[nodiscard]] LinkGraph Graph() const { return store_.Graph(); }

 private:
  static constexpr float kRaysPerHit = 2;
  static constexpr float kRaysPerSurvey = 80;
  static constexpr float kRaysPerPassage = 3;
  static constexpr std::uint32_t kScouts = 4096;  // For each set of endpoints.
  static constexpr float kMostChainsPerScout = 8;
  // On a new level there is no reverb until the cache has some chains, so it is in more haste.
  static constexpr std::uint64_t kYoungUpdates = 12;

  [[nodiscard]] bool IsFull() const {
    return store_.chain_count() + store_.link_count() > effort_.max_links ||
           patch_count() > effort_.max_patches;
  }

  // Notes that this share of some work is put off.
  void PutOff(float share) {
    if (role_ == Role::kQuery) return;
    is_filling_ |= share > 0;
    least_gain_ = Max(least_gain_, Min(share * share, 0.8f));
  }

  // Sets those of `chains.patches` that need no survey, a few at a time.
  template <typename Tracer>
  void Look(const Tracer& tracer, ChainSet<Device>& chains, const auto& pause) {
    using Stage = FindPatchesStage<Tracer>;
    constexpr std::uint32_t kAtOnce = 8 * Device::kChainsAtOnce;
    const auto all = static_cast<std::uint32_t>(chains.hits.size());
    chains.patches.Reset(all);
    for (std::uint32_t first = 0; first < all; first += kAtOnce) {
      pause();
      const std::uint32_t count = Min(all - first, kAtOnce);
      device_.ForEach((count + Stage::kHitsPerItem - 1) / Stage::kHitsPerItem,
                      Stage{.tracer = tracer,
                            .map = Map(),
                            .hits = chains.hits.data() + first,
                            .hit_count = count,
                            .unscreened = unscreened_.Reset(count),
                            .counters = store_.ResetCounters(),
                            .found = chains.patches.data() + first});
      AddScreens(tracer, store_.ReadCounters().screens);
    }
  }

  template <typename Tracer>
  void AddScreens([[maybe_unused]] const Tracer& tracer, std::uint32_t count) {
    if constexpr (Tracer::kListsTriangles) store_.AddScreens(tracer, unscreened_.data(), count);
    busy_patches_ += count;
  }

  // Sets `chains.patches`, surveying the cells that no ray has hit before with about `work` at
  // most. If `recur`, later updates will have hits like these.
  template <typename Tracer>
  void FindPatches(const Tracer& tracer, ChainSet<Device>& chains, float work, bool recur,
                   bool has_looked = false) {
    using Stage = FindPatchesStage<Tracer>;
    const auto count = static_cast<std::uint32_t>(chains.hits.size());
    const std::uint32_t room = Device::kChainsPerBatch;  // A quarter of the table at most.
    Stage stage = {.tracer = tracer,
                   .hits = chains.hits.data(),
                   .hit_count = count,
                   .is_retry = has_looked,
                   .share = work == kInfinity ? kInfinity : 0,
                   .round = ++round_,
                   .max_requests = room,
                   .requests = requests_.Reset(room),
                   .unscreened = recur ? unscreened_.Reset(count) : nullptr,
                   .found = chains.patches.Resize(count)};
    for (const float work_before = work_;; stage.is_retry = true) {
      (*brief_pause_)(recur ? "patches" : "cache_fill");
      store_.MakeRoomForCells();
      stage.map = Map();
      stage.counters = store_.ResetCounters();
      device_.ForEach((count + Stage::kHitsPerItem - 1) / Stage::kHitsPerItem, stage);
      const PatchCounters asked = store_.ReadCounters();
      AddScreens(tracer, asked.screens);
      const float unchosen = static_cast<float>(asked.demand) / Stage::kDemandPerHit;
      if (stage.gives_up) return PutOff(12 * unchosen / static_cast<float>(count));
      if (asked.waiting == 0 && asked.demand == 0) return;
      Survey(tracer, Min(asked.requests, room));
      if (work == kInfinity) continue;

      work_ -= std::ceil(static_cast<float>(count) / 128);
      const float surveys_left = (work - (work_before - work_)) / kRaysPerSurvey;
      stage.gives_up = surveys_left * kRaysPerSurvey < work / 16;
      const float more = Min(surveys_left, room / 3.0f) - static_cast<float>(asked.waiting);
      if (more > 0 && unchosen > 0) stage.share += more / unchosen;
    }
  }

  template <typename Tracer>
  void Survey(const Tracer& tracer, std::uint32_t requests) {
    PatchCounters* counters = store_.ResetCounters();
    store_.Resize(patch_count() + requests * kMaxPatchesPerCell, store_.chain_count(),
                  store_.link_count());
    device_.ForEach(requests,
                    SurveyStage<Tracer>{tracer, Map(), seed_, requests_.data(), counters});
    const PatchCounters made = store_.ReadCounters();
    store_.Resize(made.patches, store_.chain_count(), store_.link_count());
    store_.CountCells(made.surveys);
    work_ -= kRaysPerSurvey * static_cast<float>(made.surveys);
  }

  PatchCounters Scout(std::span<ChainSet<Device>* const> endpoints) {
    PatchCounters* counters = store_.ResetCounters();
    for (ChainSet<Device>* chains : endpoints) {
      const auto count = static_cast<std::uint32_t>(chains->hits.size());
      device_.ForEach(count == 0 ? 0 : kScouts,
                      ScoutStage{chains->hits.data(), chains->patches.data(), count, ++round_,
                                 Map(), Graph(), counters});
    }
    return store_.ReadCounters();
  }

  // Traces the stale chains of every patch that has been reached. False if the cache is full.
  template <typename Tracer>
  bool Fill(const Tracer& tracer, ChainTracer<Device>& chain_tracer, const Surface* surfaces,
            std::span<ChainSet<Device>* const> endpoints, const Endpoint* listeners,
            std::uint32_t listener_count) {
    while (true) {
      store_.ForEachOnAgenda(AllotChainsStage{Map(), listeners, listener_count,
                                              effort_.chains_per_cell, store_.chain_count(),
                                              store_.ResetCounters(), Graph().ranges});
      const PatchCounters allotted = store_.ReadCounters();
      store_.Resize(patch_count(), store_.chain_count() + allotted.requests, store_.link_count());
      if (allotted.waiting == 0) return true;

      const auto waiting = static_cast<float>(allotted.waiting);
      const bool is_spent = work_ < 0.1f * work_per_update_;
      float affordable = 0.6f * work_ / rays_per_chain_, per_demand = 0;
      if (is_spent || affordable < waiting) {
        const PatchCounters scouted = Scout(endpoints);
        if (is_spent) {
          PutOff(1.2f * static_cast<float>(scouted.waiting + 1) /
                 (static_cast<float>(scouted.surveys) + kScouts / 16.0f));
          return true;
        }
        work_ -= std::ceil(static_cast<float>(8 * scouted.surveys + store_.agenda_size()) / 32);
        const auto demand = static_cast<float>(Max(scouted.demand, 1u));
        per_demand = Min(affordable / demand, kMostChainsPerScout);
        affordable = Max(affordable - per_demand * demand, 0.0f);
      }
      store_.ForEachOnAgenda(ListStaleStage{Map(), Graph(), affordable / waiting, per_demand,
                                            ++round_, store_.ResetCounters(),
                                            listed_.Reset(allotted.waiting)});
      const std::uint32_t count = store_.ReadCounters().requests;
      const float work_before = work_;
      for (std::uint32_t done = 0; done < count; done += Device::kChainsPerBatch) {
        TraceListed(tracer, chain_tracer, surfaces, done,
                    Min(count - done, Device::kChainsPerBatch));
        if (IsFull()) return false;
      }
      if (work_ < kInfinity && count > 0)
        rays_per_chain_ =
            Max((work_before - work_) / static_cast<float>(count), rays_per_chain_ / 2);
    }
  }

  template <typename Tracer>
  void TraceListed(const Tracer& tracer, ChainTracer<Device>& chain_tracer, const Surface* surfaces,
                   std::uint32_t first, std::uint32_t count) {
    const auto rays = [&] {  // Finding patches moves the buffers.
      return PatchRays{Map(), Graph().ranges, listed_.data() + first};
    };
    chain_tracer.Trace(tracer, surfaces, rays(), count, traced_,
                       [&] { (*brief_pause_)("cache_fill"); });
    FindPatches(tracer, traced_, kInfinity, false);
    const std::uint32_t link_base = store_.link_count();
    store_.Resize(patch_count(), store_.chain_count(), link_base + traced_.hits.size() - count);
    device_.ForEach(count, StoreLinksStage{rays(), traced_.starts.data(), traced_.hits.data(),
                                           traced_.patches.data(), link_base, Graph()});
    work_ -= kRaysPerHit * static_cast<float>(traced_.hits.size());
  }

  Device& device_;
  const std::uint64_t seed_;
  const bool spreads_fills_;
  CacheEffort asked_effort_ = {};
  CacheEffort effort_ = {};
  CacheStore<Device> store_{device_};
  std::uint64_t age_ = 0;           // In updates.
  std::uint64_t busy_patches_ = 0;  // That have had many hits.
  std::uint32_t round_ = 0;
  float rays_per_chain_ = 32;  // As last measured, with the surveys that they led to.
  Role role_ = Role::kUpdate;
  const BriefPause* brief_pause_ = nullptr;  // During Prepare().
  float work_per_update_ = 0;
  float work_ = 0;  // Left in this update. Whole numbers, so sums are exact in any order.
  bool is_filling_ = false;
  float least_gain_ = 0;

  Buffer<std::uint32_t, Device> unscreened_{device_};
  Buffer<std::uint32_t, Device> requests_{device_};
  Buffer<ListedChain, Device> listed_{device_};
  ChainSet<Device> traced_{device_};
};

}  // namespace earshot
