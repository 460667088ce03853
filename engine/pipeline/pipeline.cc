#include "engine/pipeline/pipeline.h"

#include <tbb/parallel_for.h>

#include <algorithm>

namespace earshot {
namespace {

void Append(HeardSource source, std::span<const Path> paths, Packet& packet) {
  if (paths.empty() && !source.has_late) return;
  source.first_path = static_cast<std::uint32_t>(packet.paths.size());
  source.path_count = static_cast<std::uint32_t>(paths.size());
  packet.sources.push_back(source);
  packet.paths.insert(packet.paths.end(), paths.begin(), paths.end());
}

}  // namespace

void FillPackets(const Frame& frame, const BatchResults& results,
                 std::span<const Packet> last_packets, std::span<Packet> packets) {
  tbb::parallel_for(0u, results.listener_count, [&](std::uint32_t in_batch) {
    const std::uint32_t listener = results.first_listener + in_batch;
    for (std::size_t i = 0; i < frame.source_ids.size(); ++i) {
      const SourceId id = frame.source_ids[i];
      const std::size_t pair = in_batch * frame.source_ids.size() + i;
      if (results.plans[pair] == Plan::kKeep) {
        const Packet& last = last_packets[frame.listeners[listener].previous];
        const auto kept = std::ranges::lower_bound(last.sources, id, {}, &HeardSource::id);
        if (kept != last.sources.end() && kept->id == id)
          Append(*kept, last.PathsOf(*kept), packets[listener]);
      } else if (results.plans[pair] != Plan::kOutOfRange) {
        const auto& [has_late, late] = results.pairs[pair];
        const std::uint32_t start = results.path_starts[pair];
        Append({.id = id, .has_late = has_late, .late = has_late ? late : LateReverb{}},
               results.paths.subspan(start, results.path_starts[pair + 1] - start),
               packets[listener]);
      }
    }
  });
}

void FillOpenAir(const Frame& frame, std::span<const Endpoint> listeners,
                 std::span<Packet> packets) {
  for (std::size_t i = 0; i < packets.size(); ++i) {
    const auto [toward, energy, openness] = listeners[i].sky;
    // A direction fades out with the sound, from 40 dB under that of open ground.
    packets[i].open_air = {openness, ToDirection(frame.to_game * toward *
                                                 (1 / Max(Max(energy, Length(toward)), 1e-3f)))};
  }
}

}  // namespace earshot
