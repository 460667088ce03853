#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/pipeline/pipeline.h"
#include "engine/pipeline/router.h"
#include "engine/pipeline/visibility_cache.h"
#include "engine/stages/detect.h"
#include "engine/stages/direct.h"
#include "engine/stages/gather.h"
#include "engine/stages/image_sources.h"
#include "engine/stages/measure.h"
#include "engine/stages/plan.h"
#include "engine/stages/reference.h"
#include "engine/stages/rescue.h"
#include "engine/stages/steady.h"

namespace earshot {

// The order of the stages, written once for every back end. `Device` runs them and holds their
// memory, and `Scene` holds the geometry in the form that its tracer reads. `Team` workers share a
// pair in the stages that can use them.
template <typename Device, typename Scene, std::uint32_t Team>
class StagedPipeline final : public Pipeline {
 public:
  template <typename... DeviceArguments>
  explicit StagedPipeline(const WorldOptions& options, DeviceArguments... arguments)
      : settings_(options.trace), device_(arguments...), router_(device_, options.spreads_fills) {}

  bool SetLayout(const std::shared_ptr<const Layout>& layout, const Changes& changes) override {
    device_.BeginStage("changes");
    std::vector<Surface> surfaces;
    surfaces.reserve(layout->materials.size());
    for (const Material& material : layout->materials) surfaces.push_back(SurfaceOf(material));
    surfaces_.Write(surfaces);
    layout_ = layout;
    scene_.Set(layout);
    router_.SetLayout(scene_.tracer(), layout, changes);
    cache_.Reset(CacheEffortFor(settings_.quality, *layout), settings_.seed);
    return true;
  }

  UpdateStats Update(const Frame& frame, std::span<const Packet> last_packets,
                     std::span<Packet> packets) override {
    device_.BeginStage("poses");
    TakePoses(frame);
    const std::span<const Plan> plans = plans_.Read();
    const std::span<const Endpoint> listeners = listeners_.Read();
    const auto is_needed = [](const Endpoint& listener) { return listener.is_needed != 0; };
    const auto listener_count = static_cast<std::uint32_t>(listeners.size());
    const auto source_count = static_cast<std::uint32_t>(sources_.size());

    UpdateStats stats;
    stats.traced_pairs = std::count(plans.begin(), plans.end(), Plan::kStart) +
                         std::count(plans.begin(), plans.end(), Plan::kTrace);
    has_all_rays_ = std::all_of(listeners.begin(), listeners.end(), is_needed);
    if (std::any_of(listeners.begin(), listeners.end(), is_needed)) TraceEndpoints();
    if (stats.traced_pairs > 0) {
      device_.BeginStage("routes");
      stats.is_filling |= router_.Prepare(scene_.tracer(), listeners_.data(), listener_count,
                                          sources_.data(), source_count);
    }

    const std::uint32_t per_batch = device_.ListenersPerBatch(BytesPerListener());
    for (std::uint32_t first = 0; first < listener_count; first += per_batch) {
      const std::uint32_t count = Min(listener_count - first, per_batch);
      BatchResults results = {first, count, plans.subspan(std::size_t{first} * source_count)};
      if (std::any_of(&listeners[first], &listeners[first] + count, is_needed))
        TraceBatch(frame, results);
      device_.BeginStage("packets");
      FillPackets(frame, results, last_packets, packets);
    }
    stats.stages = device_.TakeTimes();
    stats.patch_count = cache_.patch_count();
    return stats;
  }

  std::vector<RoomMetrics> Measure(std::uint32_t listener) override {
    if (!std::exchange(has_all_rays_, true)) {
      device_.ForEach(listeners_.size(), NeedStage{listeners_.data()});
      TraceListeners();
      PrepareListeners(false);
    }
    const PairBatch pairs = FindStraightPaths(listener, 1, true);
    FindImageSources(pairs, 1);
    Buffer<RoomMetrics, Device> metrics(device_);
    device_.ForEach(sources_.size(),
                    MeasureStage{pairs, air_.data(), metrics.Reset(sources_.size(), 0)});
    const std::span<const RoomMetrics> values = metrics.Read();
    device_.TakeTimes();
    return {values.begin(), values.end()};
  }

 private:
  using Tracer = decltype(std::declval<Scene>().tracer());
  using Worker = Member<Team>;
  template <typename T>
  using Array = Buffer<T, Device>;

