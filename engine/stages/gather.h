#pragma once

#include <cstdint>

#include "engine/stages/deposit.h"
#include "engine/stages/field.h"

namespace earshot {

// Joins a listener's walks to a source's rays wherever they meet on a patch. This finds every path
// with a diffuse bounce in it, once, at the diffuse bounce nearest the source.
//
// The level is the field times the deposits, and so counts every visit. The echogram only has to
// give that level a shape, and takes about `budget` matches of a visit and a deposit at most.
struct GatherStage {
  // The members of a team share out the source's deposits.
  template <typename Worker>
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item, Worker worker) const {
    Sample& sample = pairs.samples[item];
    if (!sample.is_traced) return;
    const History& history = pairs.history(item);
    // BlendStage would otherwise wait for these.
    const Response& past = history.response;
    if (!sample.is_fresh) Prefetch(past.echogram.bins, past.echogram.bins + past.bin_count);
    if (sample.has_clusters) Prefetch(past.clusters, past.clusters + kClusters);

    const std::uint32_t listener = item / pairs.source_count;
    const auto [first, end] = ranges[pairs.SourceOf(item)];
    Join<Worker> join = {*this, fields.visited + std::size_t{listener} * fields.runs,
                         fields.sums + std::size_t{listener} * fields.runs,
                         sample.has_line_of_sight ? Way::kStraight : Way::kStraightThroughWall,
                         Collector<Worker>(sample)};
    // A still pair can afford more, for the updates until it rests.
    const bool is_still = !sample.is_fresh && history.still_updates > 0;
    const float per_deposit = static_cast<float>(is_still ? Max(budget, kStillBudget) : budget) /
                              static_cast<float>(end - first + 1);
    Random random = pairs.RandomFor(item, 1 + worker.index);
    for (std::uint32_t next = first + worker.index; next < end;) {
      Met<Worker> met;
      const std::uint32_t from = next;
      next = join.List(next, end, met);
      join.Count(met);
      if (!(met.worth > 1e-20f)) continue;
      const std::uint32_t looked_at = (next - from) / Worker::kTeam;
      const std::uint32_t draws =
          Min(static_cast<std::uint32_t>(per_deposit * static_cast<float>(looked_at)) + 1,
              met.matches + met.matches / 2);
      const std::uint32_t passes = (draws - 1) / Met<Worker>::kRoom + 1;
      for (std::uint32_t pass = 0; pass < passes; ++pass)
        join.Shape(met, draws / passes, passes, random);
    }
    join.collector.Finish();
  }

  PairBatch pairs;
  const DepositRange* ranges;
  const Deposit* deposits;
  const std::uint32_t* numbers;  // Of each deposit's patch.
  Fields fields;
  std::uint32_t budget;

 private:
  static constexpr std::uint32_t kStillBudget = 320;

  // Some deposits whose patches were visited.
  template <typename Worker>
  struct Met {
    static constexpr std::uint32_t kRoom = Worker::kTeam == 1 ? 256 : 32;

    std::uint32_t count;
    std::uint32_t matches;  // Of a visit and a deposit.
    float worth;
    std::uint32_t of[kRoom];
    // The root of what each gives the level: the strong ones settle the start of the echogram, and
    // the weak ones may hold its tail.
    float worths[kRoom];
  };

  // One pair's work. Each loop lists the work for the next, and fetches what that will read. None
  // then has a branch that is hard to predict, and the threads of a warp stay together.
  template <typename Worker>
  struct Join {
    // Returns the first deposit that it has not looked at.
    EARSHOT_HOST_DEVICE std::uint32_t List(std::uint32_t next, std::uint32_t end,
                                           Met<Worker>& met) const {
      const std::uint32_t* numbers = stage.numbers;
      std::uint32_t count = 0;
      while (next < end && count + 32 <= Met<Worker>::kRoom) {
        const std::uint32_t from = next;
        const std::uint32_t width = Min((end - next - 1) / Worker::kTeam + 1, 32u);
        std::uint32_t bits = 0;
        for (std::uint32_t bit = width; bit-- > 0;)
          bits = 2 * bits + visited[numbers[from + bit * Worker::kTeam]];
        for (next += width * Worker::kTeam; bits != 0; bits &= bits - 1) {
          const std::uint32_t i = met.of[count++] = from + LowestSetBit(bits) * Worker::kTeam;
          Prefetch(&stage.deposits[i]);
          Prefetch(&FieldAt(i));
        }
      }
      met.count = count;
      return next;
    }

