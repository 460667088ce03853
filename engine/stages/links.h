#pragma once

#include <cstdint>

#include "engine/stages/patches.h"

// Links: chains traced once from each patch, which stand in for every later ray that leaves it.
// They hold geometry only, and say nothing of any source or listener.
namespace earshot {

// One straight piece of a chain, and the surface at its end.
struct alignas(8) Link {
  static constexpr std::uint32_t kNoPatch = 0x7ffffff;
  static constexpr float kStepsPerMetre = 32;

  std::uint32_t patch : 27;
  std::uint32_t part : 4;
  std::uint32_t is_last : 1;
  std::uint16_t material;
  std::uint16_t length_steps;
};

EARSHOT_HOST_DEVICE inline Link MakeLink(const ChainHit& hit, std::uint32_t patch) {
  return {patch & Link::kNoPatch, hit.part, hit.is_last, hit.material,
          static_cast<std::uint16_t>(Min(hit.length_m * Link::kStepsPerMetre + 0.5f, 65535.0f))};
}

// A chain's first link is kept with it, since most chains have no other.
struct alignas(16) CachedChain {
  Link first;
  std::uint32_t second_link;
  float luck;
};

// Where a patch's chains are. It has none until they are traced.
struct alignas(16) ChainRange {
  // With fewer to choose from, walkers would run round the same few loops.
  static constexpr std::uint32_t kFewest = 6;

  // One of the chains that start in that part of the patch, or near it.
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Choose(std::uint32_t part, Random& random) const {
    const std::uint32_t low = first_origins[part] * count / kOriginsPerPatch;
    const std::uint32_t high = first_origins[part + 1] * count / kOriginsPerPatch;
    const std::uint32_t width = Min<std::uint32_t>(Max(high - low, kFewest), count);
    return first + Min((Max(low + high, width) - width) / 2, count - width) + random.Below(width);
  }

  std::uint32_t first;
  std::uint16_t count;
  std::uint8_t first_origins[kPartsPerPatch + 1];
};

struct LinkGraph {
  const ChainRange* ranges;  // For each patch.
  const CachedChain* chains;
  const Link* links;
};

// Writes the chain whose hits are those from `first` to `end`. `links` has room for all but one.
EARSHOT_HOST_DEVICE inline CachedChain StoreChain(const ChainHit* hits,
                                                  const std::uint32_t* patches, std::uint32_t first,
                                                  std::uint32_t end, float luck, Link* links,
                                                  std::uint32_t second_link) {
  for (std::uint32_t i = first + 1; i < end; ++i) {
    links[second_link + (i - first - 1)] = MakeLink(hits[i], patches[i]);
  }
  return {MakeLink(hits[first], patches[first]), second_link, luck};
}

// Patches get their chains in bundles of this many.
inline constexpr std::uint32_t kChainsPerBundle = 4;

// Starts chains on patches by Lambert's law.
struct PatchRays {
  static constexpr bool kServesAnyMixture = true;

  EARSHOT_HOST_DEVICE ChainStart operator()(std::uint32_t item) const {
    const std::uint32_t patch = bundles[item / kChainsPerBundle];
    const ChainRange range = ranges[patch];
    const std::uint32_t ray = first_chain + item - range.first;
    Random random(map.seeds[patch]);
    const Origin origin = map.origins[patch * kOriginsPerPatch +
                                      (2 * ray + 1) * kOriginsPerPatch / (2 * range.count)];
    const float height = EvenlySpread(ray, kBronzeStep, random.Bits());
    const float turn = EvenlySpread(ray, kGoldenStep, random.Bits());
    return {origin.point, LambertDirection(Normalized(origin.normal.Unpack()), height, turn),
            EvenlySpread(ray, kSilverStep, random.Bits())};
  }

  PatchMap map;
  const ChainRange* ranges;
  const std::uint32_t* bundles;  // The patch of each.
  std::uint32_t first_chain;     // Of the first bundle.
};

// Allots chains, by area, to the patches that a ray has reached, near a listener, and that have
// none yet. One item for each patch.
struct AllotChainsStage {
  // Sound that is scattered twice beyond this distance is too faint to come back.
  static constexpr float kReachMetres = 300;

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    if (map.states[patch] != PatchState::kReached) return;
    const auto [hub, area_m2] = map.patches[patch];
    for (std::uint32_t i = 0; i < listener_count; ++i) {
      if (Length(listeners[i].position - hub) > kReachMetres) continue;
      const float cells = area_m2 / Square(map.finest_m);
      const auto bundles = static_cast<std::uint32_t>(
          std::ceil(chains_per_cell / kChainsPerBundle * (cells < 1 ? cells : std::sqrt(cells))));
      const std::uint32_t first = AtomicAdd(counters->requests, bundles);
      ChainRange range = {first_chain + first * kChainsPerBundle,
                          static_cast<std::uint16_t>(bundles * kChainsPerBundle),
                          {}};
      for (std::uint32_t k = 0; k < kOriginsPerPatch; ++k) {
        for (int part = map.origins[patch * kOriginsPerPatch + k].part; part < kPartsPerPatch;
             ++part)
          ++range.first_origins[part + 1];
      }
      ranges[patch] = range;
      map.states[patch] = PatchState::kTraced;
      return;
    }
  }

  PatchMap map;
  const Endpoint* listeners;
  std::uint32_t listener_count;
  float chains_per_cell;
  std::uint32_t first_chain;
  PatchCounters* counters;
  ChainRange* ranges;
};

// Notes the patch of each bundle from `first_chain` on. One item for each patch.
struct ListBundlesStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    const std::uint32_t first = ranges[patch].first;
    for (std::uint32_t chain = first; chain >= first_chain && chain < first + ranges[patch].count;
         chain += kChainsPerBundle) {
      bundles[(chain - first_chain) / kChainsPerBundle] = patch;
    }
  }

  const ChainRange* ranges;
  std::uint32_t first_chain;
  std::uint32_t* bundles;
};

// Adds newly traced chains to the graph. One item for each chain.
struct StoreLinksStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    chains[rays.first_chain + item] =
        StoreChain(hits, hit_patches, starts[item], starts[item + 1], rays(item).luck, links,
                   link_base + starts[item] - item);
  }

  PatchRays rays;
  const std::uint32_t* starts;
  const ChainHit* hits;
  const std::uint32_t* hit_patches;
  std::uint32_t link_base;
  CachedChain* chains;
  Link* links;
};

}  // namespace earshot
