#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/pipeline/cast.h"
#include "engine/pipeline/venue.h"
#include "engine/stages/detect.h"
#include "engine/stages/direct.h"
#include "engine/stages/gather.h"
#include "engine/stages/image_sources.h"
#include "engine/stages/measure.h"
#include "engine/stages/reference.h"
#include "engine/stages/steady.h"
#include "engine/stages/surroundings.h"

namespace earshot {

// The order of the stages, written once for every back end, and what they keep of one set of
// listeners and sources. `Team` workers share a pair in the stages that can use them.
template <typename Device, typename Scene, std::uint32_t Team>
class Tracing {
 public:
  explicit Tracing(Venue<Device, Scene>& venue) : venue_(venue) {}

  // As Pipeline::Update(), but leaves the stages' times with the device.
  UpdateStats Run(Role role, const Frame& frame, std::span<const Packet> last_packets,
                  std::span<Packet> packets, const Pause& pause) {
    role_ = role;
    device_.BeginStage("poses");
    cast_.Take(frame, scene_.tracer());
    ChooseEffort();
    const std::span<const Plan> plans = cast_.ReadPlans();
    const std::span<const Endpoint> listeners = listeners_.endpoints.Read();
    const auto is_needed = [](const Endpoint& listener) { return listener.is_needed != 0; };

    UpdateStats stats;
    stats.traced_pairs = std::count_if(plans.begin(), plans.end(), IsTraced);
    has_all_rays_ = std::all_of(listeners.begin(), listeners.end(), is_needed);
    if (std::any_of(listeners.begin(), listeners.end(), is_needed)) {
      TraceEndpoints(pause);
      stats.is_filling = cache_.is_filling();
    }
    if (stats.traced_pairs > 0) {
      device_.BeginStage("routes");
      stats.is_filling |= venue_.router.Prepare(role_, listeners, sources_.endpoints.Read());
    }

    const std::uint32_t per_batch = device_.ListenersPerBatch(BytesPerListener());
    for (std::uint32_t first = 0; first < listeners_.size(); first += per_batch) {
      Yield(pause);
      const auto batch = listeners.subspan(first, Min(listeners_.size() - first, per_batch));
      BatchResults results = {first, static_cast<std::uint32_t>(batch.size()),
                              plans.subspan(std::size_t{first} * sources_.size())};
      if (std::any_of(batch.begin(), batch.end(), is_needed)) TraceBatch(frame, results);
      device_.BeginStage("packets");
      FillPackets(frame, results, last_packets, packets);
    }
    FillSurroundings(frame, listeners_.endpoints.Read(), packets);
    stats.patch_count = cache_.patch_count();
    return stats;
  }

  std::vector<RoomMetrics> Measure(std::uint32_t listener) {
    if (!std::exchange(has_all_rays_, true)) {
      device_.ForEach(listeners_.size(), NeedStage{listeners_.endpoints.data()});
      TraceChains(listeners_);
      legs_.Prepare(listeners_, false, surfaces_.data(), cast_.haze());
    }
    const PairBatch pairs = FindStraightPaths(listener, 1, true);
    FindImageSources(pairs, sources_.size());
    Array<RoomMetrics> metrics(device_);
    device_.ForEach(sources_.size(),
                    MeasureStage{pairs, cast_.air(), metrics.Reset(sources_.size(), 0)});
    const std::span<const RoomMetrics> values = metrics.Read();
    device_.TakeTimes();
    return {values.begin(), values.end()};
  }

 private:
  using Tracer = decltype(std::declval<Scene>().tracer());
  using Worker = Member<Team>;
  template <typename T>
  using Array = Buffer<T, Device>;

  [[nodiscard]] bool UsesCache() const { return settings_.quality != Quality::kReference; }
  [[nodiscard]] std::uint32_t SlotsPerListener() const {
    return roulettes_.back().base + roulettes_.back().slots;
  }
  [[nodiscard]] std::uint32_t DepositsBehind() const {
    return effort_.crossings > 0 ? effort_.source_rays / Emission::kChainsPerPassage : 0;
  }