  void TakePoses(const Frame& frame) {
    const auto is_unchanged = [](const std::vector<Endpoint>& endpoints, std::size_t old_count) {
      bool unchanged = endpoints.size() == old_count;
      for (std::uint32_t i = 0; i < endpoints.size(); ++i) {
        unchanged &= endpoints[i].previous == i || endpoints[i].previous == kNone;
      }
      return unchanged;
    };
    const auto old_source_count = static_cast<std::uint32_t>(sources_.size());
    const bool has_same_pairs = is_unchanged(frame.listeners, listeners_.size()) &&
                                is_unchanged(frame.sources, sources_.size());
    air_.Write({&frame.air, 1});
    haze_ = {WriteBoxes(frame.region_boxes, region_boxes_), regions_.Write(frame.regions)};
    crowd_ = {WriteBoxes(frame.body_boxes, body_boxes_), bodies_.Write(frame.bodies)};
    const Bands* beam_rows = beam_rows_.Write(frame.beam_rows);

    const auto settle = [&](std::vector<Endpoint> endpoints, Array<Endpoint>& array,
                            bool is_listener) {
      for (Endpoint& endpoint : endpoints) {
        if (endpoint.beam.rows != nullptr)
          endpoint.beam.rows = beam_rows + (endpoint.beam.rows - frame.beam_rows.data());
        endpoint.is_needed = is_listener && endpoint.calm_updates < kMemoryUpdates;  // For its Sky.
      }
      array.Swap(old_endpoints_);
      device_.ForEach(endpoints.size(), SettleStage<Tracer>{scene_.tracer(), array.Write(endpoints),
                                                            old_endpoints_.data()});
    };
    settle(frame.listeners, listeners_, true);
    settle(frame.sources, sources_, false);
    const std::size_t pair_count = listeners_.size() * sources_.size();
    if (!has_same_pairs) {
      spare_histories_.Reset(pair_count);
      spare_histories_.Swap(histories_);
      device_.ForEachInTeams(pair_count, Worker{},
                             MoveHistoryStage{Pairs(0), spare_histories_.data(), old_source_count});
    }
    device_.ForEach(pair_count, PlanStage{Pairs(0), listeners_.data(), sources_.data(),
                                          plans_.Reset(pair_count)});

    const std::uint32_t old_walkers = effort_.walkers;
    effort_ = EffortFor(settings_.quality, layout_->area_m2, listeners_.size(), sources_.size());
    if (effort_.walkers != old_walkers) {
      const std::vector<std::uint32_t> slots = RouletteSlots(effort_.walkers);
      roulette_ = {first_slots_.Write(slots), effort_.walkers, slots.back()};
    }
  }

  void TraceBatch(const Frame& frame, BatchResults& results) {
    const std::uint32_t count = results.listener_count;
    const std::size_t pair_count = count * sources_.size();
    const PairBatch pairs = FindStraightPaths(results.first_listener, count, false);
    device_.BeginStage("routes");
    if (pair_count > 0) router_.Route(scene_.tracer(), pairs, count, surfaces_.data());
    if (frame.events.empty())
      device_.ForEach(pair_count, SkipQuietStage{pairs, air_.data(), effort_.drift_per_m2});
    FindImageSources(pairs, count);
    device_.BeginStage("detect");
    device_.ForEach(pair_count,
                    DetectStage<Tracer>{scene_.tracer(), pairs, Legs(), detectors_.data()});
    if (settings_.quality == Quality::kReference) {
      TraceDiffusePaths(pairs, count);
    } else {
      WalkDiffusePaths(pairs, count);
    }
    Extract(pairs, frame, results);
  }

  void TraceListeners() {
    chain_tracer_.Trace(scene_.tracer(), surfaces_.data(), ListenerRays().rays,
                        static_cast<std::uint32_t>(listeners_.size()) * effort_.listener_rays,
                        listener_chains_);
  }

  void PrepareListeners(bool has_patches) {
    const std::size_t listener_chains = listeners_.size() * effort_.listener_rays;
    const std::size_t leg_count = listener_chains_.hits.size();
    TracedRays rays = ListenerRays();
    if (!has_patches) rays.patches = nullptr;
    device_.ForEach(
        listener_chains,
        PrepareListenerRaysStage{rays, surfaces_.data(), first_chains_.Reset(listener_chains),
                                 bearings_.Reset(listener_chains), first_links_.Reset(leg_count),
                                 hit_points_.Reset(leg_count),
                                 LegList(legs_.Reset(LegList::BlocksFor(leg_count), 0)),
                                 LegList(first_bounces_.Reset(LegList::BlocksFor(listener_chains))),
                                 leg_details_.Reset(leg_count)});
  }

