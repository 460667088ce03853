#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/pipeline/pipeline.h"
#include "engine/pipeline/visibility_cache.h"
#include "engine/stages/detect.h"
#include "engine/stages/gather.h"
#include "engine/stages/image_sources.h"
#include "engine/stages/measure.h"
#include "engine/stages/reference.h"
#include "engine/stages/steady.h"

namespace earshot {

// The order of the stages, written once for every back end. `Device` runs them and holds their
// memory, and `Scene` holds the geometry in the form that its tracer reads. `Team` workers share a
// pair in the stages that can use them.
template <typename Device, typename Scene, std::uint32_t Team>
class StagedPipeline final : public Pipeline {
 public:
  template <typename... DeviceArguments>
  explicit StagedPipeline(const TraceSettings& settings, DeviceArguments... arguments)
      : settings_(settings), device_(arguments...) {}

  void SetLayout(const std::shared_ptr<const Layout>& layout) override {
    std::vector<Surface> surfaces;
    surfaces.reserve(layout->materials.size());
    for (const Material& material : layout->materials) {
      surfaces.push_back(
          {Splat(1) - ToBands(material.absorption), Splat(1) - ToBands(material.scattering)});
    }
    surfaces_.Write(surfaces);
    cache_.Reset(CacheEffortFor(settings_.quality, *layout), settings_.seed);
    area_m2_ = layout->area_m2;
    scene_.Set(layout);
  }

  UpdateStats Update(const Frame& frame, std::span<Packet> packets) override {
    device_.BeginStage("poses");
    TakePoses(frame);
    TraceEndpoints();

    const auto listener_count = static_cast<std::uint32_t>(listeners_.size());
    const std::uint32_t per_batch = device_.ListenersPerBatch(BytesPerListener());
    for (std::uint32_t first = 0; first < listener_count; first += per_batch) {
      const std::uint32_t count = Min(listener_count - first, per_batch);
      const PairBatch pairs = FindMirrorPaths(first, count);
      if (settings_.quality == Quality::kReference) {
        TraceDiffusePaths(pairs, count);
      } else {
        WalkDiffusePaths(pairs, count);
      }
      Extract(pairs, frame, packets.subspan(first, count));
    }
    return {device_.TakeTimes(), cache_.patch_count(), {}};
  }

  std::vector<RoomMetrics> Measure(std::uint32_t listener) override {
    const PairBatch pairs = FindMirrorPaths(listener, 1);
    Buffer<RoomMetrics, Device> metrics(device_);
    device_.ForEach(sources_.size(),
                    MeasureStage{pairs, air_.data(), metrics.Reset(sources_.size())});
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
    listeners_.Write(frame.listeners);
    sources_.Write(frame.sources);
    air_.Write({&frame.air, 1});
    for (Array<Endpoint>* endpoints : {&listeners_, &sources_}) {
      device_.ForEach(endpoints->size(),
                      NoticeCrossingStage<Tracer>{scene_.tracer(), endpoints->data()});
    }
    if (!has_same_pairs) {
      spare_histories_.Reset(listeners_.size() * sources_.size());
      spare_histories_.Swap(histories_);
      device_.ForEachInTeams(histories_.size(), Worker{},
                             MoveHistoryStage{Pairs(0), spare_histories_.data(), old_source_count});
    }

    const std::uint32_t old_walkers = effort_.walkers;
    effort_ = EffortFor(settings_.quality, area_m2_, listeners_.size(), sources_.size());
    if (effort_.walkers != old_walkers) {
      const std::vector<std::uint32_t> slots = RouletteSlots(effort_.walkers);
      roulette_ = {first_slots_.Write(slots), effort_.walkers, slots.back()};
    }
  }