  void ChooseEffort() {
    const Effort old = std::exchange(
        effort_, EffortFor(settings_.quality, *venue_.layout, listeners_.size(), sources_.size()));
    listeners_.rays_each = effort_.listener_rays;
    sources_.rays_each = effort_.source_rays;
    if (effort_.walkers == old.walkers && effort_.crossings == old.crossings) return;
    const std::vector<std::uint32_t> slots = RouletteSlots(effort_);
    roulettes_ = Roulettes(slots, first_slots_.Write(slots));
  }

  void TraceChains(EndpointChains<Device>& endpoints) {
    venue_.chain_tracer.Trace(scene_.tracer(), surfaces_.data(), endpoints.Traced().rays,
                              endpoints.chain_count(), endpoints.chains);
  }

  // Queries may change the cache and the router here, but no patch or waypoint loses its number.
  void Yield(const Pause& pause) {
    if (!pause) return;
    device_.BeginStage(kPauseStage);
    pause();
  }

  void TraceEndpoints(const Pause& pause) {
    for (EndpointChains<Device>* endpoints : {&listeners_, &sources_}) {
      device_.BeginStage("rays");
      TraceChains(*endpoints);
      Yield(pause);
    }
    if (UsesCache()) {
      ChainSet<Device>* const chains[] = {&listeners_.chains, &sources_.chains};
      cache_.Prepare(role_, scene_.tracer(), venue_.chain_tracer, surfaces_.data(), chains,
                     listeners_.endpoints.data(), listeners_.size());
      device_.BeginStage("passages");
      if (venue_.layout->transmits) cache_.FindPassages(scene_.tracer(), surfaces_.data());
      device_.BeginStage("changes");
      if (!cast_.events().empty()) cache_.Stir(cast_.events());
      Yield(pause);
    }

    device_.BeginStage("prepare");
    legs_.Prepare(listeners_, UsesCache(), surfaces_.data(), cast_.haze());
    device_.ForEach(sources_.size(),
                    SizeDetectorStage{sources_.Traced(), detectors_.Reset(sources_.size())});
    if (!UsesCache()) return;
    const std::size_t hits = sources_.chains.hits.size();
    const std::size_t behind = std::size_t{DepositsBehind()} * sources_.size();
    std::uint32_t* patches = sources_.chains.patches.Resize(hits + behind);
    const Emission emission = {sources_.Traced(), surfaces_.data(), cast_.haze(), cache_.Map()};
    device_.ForEach(sources_.chain_count(), DepositStage{emission, deposits_.Reset(hits + behind)});
    device_.ForEach(behind, DepositBehindStage{emission, cache_.Graph().passages,
                                               deposits_.data() + hits, patches + hits});
  }

  void TraceBatch(const Frame& frame, BatchResults& results) {
    const std::uint32_t count = results.listener_count;
    const std::size_t pair_count = std::size_t{count} * sources_.size();
    const PairBatch pairs = FindStraightPaths(results.first_listener, count, false);
    device_.BeginStage("routes");
    const auto plans = results.plans.first(pair_count);
    if (std::any_of(plans.begin(), plans.end(), IsTraced))
      venue_.router.Route(role_, scene_.tracer(), pairs, count, surfaces_.data());
    if (frame.events.empty())
      device_.ForEach(pair_count, SkipQuietStage{pairs, cast_.air(), effort_.drift_per_m2});
    FindImageSources(pairs, pair_count);
    device_.BeginStage("detect");
    device_.ForEach(pair_count,
                    DetectStage<Tracer>{scene_.tracer(), pairs, legs_.Legs(), detectors_.data()});

    const std::size_t slots = std::size_t{count} * SlotsPerListener();
    device_.BeginStage("walk");
    const VisitLog log = {visits_.Reset(UsesCache() ? slots : 0), slot_keys_.Reset(slots, 0xff),
                          SlotsPerListener()};
    escapes_.Reset(std::size_t{count} * effort_.walkers, 0);
    if (UsesCache()) {
      WalkDiffusePaths(pairs, count, log);
    } else {
      TraceDiffusePaths(pairs, count, log);
    }
    device_.BeginStage("steady");
    device_.ForEach(
        role_ == Role::kUpdate ? count : 0,
        SurroundingsStage{listeners_.endpoints.data(), pairs.first_listener, listeners_.Traced(),
                          escapes_.data(), effort_.walkers, cast_.events(),
                          UsesCache() ? cache_.Map().records : nullptr, log, roulettes_[0].slots});
    device_.ForEach(pair_count, SteadyStage{pairs, effort_.drift_per_m2, effort_.tail_share,
                                            cache_.least_gain()});
    device_.ForEachInTeams(pair_count, Worker{}, BlendStage{pairs});
    Extract(pairs, frame, results);
  }

