#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "engine/geometry/layout.h"
#include "engine/stages/chains.h"
#include "engine/stages/extract.h"
#include "engine/stats.h"

namespace earshot {

// The GPU has failed, or has no memory left for this world.
class DeviceFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The input of one update. Listeners and sources are in order of id.
struct Frame {
  std::vector<Endpoint> listeners;
  std::vector<Endpoint> sources;
  std::vector<SourceId> source_ids;
  Medium air;
};

// The stages of an update, and all that they keep between updates, on one back end. One that has
// thrown must be destroyed.
class Pipeline {
 public:
  virtual ~Pipeline() = default;

  // Empties the visibility cache.
  virtual void SetLayout(const std::shared_ptr<const Layout>& layout) = 0;

  // Fills in the sources and paths of one packet for each listener. There is at least one pair.
  virtual UpdateStats Update(const Frame& frame, std::span<Packet> packets) = 0;

  // For each source of the last update.
  virtual std::vector<RoomMetrics> Measure(std::uint32_t listener) = 0;
};

std::unique_ptr<Pipeline> NewEmbreePipeline(const TraceSettings& settings);
std::unique_ptr<Pipeline> NewCudaHostPipeline(const TraceSettings& settings);

// Writes the audible pairs of a batch to its listeners' packets, in parallel.
void FillPackets(std::span<const SourceId> source_ids, std::span<const PairResult> results,
                 std::span<const std::uint32_t> path_starts, std::span<const Path> paths,
                 std::span<Packet> packets);

}  // namespace earshot