  void TraceEndpoints() {
    device_.BeginStage("rays");
    const Tracer tracer = scene_.tracer();
    const auto listener_count = static_cast<std::uint32_t>(listeners_.size());
    const std::uint32_t listener_chains = listener_count * effort_.listener_rays;
    const auto source_chains = static_cast<std::uint32_t>(sources_.size()) * effort_.source_rays;
    chain_tracer_.Trace(tracer, surfaces_.data(), ListenerRays().rays, listener_chains,
                        listener_chains_);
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
    const std::size_t leg_count = listener_chains_.hits.size();
    device_.ForEach(
        listener_chains,
        PrepareListenerRaysStage{
            ListenerRays(), surfaces_.data(), first_chains_.Reset(listener_chains),
            bearings_.Reset(listener_chains), first_links_.Reset(leg_count),
            hit_points_.Reset(leg_count), LegList(legs_.Reset(LegList::BlocksFor(leg_count), 0)),
            LegList(first_bounces_.Reset(LegList::BlocksFor(listener_chains))),
            leg_details_.Reset(leg_count)});
    device_.ForEach(sources_.size(),
                    SizeDetectorStage{SourceRays(), detectors_.Reset(sources_.size())});
    if (uses_cache) {
      device_.ForEach(source_chains, DepositStage{SourceRays(), surfaces_.data(), cache_.patches(),
                                                  deposits_.Reset(source_chains_.hits.size())});
    }
  }

  // Starts the samples of `count` listeners' pairs.
  PairBatch FindMirrorPaths(std::uint32_t first, std::uint32_t count) {
    device_.BeginStage("direct");
    const std::size_t pair_count = count * sources_.size();
    samples_.Reset(pair_count, 0);
    const PairBatch pairs = Pairs(first);
    device_.ForEach(pair_count, DirectStage<Tracer>{scene_.tracer(), pairs});
    const ListenerLegs rays = {ListenerRays(), hit_points_.data(), LegList(legs_.data()),
                               LegList(first_bounces_.data()), leg_details_.data()};
    device_.BeginStage("image_sources");
    device_.ForEach(pair_count,
                    ImageSourceStage<Tracer>{scene_.tracer(), pairs, rays, surfaces_.data()});
    device_.BeginStage("detect");
    device_.ForEach(pair_count,
                    DetectStage<Tracer>{scene_.tracer(), pairs, rays, detectors_.data()});
    return pairs;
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

  void Extract(const PairBatch& pairs, const Frame& frame, std::span<Packet> packets) {
    const std::size_t pair_count = packets.size() * sources_.size();
    const int stride = settings_.max_taps + 1;
    device_.BeginStage("steady");
    device_.ForEach(pair_count, SteadyStage{pairs, effort_.drift_per_m2, effort_.tail_share});
    device_.ForEachInTeams(pair_count, Worker{}, BlendStage{pairs});
    device_.BeginStage("extract");
    device_.ForEach(
        pair_count,
        ExtractStage{pairs, air_.data(), settings_.max_taps, results_.Reset(pair_count),
                     path_starts_.Reset(pair_count + 1), spaced_paths_.Reset(pair_count * stride)});
    device_.BeginStage("packets");
    paths_.Reset(spaced_paths_.size());  // Growing later would make that update late.
    Path* packed = paths_.Reset(device_.Scan(path_starts_.data(), pair_count));
    device_.ForEachInTeams(
        pair_count, Worker{},
        PackPathsStage{spaced_paths_.data(), stride, path_starts_.data(), packed});
    FillPackets(frame.source_ids, results_.Read(), path_starts_.Read(), paths_.Read(), packets);
  }

  [[nodiscard]] std::size_t BytesPerListener() const {
    const std::size_t per_slot =
        settings_.quality == Quality::kReference ? sizeof(ReferenceStep) : 2 * sizeof(Visit);
    const std::size_t per_pair = sizeof(Sample) + 2 * sizeof(Path) * (settings_.max_taps + 1);
    return per_slot * roulette_.slots + per_pair * sources_.size() +
           sizeof(std::uint32_t) * cache_.patch_count();
  }

  [[nodiscard]] PairBatch Pairs(std::uint32_t first_listener) const {
    return {listeners_.data(), sources_.data(),
            first_listener,    static_cast<std::uint32_t>(sources_.size()),
            histories_.data(), samples_.data()};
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
  double area_m2_ = 0;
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