  // Starts the samples of `count` listeners' pairs.
  PairBatch FindStraightPaths(std::uint32_t first, std::uint32_t count, bool wakes_all) {
    device_.BeginStage("direct");
    const std::size_t pair_count = std::size_t{count} * sources_.size();
    const PairBatch pairs = cast_.Pairs(first, samples_.Reset(pair_count, 0));
    device_.ForEach(pair_count, DirectStage<Tracer>{scene_.tracer(), pairs, surfaces_.data(),
                                                    venue_.layout->transmits, wakes_all});
    return pairs;
  }

  void FindImageSources(const PairBatch& pairs, std::size_t pair_count) {
    device_.BeginStage("image_sources");
    device_.ForEach(pair_count, ImageSourceStage<Tracer>{scene_.tracer(), pairs, legs_.Legs(),
                                                         surfaces_.data()});
  }

  template <typename Start>
  void Walk(const Start& start, const Roulette& roulette, const PairBatch& pairs,
            std::uint32_t count, const VisitLog& log) {
    static_assert(kFewestWalkers % Device::kWalkersPerItem == 0);
    device_.ForEach(
        count * roulette.walkers / Device::kWalkersPerItem,
        WalkStage<Device::kWalkersPerItem, Start>{
            start, pairs.listeners, pairs.first_listener, cache_.Graph(), cache_.Map().patches,
            surfaces_.data(), cast_.haze(), roulette, log, escapes_.data()});
  }

  void WalkDiffusePaths(const PairBatch& pairs, std::uint32_t count, const VisitLog& log) {
    const std::size_t pair_count = std::size_t{count} * sources_.size();
    Walk(legs_.Starts(), roulettes_[0], pairs, count, log);
    for (std::size_t i = 1; i < roulettes_.size(); ++i) {
      Walk(FromBehindWalls{log, roulettes_[i - 1], roulettes_[i].walkers, cache_.Map(),
                           cache_.Graph()},
           roulettes_[i], pairs, count, log);
    }
    device_.BeginStage("single_scatter");
    device_.ForEach(pair_count,
                    SingleScatterStage<Tracer>{scene_.tracer(), pairs, listeners_.Traced(),
                                               sources_.Traced(), surfaces_.data(),
                                               effort_.scatter_candidates, effort_.scatter_tests});
    device_.BeginStage("sort");
    const std::uint32_t patch_count = cache_.patch_count();
    device_.GroupBy(log.patches, count, log.slots, patch_count,
                    visit_order_.Reset(slot_keys_.size()),
                    visit_starts_.Reset(std::size_t{count} * (patch_count + 1)));
    device_.BeginStage("gather");
    device_.ForEachInTeams(pair_count, Worker{},
                           GatherStage{pairs, sources_.Traced(), deposits_.data(),
                                       static_cast<std::uint32_t>(sources_.chains.hits.size()),
                                       DepositsBehind(), log.visits, visit_order_.data(),
                                       visit_starts_.data(), patch_count, effort_.matches});
  }