    EARSHOT_HOST_DEVICE void Count(Met<Worker>& met) {
      Bands level = Splat(0), by_listener_ray = Splat(0), by_source_ray = Splat(0);
      std::uint32_t matches = 0;
      float worth = 0;
      for (std::uint32_t k = 0, count = met.count; k < count; ++k) {
        const Deposit& deposit = stage.deposits[met.of[k]];
        const PatchField& field = FieldAt(met.of[k]);
        level += Unpack(field.weights[deposit.way >= counted ? 1 : 0]) * Unpack(deposit.radiance);
        by_listener_ray += Unpack(field.groups) * deposit.mean;
        by_source_ray += InLane(deposit.group, field.mean * deposit.mean);
        worth += met.worths[k] = std::sqrt(field.mean * deposit.mean);
        matches += field.count;
      }
      met.matches = matches;
      met.worth = worth;
      collector.Count(level, by_listener_ray, by_source_ray);
    }

    // Draws `count` matches, as one of that many `passes`. A patch's visits are in order of time,
    // so taking them evenly spreads the draws over the echogram.
    EARSHOT_HOST_DEVICE void Shape(const Met<Worker>& met, std::uint32_t count,
                                   std::uint32_t passes, Random& random) {
      constexpr std::uint32_t kRoom = Met<Worker>::kRoom;
      const float per_worth = static_cast<float>(count) / met.worth;
      const Comb<kRoom> comb(met.worths, met.count, per_worth, random.Uniform(), count);
      const float draws_per_worth = per_worth * static_cast<float>(passes);
      const Deposit* deposits[kRoom];
      const Visit* visits[kRoom];
      float scales[kRoom];
      std::uint32_t luck = random.Bits();
      for (std::uint32_t k = 0; k < count; ++k, luck += kGoldenStep) {
        const std::uint32_t deposit = met.of[comb.drawn[k]];
        const PatchField& field = FieldAt(deposit);
        const auto index = static_cast<std::uint32_t>(std::uint64_t{luck} * field.count >> 32);
        deposits[k] = stage.deposits + deposit;
        visits[k] = stage.fields.log.visits + stage.fields.order[field.first + index];
        scales[k] = static_cast<float>(field.count) / (met.worths[comb.drawn[k]] * draws_per_worth);
        Prefetch(visits[k]);
      }
      typename Collector<Worker>::Place places[kRoom];
      for (std::uint32_t k = 0; k < count; ++k) {
        const Visit& visit = *visits[k];
        places[k] = collector.PlaceOf(visit.distance_m + deposits[k]->distance_m, visit.bearing);
        scales[k] *=
            static_cast<float>(1 - (visit.is_first & (deposits[k]->way >= counted ? 1 : 0)));
      }
      for (std::uint32_t k = 0; k < count; ++k) {
        const Visit& visit = *visits[k];
        collector.Shape(places[k], Unpack(visit.weight) * Unpack(deposits[k]->radiance) * scales[k],
                        visit.mean * deposits[k]->mean * scales[k], visit.bearing);
      }
    }

    [[nodiscard]] EARSHOT_HOST_DEVICE const PatchField& FieldAt(std::uint32_t deposit) const {
      return sums[stage.numbers[deposit]];
    }

    const GatherStage& stage;
    // The listener's.
    const std::uint16_t* visited;
    const PatchField* sums;
    // From this way on, a deposit's path by a first hit is SingleScatterStage's, or is the straight
    // one through the wall.
    Way counted;
    Collector<Worker> collector;
  };
};

}  // namespace earshot
