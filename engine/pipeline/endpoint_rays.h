#pragma once

#include <cstdint>

#include "engine/pipeline/chain_set.h"
#include "engine/stages/walk.h"

namespace earshot {

// The chains of all listeners, or of all sources.
template <typename Device>
struct EndpointChains {
  explicit EndpointChains(Device& device) : endpoints(device), chains(device) {}

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(endpoints.size()); }
  [[nodiscard]] std::uint32_t chain_count() const { return size() * rays_each; }
  [[nodiscard]] TracedRays Traced() const {
    return {{endpoints.data(), rays_each},
            chains.starts.data(),
            chains.hits.data(),
            chains.patches.data()};
  }

  Buffer<Endpoint, Device> endpoints;
  std::uint32_t rays_each = 0;
  ChainSet<Device> chains;
};

// The listeners' chains in the forms that walks and the searches for mirror paths read.
template <typename Device>
class ListenerLegSet {
 public:
  explicit ListenerLegSet(Device& device) : device_(device) {}

  void Prepare(const EndpointChains<Device>& listeners, bool has_patches, const Surface* surfaces,
               const Haze& haze) {
    const std::size_t count = listeners.chain_count();
    const std::size_t hits = listeners.chains.hits.size();
    traced_ = listeners.Traced();
    if (!has_patches) traced_.patches = nullptr;
    device_.ForEach(
        count, PrepareListenerRaysStage{
                   traced_, surfaces, haze, chains_.Reset(count), bearings_.Reset(count),
                   links_.Reset(hits), points_.Reset(hits),
                   LegList(legs_.Reset(LegList::BlocksFor(hits), 0)),
                   LegList(first_bounces_.Reset(LegList::BlocksFor(count))), details_.Reset(hits)});
  }

  [[nodiscard]] ListenerLegs Legs() const {
    return {traced_, points_.data(), LegList(legs_.data()), LegList(first_bounces_.data()),
            details_.data()};
  }
  [[nodiscard]] FromListener Starts() const {
    return {chains_.data(), bearings_.data(), links_.data(), traced_.rays.count};
  }

 private:
  Device& device_;
  TracedRays traced_ = {};
  Buffer<CachedChain, Device> chains_{device_};
  Buffer<Bearing, Device> bearings_{device_};
  Buffer<Link, Device> links_{device_};
  Buffer<Vec3, Device> points_{device_};
  Buffer<LegList::Block, Device> legs_{device_};
  Buffer<LegList::Block, Device> first_bounces_{device_};
  Buffer<LegDetail, Device> details_{device_};
};

}  // namespace earshot
