#pragma once

#include <cstdint>

#include "engine/stages/links.h"

// Copies a cache without its dead patches and the chains and links that nothing uses.
namespace earshot {

// For each patch: how many of each it has, and after a scan, where its own go.
struct Allotments {
  std::uint32_t* patches;
  std::uint32_t* chains;
  std::uint32_t* links;
};

// One item for each patch.
struct CountLiveStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    const ChainRange range = graph.ranges[patch];
    std::uint32_t links = 0;
    for (std::uint32_t ray = 0; ray < range.count; ++ray) {
      if (graph.chains[range.first + ray].IsStale()) continue;
      graph.ForEachLink(map, patch, ray, [&](const Link& link, Vec3 /*from*/, Vec3 /*to*/) {
        links += link.is_last ? 0 : 1;
      });
    }
    counts.patches[patch] = map.records[patch].state == PatchState::kDead ? 0 : 1;
    counts.chains[patch] = range.count;
    counts.links[patch] = links;
  }

  PatchMap map;
  LinkGraph graph;
  Allotments counts;
};

// One item for each old patch.
struct CopyLiveStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t old) const {
    if (old_map.records[old].state == PatchState::kDead) return;
    const std::uint32_t patch = places.patches[old];
    map.patches[patch] = old_map.patches[old];
    map.records[patch] = old_map.records[old];
    map.chores[patch] = old_map.chores[old];
    map.extents[patch] = old_map.extents[old];
    for (std::uint32_t i = 0; i < kOriginsPerPatch; ++i) {
      map.origins[patch * kOriginsPerPatch + i] = old_map.origins[old * kOriginsPerPatch + i];
    }
    if (map.records[patch].passed > 0) {
      graph.passages[patch] = old_graph.passages[old];
      for (Passage& passage : graph.passages[patch].of)
        passage.patch = places.patches[passage.patch];
    }

    const ChainRange range = old_graph.ranges[old];
    graph.ranges[patch] = range;
    graph.ranges[patch].first = places.chains[old];
    std::uint32_t next_link = places.links[old];
    for (std::uint32_t ray = 0; ray < range.count; ++ray) {
      const std::uint32_t index = places.chains[old] + ray;
      CachedChain& chain = graph.chains[index] = old_graph.chains[range.first + ray];
      if (chain.IsStale()) continue;
      chain.second_link = next_link;
      bool is_first = true;
      old_graph.ForEachLink(old_map, old, ray, [&](Link link, Vec3 /*from*/, Vec3 to) {
        if (link.patch != Link::kNoPatch) link.patch = places.patches[link.patch] & Link::kNoPatch;
        (is_first ? graph.chain_ends[index] : graph.link_ends[next_link]) = to;
        (is_first ? chain.first : graph.links[next_link++]) = link;
        is_first = false;
      });
    }
  }

  PatchMap old_map;
  LinkGraph old_graph;
  Allotments places;
  PatchMap map;
  LinkGraph graph;
};

// One item for each slot.
struct RenumberCellsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    if (cells[item].patch_count > 0) cells[item].first_patch = places[cells[item].first_patch];
  }

  Cell* cells;
  const std::uint32_t* places;
};

}  // namespace earshot
