#pragma once

#include <bit>
#include <cstdint>

#include "engine/stages/aim.h"
#include "engine/stages/passages.h"

namespace earshot {

// How a source's sound came to a deposit.
enum class Way : std::uint16_t { kByMirrors, kStraight, kStraightThroughWall };

// The radiance that a few of a source's rays add to a patch.
struct alignas(32) Deposit {
  PackedBands radiance;
  float mean;  // Over the bands.
  // Those of one of the rays, drawn by its radiance.
  float distance_m;
  std::uint16_t group;
  std::uint16_t rays;
  Way way;
};

// Where a source's deposits are.
struct DepositRange {
  std::uint32_t first;
  std::uint32_t end;
};

// One item for each source.
struct DepositStage {
  // One hit in this many chains also leaves a deposit behind its wall.
  static constexpr std::uint32_t kChainsPerPassage = 4;

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t source) const {
    const Endpoint& endpoint = traced.rays.endpoints[source];
    const std::uint32_t count = traced.rays.count;
    const std::uint32_t first = traced.FirstHit(source) + source * (count / kChainsPerPassage);
    Pile pile = {*this, Random(endpoint.seed + 1), first, first};
    for (std::uint32_t ray = 0; endpoint.is_needed && ray < count; ray += kChainsPerPassage) {
      Draw<Arrival> draw;
      for (std::uint32_t i = ray; i < ray + kChainsPerPassage; ++i) {
        ForEachArrival(source * count + i, [&](const Arrival& arrival, const Bands& scattered) {
          pile.Add(arrival.radiant * scattered, arrival.patch, arrival.distance_m,
                   arrival.is_first ? Way::kStraight : Way::kByMirrors, i);
          if (passages == nullptr) return;
          draw.Offer(arrival, MeanOf(arrival.radiant) * map.records[arrival.patch].passed,
                     pile.random);
        });
      }
      if (draw.empty()) continue;
      const Arrival& arrival = draw.chosen();
      const float passed = map.records[arrival.patch].passed;
      const Passage& passage = passages[arrival.patch].Choose(passed * pile.random.Uniform());
      pile.Add(arrival.radiant * Unpack(passage.passed) * (draw.Weight() * passed / passage.mean),
               passage.patch, arrival.distance_m + passage.depth_m,
               arrival.is_first ? Way::kStraightThroughWall : Way::kByMirrors,
               ray / kChainsPerPassage);
    }
    ranges[source] = {first, pile.end};
  }

  TracedRays traced;
  const Surface* surfaces;
  Haze haze;
  PatchMap map;
  const Passages* passages;  // Null if every wall is opaque.
  // With room for each hit, and for one in kChainsPerPassage chains.
  Deposit* deposits;
  std::uint32_t* patches;
  DepositRange* ranges;
  std::uint32_t* marks;  // Set to 1 for each patch that gets a deposit.

 private:
  struct Arrival {
    Bands radiant;  // The radiance of a square metre that sent it all on.
    float distance_m;
    std::uint32_t patch;
    bool is_first;
  };

  // One source's deposits so far.
  struct Pile {
    static constexpr std::uint32_t kRecent = 512;
    // More would wear away the packed radiance, and leave too few distances.
    static constexpr std::uint32_t kMaxRays = 16;

    // Rays that have come very different ways have other spectra, which must keep their own delays.
    EARSHOT_HOST_DEVICE static std::uint32_t KindOf(const Deposit& deposit) {
      return static_cast<std::uint32_t>(Echogram::BinOf(deposit.distance_m) / 8 * 4) +
             static_cast<std::uint32_t>(deposit.way);
    }

    EARSHOT_HOST_DEVICE void Add(const Bands& radiant, std::uint32_t patch, float distance_m,
                                 Way way, std::uint32_t ray) {
      const Patch& place = stage.map.patches[patch];
      const Bands radiance = radiant * (1 / place.area_m2);
      const Deposit more = {Pack(radiance),
                            MeanOf(radiance),
                            distance_m,
                            static_cast<std::uint16_t>(GroupOf(ray)),
                            1,
                            way};
      // Not by the patch's number, which depends on the threads' timing.
      const std::uint32_t kind = KindOf(more);
      const auto hash =
          std::bit_cast<std::uint32_t>(place.hub.x + 3 * place.hub.y + 7 * place.hub.z);
      std::uint32_t& last = recent[(hash + kind) * kGoldenStep / (0xffffffff / kRecent + 1)];
      Deposit& deposit = stage.deposits[first + last];
      if (first + last == end || stage.patches[first + last] != patch || KindOf(deposit) != kind ||
          deposit.rays == kMaxRays) {
        last = end - first;
        stage.patches[end] = patch;
        stage.deposits[end++] = more;
        AtomicStore(stage.marks[patch], 1u);
        return;
      }
      const float mean = deposit.mean + more.mean;
      const Deposit& drawn = random.Uniform() * mean < more.mean ? more : deposit;
      deposit = {Pack(Unpack(deposit.radiance) + radiance),    mean, drawn.distance_m, drawn.group,
                 static_cast<std::uint16_t>(deposit.rays + 1), way};
    }

    const DepositStage& stage;
    Random random;
    std::uint32_t first;
    std::uint32_t end;
    std::uint32_t recent[kRecent] = {};  // By a hash of the patch and the kind.
  };

  // Calls `use` with the Arrival of each hit of the chain that has a patch, and the share of it
  // that is scattered.
  template <typename Use>
  EARSHOT_HOST_DEVICE void ForEachArrival(std::uint32_t chain, const Use& use) const {
    const Endpoint& source = traced.rays.endpoints[chain / traced.rays.count];
    const Aim& aim = traced.rays.aims[chain];
    RayEnergy energy;
    // A source of power 4 pi gives 1 at 1 m, and a diffuse surface's radiance is its exitance / pi.
    energy.Attenuate(source.beam.Toward(aim.direction) * (aim.solid_angle / kPi));
    energy.StartChain(aim.luck);
    const std::uint32_t first = traced.starts[chain];
    Vec3 from = source.position;
    float distance_m = 0;
    for (std::uint32_t i = first; i < traced.starts[chain + 1]; ++i) {
      const ChainHit& hit = traced.hits[i];
      if (hit.material == kOpenAir) break;
      energy.Attenuate(haze.Passed(from, hit.point));
      from = hit.point;
      distance_m += hit.length_m;
      const Surface& surface = surfaces[hit.material];
      if (const std::uint32_t placed = traced.Placed(chain, i, map.finest_m); placed != kNone) {
        use(Arrival{energy.value(), distance_m, traced.patches[placed], i == first},
            i + 1 - first == kMaxChainHits ? surface.reflected : surface.Diffuse());
      }
      energy.Bounce(surface);
    }
  }
};

}  // namespace earshot
