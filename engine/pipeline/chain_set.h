#pragma once

#include <cstdint>

#include "engine/pipeline/buffer.h"
#include "engine/stages/chains.h"

namespace earshot {

// Traced chains, laid end to end in the order of their rays.
template <typename Device>
struct ChainSet {
  explicit ChainSet(Device& device) : starts(device), hits(device), patches(device) {}

  Buffer<std::uint32_t, Device> starts;
  Buffer<ChainHit, Device> hits;
  Buffer<std::uint32_t, Device> patches;  // For each hit, once VisibilityCache has found them.
};

template <typename Device>
class ChainTracer {
 public:
  explicit ChainTracer(Device& device) : device_(device), scratch_(device), counts_(device) {}

  // `pause` is called between batches, and may trace other chains.
  template <typename Tracer, typename Rays, typename Pause = void (*)()>
  void Trace(
      const Tracer& tracer, const Surface* surfaces, const Rays& rays, std::uint32_t count,
      ChainSet<Device>& chains, Pause pause = [] {}) {
    chains.starts.Reset(count + 1);
    chains.hits.Reset(0);
    for (std::uint32_t first = 0; first < count; first += Device::kChainsAtOnce) {
      if (first > 0) pause();
      const std::uint32_t batch = Min(count - first, Device::kChainsAtOnce);
      ChainHit* scratch = scratch_.Reset(std::size_t{batch} * kMaxChainHits);
      std::uint32_t* counts = counts_.Reset(batch + 1);
      device_.ForEach(batch, TraceChainsStage<Tracer, Rays>{tracer, rays, surfaces, first, batch,
                                                            scratch, counts});
      const auto base = static_cast<std::uint32_t>(chains.hits.size());
      ChainHit* hits = chains.hits.Resize(base + device_.Scan(counts, batch));
      device_.ForEach(
          batch, PackChainsStage{scratch, counts, batch, base, hits, chains.starts.data() + first});
    }
  }

 private:
  Device& device_;
  Buffer<ChainHit, Device> scratch_;
  Buffer<std::uint32_t, Device> counts_;
};

}  // namespace earshot
