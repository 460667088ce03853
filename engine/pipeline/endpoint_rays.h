#pragma once

#include <cstdint>

#include "engine/pipeline/chain_set.h"
#include "engine/stages/endpoints.h"
#include "engine/stages/single_scatter.h"

namespace earshot {

// The chains of all listeners, or of all sources.
template <typename Device>
class EndpointChains {
 public:
  explicit EndpointChains(Device& device) : endpoints(device), chains(device), device_(device) {}

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(endpoints.size()); }
  [[nodiscard]] std::uint32_t chain_count() const { return size() * rays_each_; }
  [[nodiscard]] TracedRays Traced() const {
    return {{endpoints.data(), aims_.data(), rays_each_},
            chains.starts.data(),
            chains.hits.data(),
            chains.patches.data()};
  }
  [[nodiscard]] const Scatterers* scatterers() const { return scatterers_.data(); }

  // Once for each new set of `endpoints`.
  void Orient(std::uint32_t rays_each, float even_share) {
    rays_each_ = rays_each;
    guides_.Swap(old_guides_);
    device_.ForEach(size(), GuideStage{endpoints.data(), old_guides_.data(), even_share,
                                       guides_.Reset(size())});
  }

  template <typename Tracer>
  void Trace(const Tracer& tracer, const Surface* surfaces, ChainTracer<Device>& chain_tracer,
             const auto& pause) {
    device_.ForEach(
        chain_count() / AimStage::kRaysPerItem,
        AimStage{endpoints.data(), guides_.data(), rays_each_, aims_.Reset(chain_count())});
    chain_tracer.Trace(tracer, surfaces, Traced().rays, chain_count(), chains, pause);
  }

  void Study(std::uint32_t scatter_blocks) {
    device_.ForEach(size(), LearnStage{Traced(), guides_.data()});
    device_.ForEach(size(), ListScatterersStage{Traced(), scatter_blocks,
                                                scatterers_.Reset(size() * scatter_blocks)});
  }

  Buffer<Endpoint, Device> endpoints;
  ChainSet<Device> chains;

 private:
  Device& device_;
  std::uint32_t rays_each_ = 0;
  Buffer<Guide, Device> guides_{device_};
  Buffer<Guide, Device> old_guides_{device_};
  Buffer<Aim, Device> aims_{device_};
  Buffer<Scatterers, Device> scatterers_{device_};
};

// The listeners' chains in the form that the searches for mirror paths read.
template <typename Device>
class ListenerLegSet {
 public:
  explicit ListenerLegSet(Device& device) : device_(device) {}

  void Prepare(const EndpointChains<Device>& listeners, const Surface* surfaces, const Haze& haze) {
    const std::size_t count = listeners.chain_count();
    const std::size_t hits = listeners.chains.hits.size();
    traced_ = listeners.Traced();
    device_.ForEach(
        count, PrepareListenerRaysStage{traced_, surfaces, haze, points_.Reset(hits),
                                        LegList(legs_.Reset(LegList::BlocksFor(hits), 0)),
                                        LegList(first_bounces_.Reset(LegList::BlocksFor(count))),
                                        details_.Reset(hits)});
  }

  [[nodiscard]] ListenerLegs Legs() const {
    return {traced_, points_.data(), LegList(legs_.data()), LegList(first_bounces_.data()),
            details_.data()};
  }

 private:
  Device& device_;
  TracedRays traced_ = {};
  Buffer<Vec3, Device> points_{device_};
  Buffer<LegList::Block, Device> legs_{device_};
  Buffer<LegList::Block, Device> first_bounces_{device_};
  Buffer<LegDetail, Device> details_{device_};
};

}  // namespace earshot
