#pragma once

#include <cstdint>

#include "engine/stages/patches.h"

// Links: chains traced once from each patch, which stand in for every later ray that leaves it.
// They hold geometry only, and say nothing of any source or listener.
namespace earshot {

// One straight piece of a chain, and the surface at its end.
struct alignas(8) Link {
  static constexpr std::uint32_t kNoPatch = 0x7fffffff;
  static constexpr float kStepsPerMetre = 32;

  std::uint32_t patch : 31;
  std::uint32_t is_last : 1;
  std::uint16_t material;
  std::uint16_t length_steps;
};

EARSHOT_HOST_DEVICE inline Link MakeLink(const ChainHit& hit, std::uint32_t patch) {
  return {patch & Link::kNoPatch, hit.is_last, hit.material,
          static_cast<std::uint16_t>(Min(hit.length_m * Link::kStepsPerMetre + 0.5f, 65535.0f))};
}

struct alignas(8) CachedChain {
  std::uint32_t first_link;
  float luck;
};

struct LinkGraph {
  // For each patch, where its `chains_per_patch` chains are in `chains`; kNone if not traced.
  const std::uint32_t* first_chains;
  std::uint32_t chains_per_patch;
  const CachedChain* chains;
  const Link* links;
};

// Starts `count` chains on each of the listed patches, by Lambert's law.
struct PatchRays {
  static constexpr bool kServesAnyMixture = true;

  EARSHOT_HOST_DEVICE ChainStart operator()(std::uint32_t chain) const {
    const std::uint32_t patch = patches[chain / count];
    const std::uint32_t ray = chain % count;
    Random random(map.seeds[patch]);
    const auto [point, normal] =
        map.origins[patch * kOriginsPerPatch + (7 * ray) % kOriginsPerPatch];
    const float height = (static_cast<float>(ray) + random.Uniform()) / static_cast<float>(count);
    const float turn = EvenlySpread(ray, kGoldenStep, random.Bits());
    return {point, LambertDirection(normal, height, turn),
            EvenlySpread(ray, kSilverStep, random.Bits())};
  }

  PatchMap map;
  const std::uint32_t* patches;
  std::uint32_t count;
};

// Lists the patches that a ray has reached, near a listener, and that have no chains yet. One item
// for each patch.
struct FindFrontierStage {
  // Sound that is scattered twice beyond this distance is too faint to come back.
  static constexpr float kReachMetres = 300;

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    if (map.states[patch] != PatchState::kReached) return;
    for (std::uint32_t i = 0; i < listener_count; ++i) {
      if (Length(listeners[i].position - map.patches[patch].hub) > kReachMetres) continue;
      map.states[patch] = PatchState::kTraced;
      frontier[AtomicAdd(counters->requests, 1)] = patch;
      return;
    }
  }

  PatchMap map;
  const Endpoint* listeners;
  std::uint32_t listener_count;
  PatchCounters* counters;
  std::uint32_t* frontier;
};

// Adds newly traced chains to the graph. One item for each chain.
struct StoreLinksStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    if (item % rays.count == 0) first_chains[rays.patches[item / rays.count]] = chain_base + item;
    chains[chain_base + item] = {link_base + starts[item], rays(item).luck};
    for (std::uint32_t i = starts[item]; i < starts[item + 1]; ++i) {
      links[link_base + i] = MakeLink(hits[i], hit_patches[i]);
    }
  }

  PatchRays rays;
  const std::uint32_t* starts;
  const ChainHit* hits;
  const std::uint32_t* hit_patches;
  std::uint32_t chain_base;
  std::uint32_t link_base;
  std::uint32_t* first_chains;
  CachedChain* chains;
  Link* links;
};

}  // namespace earshot