  void TraceEndpoints() {
    device_.BeginStage("rays");
    const Tracer tracer = scene_.tracer();
    const auto listener_count = static_cast<std::uint32_t>(listeners_.size());
    const auto source_chains = static_cast<std::uint32_t>(sources_.size()) * effort_.source_rays;
    TraceListeners();
    chain_tracer_.Trace(tracer, surfaces_.data(), SourceRays().rays, source_chains, source_chains_);

    const bool uses_cache = settings_.quality != Quality::kReference;
    for (bool was_empty = cache_.patch_count() == 0; uses_cache; was_empty = true) {
      device_.BeginStage("patches");
      cache_.FindPatches(tracer, listener_chains_);
      cache_.FindPatches(tracer, source_chains_);
      device_.BeginStage("cache_fill");
      if (cache_.Fill(tracer, chain_tracer_, surfaces_.data(), listeners_.data(), listener_count)) {
        break;
      }
      cache_.MakeRoom(was_empty);
    }

    device_.BeginStage("prepare");
    PrepareListeners(uses_cache);
    device_.ForEach(sources_.size(),
                    SizeDetectorStage{SourceRays(), detectors_.Reset(sources_.size())});
    if (uses_cache) {
      device_.ForEach(source_chains, DepositStage{SourceRays(), surfaces_.data(), cache_.patches(),
                                                  deposits_.Reset(source_chains_.hits.size())});
    }
  }

  // Starts the samples of `count` listeners' pairs.
  PairBatch FindStraightPaths(std::uint32_t first, std::uint32_t count, bool wakes_all) {
    device_.BeginStage("direct");
    const std::size_t pair_count = count * sources_.size();
    samples_.Reset(pair_count, 0);
    const PairBatch pairs = Pairs(first);
    device_.ForEach(pair_count, DirectStage<Tracer>{scene_.tracer(), pairs, surfaces_.data(),
                                                    layout_->transmits, wakes_all});
    return pairs;
  }

  void FindImageSources(const PairBatch& pairs, std::uint32_t count) {
    device_.BeginStage("image_sources");
    device_.ForEach(count * sources_.size(),
                    ImageSourceStage<Tracer>{scene_.tracer(), pairs, Legs(), surfaces_.data()});
  }

  [[nodiscard]] ListenerLegs Legs() const {
    return {ListenerRays(), hit_points_.data(), LegList(legs_.data()),
            LegList(first_bounces_.data()), leg_details_.data()};
  }

  void WalkDiffusePaths(const PairBatch& pairs, std::uint32_t count) {
    const std::size_t pair_count = count * sources_.size();
    const std::size_t slots = std::size_t{count} * roulette_.slots;
    device_.BeginStage("single_scatter");
    device_.ForEach(pair_count,
                    SingleScatterStage<Tracer>{scene_.tracer(), pairs, ListenerRays(), SourceRays(),
                                               surfaces_.data(), effort_.scatter_candidates,
                                               effort_.scatter_tests});
    device_.BeginStage("walk");
    device_.ForEach(count * roulette_.walkers / Device::kWalkersPerItem,
                    WalkStage<Device::kWalkersPerItem>{
                        ListenerRays().rays, first_chains_.data(), bearings_.data(),
                        first_links_.data(), cache_.Graph(), surfaces_.data(), roulette_,
                        pairs.first_listener, visits_.Reset(slots), slot_keys_.Reset(slots, 0xff)});
    device_.BeginStage("sort");
    const std::uint32_t patch_count = cache_.patch_count();
    device_.GroupBy(slot_keys_.data(), count, roulette_.slots, patch_count,
                    visit_order_.Reset(slots),
                    visit_starts_.Reset(std::size_t{count} * (patch_count + 1)));
    device_.BeginStage("gather");
    device_.ForEachInTeams(
        pair_count, Worker{},
        GatherStage{pairs, SourceRays(), deposits_.data(), visits_.data(), visit_order_.data(),
                    visit_starts_.data(), patch_count, effort_.matches});
  }