  void TraceDiffusePaths(const PairBatch& pairs, std::uint32_t count, const VisitLog& log) {
    reference_steps_.Reset(slot_keys_.size());
    for (const Roulette& roulette : roulettes_) {
      device_.ForEach(count * roulette.walkers,
                      TracePathsStage<Tracer>{
                          scene_.tracer(), pairs.listeners + pairs.first_listener, surfaces_.data(),
                          cast_.haze(), roulette, roulette.base > 0, log.slots,
                          reference_steps_.data(), log.patches, escapes_.data()});
    }
    device_.BeginStage("gather");
    device_.ForEach(count * sources_.size(),
                    ConnectPathsStage<Tracer>{scene_.tracer(), pairs, detectors_.data(),
                                              reference_steps_.data(), log.patches, log.slots});
  }

  void Extract(const PairBatch& pairs, const Frame& frame, BatchResults& results) {
    const std::size_t pair_count = std::size_t{results.listener_count} * sources_.size();
    const int stride = ExtractStage::Room(settings_.max_taps);
    device_.BeginStage("extract");
    device_.ForEach(pair_count,
                    ExtractStage{pairs, cast_.air(), frame.to_game, settings_.max_taps,
                                 results_.Reset(pair_count), path_starts_.Reset(pair_count + 1),
                                 spaced_paths_.Reset(pair_count * stride)});
    device_.BeginStage("packets");
    paths_.Reset(spaced_paths_.size());  // Growing later would make that update late.
    Path* packed = paths_.Reset(device_.Scan(path_starts_.data(), pair_count));
    device_.ForEachInTeams(
        pair_count, Worker{},
        PackPathsStage{spaced_paths_.data(), stride, path_starts_.data(), packed});
    results.pairs = results_.Read();
    results.path_starts = path_starts_.Read();
    results.paths = paths_.Read();
  }

  [[nodiscard]] std::size_t BytesPerListener() const {
    const std::size_t per_slot = UsesCache() ? 2 * sizeof(Visit) : sizeof(ReferenceStep);
    const std::size_t per_pair =
        sizeof(Sample) + 2 * sizeof(Path) * ExtractStage::Room(settings_.max_taps);
    return per_slot * SlotsPerListener() + per_pair * sources_.size() +
           sizeof(std::uint32_t) * cache_.patch_count();
  }

  Venue<Device, Scene>& venue_;
  const TraceSettings& settings_ = venue_.settings;
  Device& device_ = venue_.device;
  const Scene& scene_ = venue_.scene;
  VisibilityCache<Device>& cache_ = venue_.cache;
  const Array<Surface>& surfaces_ = venue_.surfaces;
  Cast<Device, Worker> cast_{device_};
  EndpointChains<Device>& listeners_ = cast_.listeners;
  EndpointChains<Device>& sources_ = cast_.sources;

  // For one run.
  Role role_ = Role::kUpdate;
  Effort effort_ = {};
  std::vector<Roulette> roulettes_;  // For the listener's own walkers, and for each crossing.
  Array<std::uint32_t> first_slots_{device_};
  bool has_all_rays_ = false;  // Those of listeners with no traced pair too.
  ListenerLegSet<Device> legs_{device_};
  Array<Deposit> deposits_{device_};
  Array<Detector> detectors_{device_};

  // For one batch of listeners.
  Array<Sample> samples_{device_};
  Array<std::uint32_t> slot_keys_{device_};
  Array<Visit> visits_{device_};
  Array<Cluster> escapes_{device_};
  Array<std::uint32_t> visit_order_{device_};
  Array<std::uint32_t> visit_starts_{device_};
  Array<ReferenceStep> reference_steps_{device_};
  Array<PairResult> results_{device_};
  Array<std::uint32_t> path_starts_{device_};
  Array<Path> spaced_paths_{device_};
  Array<Path> paths_{device_};
};

}  // namespace earshot
