#include "engine/pipeline/pipeline.h"

#include <tbb/parallel_for.h>

#include <bit>

namespace earshot {

void FillPackets(std::span<const SourceId> source_ids, std::span<const PairResult> results,
                 std::span<const std::uint32_t> path_starts, std::span<const Path> paths,
                 std::span<Packet> packets) {
  tbb::parallel_for(std::size_t{0}, packets.size(), [&](std::size_t listener) {
    const std::size_t first_pair = listener * source_ids.size();
    const auto starts = path_starts.subspan(first_pair, source_ids.size() + 1);
    Packet& packet = packets[listener];
    packet.paths.reserve(std::bit_ceil(starts.back() - starts.front()));
    packet.paths.assign(paths.begin() + starts.front(), paths.begin() + starts.back());
    for (std::size_t i = 0; i < source_ids.size(); ++i) {
      const auto& [has_late, late] = results[first_pair + i];
      const std::uint32_t path_count = starts[i + 1] - starts[i];
      if (path_count == 0 && !has_late) continue;
      packet.sources.push_back({source_ids[i], starts[i] - starts.front(), path_count, has_late,
                                has_late ? late : LateReverb{}});
    }
  });
}

}  // namespace earshot