  void TraceDiffusePaths(const PairBatch& pairs, std::uint32_t count) {
    const std::size_t slots = std::size_t{count} * roulette_.slots;
    device_.BeginStage("walk");
    device_.ForEach(count * roulette_.walkers,
                    TracePathsStage<Tracer>{
                        scene_.tracer(), listeners_.data() + pairs.first_listener, surfaces_.data(),
                        roulette_, reference_steps_.Reset(slots), slot_keys_.Reset(slots, 0xff)});
    device_.BeginStage("gather");
    device_.ForEach(
        count * sources_.size(),
        ConnectPathsStage<Tracer>{scene_.tracer(), pairs, surfaces_.data(), detectors_.data(),
                                  reference_steps_.data(), slot_keys_.data(), roulette_.slots});
  }

  void Extract(const PairBatch& pairs, const Frame& frame, BatchResults& results) {
    const std::size_t pair_count = results.listener_count * sources_.size();
    const int stride = ExtractStage::Room(settings_.max_taps);
    device_.BeginStage("steady");
    device_.ForEach(pair_count, SteadyStage{pairs, effort_.drift_per_m2, effort_.tail_share});
    device_.ForEachInTeams(pair_count, Worker{}, BlendStage{pairs});
    device_.BeginStage("extract");
    device_.ForEach(pair_count,
                    ExtractStage{pairs, air_.data(), frame.to_game, settings_.max_taps,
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
    const std::size_t per_slot =
        settings_.quality == Quality::kReference ? sizeof(ReferenceStep) : 2 * sizeof(Visit);
    const std::size_t per_pair =
        sizeof(Sample) + 2 * sizeof(Path) * ExtractStage::Room(settings_.max_taps);
    return per_slot * roulette_.slots + per_pair * sources_.size() +
           sizeof(std::uint32_t) * cache_.patch_count();
  }

  [[nodiscard]] PairBatch Pairs(std::uint32_t first_listener) const {
    return {listeners_.data(),
            sources_.data(),
            first_listener,
            static_cast<std::uint32_t>(sources_.size()),
            histories_.data(),
            samples_.data(),
            haze_,
            crowd_};
  }
  [[nodiscard]] TracedRays ListenerRays() const {
    return {{listeners_.data(), effort_.listener_rays},
            listener_chains_.starts.data(),
            listener_chains_.hits.data(),
            listener_chains_.patches.data()};
  }
  [[nodiscard]] TracedRays SourceRays() const {
    return {{sources_.data(), effort_.source_rays},
            source_chains_.starts.data(),
            source_chains_.hits.data(),
            source_chains_.patches.data()};
  }

  const TraceSettings settings_;
  Device device_;
  Scene scene_{device_};
  Router<Device> router_;
  std::shared_ptr<const Layout> layout_;
  Array<Surface> surfaces_{device_};
  ChainTracer<Device> chain_tracer_{device_};
  VisibilityCache<Device> cache_{device_};
  Array<History> histories_{device_};
  Array<History> spare_histories_{device_};

  // For one update.
  Effort effort_ = {};
  Roulette roulette_ = {};
  Array<std::uint32_t> first_slots_{device_};
  Array<Medium> air_{device_};
  bool has_all_rays_ = false;  // Those of listeners with no traced pair too.
  Haze haze_ = {};
  Crowd crowd_ = {};
  Array<HazeRegion> regions_{device_};
  Array<Body> bodies_{device_};
  Array<BoxSet::Block> region_boxes_{device_};
  Array<BoxSet::Block> body_boxes_{device_};
  Array<Bands> beam_rows_{device_};
  Array<Plan> plans_{device_};
  Array<Endpoint> old_endpoints_{device_};
  Array<Endpoint> listeners_{device_};
  Array<Endpoint> sources_{device_};
  ChainSet<Device> listener_chains_{device_};
  ChainSet<Device> source_chains_{device_};
  Array<CachedChain> first_chains_{device_};
  Array<Link> first_links_{device_};
  Array<Vec3> hit_points_{device_};
  Array<LegList::Block> legs_{device_};
  Array<LegList::Block> first_bounces_{device_};
  Array<LegDetail> leg_details_{device_};
  Array<Bearing> bearings_{device_};
  Array<Deposit> deposits_{device_};
  Array<Detector> detectors_{device_};

  // For one batch of listeners.
  Array<Sample> samples_{device_};
  Array<std::uint32_t> slot_keys_{device_};
  Array<Visit> visits_{device_};
  Array<std::uint32_t> visit_order_{device_};
  Array<std::uint32_t> visit_starts_{device_};
  Array<ReferenceStep> reference_steps_{device_};
  Array<PairResult> results_{device_};
  Array<std::uint32_t> path_starts_{device_};
  Array<Path> spaced_paths_{device_};
  Array<Path> paths_{device_};
};

}  // namespace earshot
