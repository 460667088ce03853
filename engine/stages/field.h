#pragma once

#include <cstdint>

#include "engine/stages/deposit.h"
#include "engine/stages/visits.h"

// A listener's field: how much it hears of each lit patch, by all its visits together.
namespace earshot {

// Turns each deposit's patch into its number in LitPatches. One item for each source.
struct NumberDepositsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t source) const {
    for (std::uint32_t i = ranges[source].first; i < ranges[source].end; ++i)
      patches[i] = lit.NumberOf(patches[i]);
  }

  const DepositRange* ranges;
  LitPatches lit;
  std::uint32_t* patches;
};

struct alignas(64) PatchField {
  PackedBands weights[2];  // Of all the visits, and of all but the rays' first hits.
  PackedBands groups;      // The means, with a lane for each group of rays.
  float mean;
  // Where its visits are in Fields::order.
  std::uint32_t first;
  std::uint32_t count;
};

// A batch's visits, sorted by listener and patch.
struct Fields {
  // Each listener has a run for each lit patch, one for the unlit ones, and an end.
  static constexpr std::uint32_t kExtraRuns = 2;

  VisitLog log;
  const std::uint32_t* order;   // The slots.
  const std::uint32_t* starts;  // Of each run, in `order`.
  std::uint32_t runs;           // For each listener.
  std::uint16_t* visited;       // 1 for each run that is not empty.
  PatchField* sums;             // For each run that is not empty.
};

// One item for each kRunsPerItem runs of each listener in the batch.
struct FieldStage {
  static constexpr std::uint32_t kRunsPerItem = 32;

  EARSHOT_HOST_DEVICE static std::uint32_t ItemsFor(std::uint32_t runs) {
    return runs / kRunsPerItem + 1;
  }

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const std::uint32_t listener = item / ItemsFor(fields.runs);
    const std::uint32_t first = item % ItemsFor(fields.runs) * kRunsPerItem;
    const std::uint32_t base = listener * fields.runs;
    std::uint32_t visited = 0;
    for (std::uint32_t i = first; i < Min(first + kRunsPerItem, fields.runs - Fields::kExtraRuns);
         ++i) {
      const std::uint32_t is_visited =
          fields.starts[base + i + 1] != fields.starts[base + i] ? 1 : 0;
      visited |= is_visited << (i - first);
      fields.visited[base + i] = static_cast<std::uint16_t>(is_visited);
    }
    const std::uint32_t end = base + Min(first + kRunsPerItem, fields.runs - Fields::kExtraRuns);
    for (std::uint32_t i = fields.starts[Min(base + first, end)]; i < fields.starts[end]; ++i)
      Prefetch(&fields.log.visits[fields.order[i]]);
    for (; visited != 0; visited &= visited - 1) {
      const std::uint32_t run = base + first + LowestSetBit(visited);
      Bands all = Splat(0), later = Splat(0), groups = Splat(0);
      for (std::uint32_t i = fields.starts[run]; i < fields.starts[run + 1]; ++i) {
        const Visit& visit = fields.log.visits[fields.order[i]];
        const Bands weight = Unpack(visit.weight);
        all += weight;
        later += weight * static_cast<float>(1 - visit.is_first);
        groups += InLane(visit.bearing.group(), visit.mean);
      }
      fields.sums[run] = {{Pack(all), Pack(later)},
                          Pack(groups),
                          MeanOf(all),
                          fields.starts[run],
                          fields.starts[run + 1] - fields.starts[run]};
    }
  }

  Fields fields;
};

}  // namespace earshot
