#pragma once

#include <cstdint>
#include <utility>

#include "engine/stages/deposit.h"
#include "engine/stages/walk.h"

namespace earshot {

// Joins a listener's walks to a source's rays wherever they meet on a patch. This finds every path
// with a diffuse bounce in it, once, at the diffuse bounce nearest the source.
//
// A pair in one room has tens of thousands of such matches and needs few; a pair many rooms apart
// has few and needs them all. Each takes an evenly spaced `budget` of them at most.
struct GatherStage {
  struct Match {
    std::uint32_t deposit;
    std::uint32_t visit;
  };

  // The members of a team share out the source's deposits.
  template <typename Worker>
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item, Worker worker) const {
    Sample& sample = pairs.samples[item];
    if (sample.is_idle) return;
    const std::uint32_t* starts =
        visit_starts + std::size_t{item / pairs.source_count} * (patch_count + 1);
    const std::uint32_t first = sources.FirstHit(pairs.SourceOf(item)) + worker.index;
    // The deposits behind walls are counted on from the source's others.
    const std::uint32_t own_end = sources.FirstHit(pairs.SourceOf(item) + 1);
    const std::uint32_t end = own_end + behind_count;
    const std::uint32_t behind = first_behind + pairs.SourceOf(item) * behind_count;
    const auto deposit_at = [&](std::uint32_t i) {
      return i < own_end ? i : behind + (i - own_end);
    };
    const auto visits_of = [&](std::uint32_t deposit) {
      const std::uint32_t patch = Min(sources.patches[deposit_at(deposit)], patch_count);
      return std::pair(starts[patch], starts[Min(patch + 1, patch_count)] - starts[patch]);
    };

    std::uint32_t expected = sample.is_fresh ? 0 : pairs.history(item).matches;
    for (std::uint32_t i = first; sample.is_fresh && i < end; i += Worker::kTeam) {
      expected += visits_of(i).second * Worker::kTeam;
    }
    // The matches of all deposits count as one run, of which every stride-th is taken.
    const std::uint32_t stride = expected / budget + 1;
    std::uint32_t skip = pairs.RandomFor(item, 1 + worker.index).Below(stride);
    std::uint32_t matches = 0;
    // These paths are SingleScatterStage's, or are the straight one through the wall.
    const Way counted = sample.has_line_of_sight ? Way::kStraight : Way::kStraightThroughWall;
    Collector<Worker> collector(sample);

    for (std::uint32_t i = first; i < end;) {
      // Matches are listed first and added later. Neither loop then has a branch that is hard to
      // predict, and the threads of a warp stay together.
      constexpr int kListed = Worker::kTeam == 1 ? 128 : 32;
      Match list[kListed];
      int listed = 0;
      for (; i < end && listed < kListed; i += Worker::kTeam) {
        const auto [start, count] = visits_of(i);
        do {
          list[listed] = {deposit_at(i), start + skip};
          const std::uint32_t taken = skip < count ? 1 : 0;
          listed += static_cast<int>(taken);
          skip += taken * stride;
        } while (skip < count && listed < kListed);
        if (skip < count) break;
        skip -= count;
        matches += count;
      }
      for (int k = 0; k < listed; ++k) {
        list[k].visit = visit_order[list[k].visit];
        Prefetch(&visits[list[k].visit]);
      }
      for (int k = 0; k < listed; ++k) {
        const Deposit deposit = deposits[list[k].deposit];
        const Visit visit = visits[list[k].visit];
        if (visit.is_first && deposit.way >= counted) continue;
        const auto scale = static_cast<float>(stride);
        collector.Add(Unpack(visit.weight) * Unpack(deposit.radiance) * scale,
                      visit.mean * deposit.mean * scale, visit.distance_m + deposit.distance_m,
                      visit.bearing, deposit.group);
      }
    }
    collector.Finish(worker);
    worker.Total(sample.matches, matches);
  }

  PairBatch pairs;
  TracedRays sources;
  const Deposit* deposits;
  std::uint32_t first_behind;
  std::uint32_t behind_count;  // For each source.
  const Visit* visits;
  // The slots of each listener's visits, by patch, and where each patch's run starts.
  const std::uint32_t* visit_order;
  const std::uint32_t* visit_starts;
  std::uint32_t patch_count;
  std::uint32_t budget;
};

// Paths of one diffuse bounce between a pair that see each other. These are strongest close to
// either end, where a patch would blur them, so they get shadow rays of their own.
//
// The first hits of both ends are the candidates, weighted against each other by the balance
// heuristic (Veach and Guibas, 1995); a few, drawn by their weight, are tested.
template <typename Tracer>
struct SingleScatterStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    if (sample.is_idle || !sample.has_line_of_sight) return;
    const Vec3 listener = pairs.listener(item).position;
    const Endpoint& emitter = pairs.source(item);
    const Vec3 source = emitter.position;

    const auto candidate = [&](std::uint32_t i) -> const ChainHit& {
      return i < candidates ? listeners.hits[listeners.FirstHit(pairs.ListenerOf(item), i)]
                            : sources.hits[sources.FirstHit(pairs.SourceOf(item), i - candidates)];
    };
    const auto weight_of = [&](const ChainHit& hit) {
      const float from_listener = Irradiance(listener - hit.point, hit.normal);
      const float from_source = Irradiance(source - hit.point, hit.normal);
      return Min(from_listener * from_source / Max(from_listener + from_source, 1e-20f),
                 Spreading(0) / 8);
    };
    float total = 0;
    for (std::uint32_t i = 0; i < 2 * candidates; ++i) total += weight_of(candidate(i));
    if (total == 0) return;

    const float step = total / static_cast<float>(tests);
    float ahead = step * pairs.RandomFor(item, 0).Uniform();
    Collector collector(sample);
    for (std::uint32_t i = 0; i < 2 * candidates; ++i) {
      const ChainHit& hit = candidate(i);
      ahead -= weight_of(hit);
      if (ahead >= 0) continue;
      const float draws = std::floor(1 - ahead / step);
      ahead += draws * step;
      if (hit.material == kOpenAir ||
          !(i < candidates ? Sees(tracer.Ignoring(emitter.owner), hit.point, source)
                           : Sees(tracer, hit.point, listener))) {
        continue;
      }
      const Bands energy =
          surfaces[hit.material].Diffuse() * emitter.beam.Toward(Normalized(hit.point - source)) *
          pairs.haze.Passed(listener, hit.point) * pairs.haze.Passed(hit.point, source) *
          (4 * draws * step / static_cast<float>(candidates));
      collector.Add(energy, MeanOf(energy),
                    Length(hit.point - listener) + Length(hit.point - source),
                    Bearing(Normalized(hit.point - listener), i), GroupOf(i));
    }
    collector.Finish();
  }

  Tracer tracer;
  PairBatch pairs;
  TracedRays listeners;
  TracedRays sources;
  const Surface* surfaces;
  std::uint32_t candidates;  // From each end.
  std::uint32_t tests;
};

}  // namespace earshot
