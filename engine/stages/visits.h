#pragma once

#include <cstdint>

#include "engine/stages/pair.h"

// What walks leave behind.
namespace earshot {

// A walker's arrival at a patch: how much of the patch's radiance the listener hears by that path.
struct alignas(32) Visit {
  PackedBands weight;
  float mean;  // Over the bands.
  float distance_m;
  Bearing bearing;
  std::uint32_t patch : 31;
  std::uint32_t is_first : 1;  // The ray came straight from the listener.
};

// Numbers the patches that hold a deposit, from 0. Only their visits are worth sorting.
struct LitPatches {
  // All the others count as one more.
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t NumberOf(std::uint32_t patch) const {
    patch = Min(patch, patch_count);
    return count + (before[patch + 1] - before[patch]) * (before[patch] - count);
  }

  const std::uint32_t* before;  // For each patch, and two more.
  std::uint32_t patch_count;
  std::uint32_t count;
};

// What a flock did.
struct FlockReport {
  Cluster escaped;
  // Where its visits end: those of the rays' first hits, those that crossed no wall, and all.
  std::uint32_t first_end;
  std::uint32_t own_end;
  std::uint32_t end;
};

// The visits of a batch of listeners. Each flock fills its slots from the first.
struct VisitLog {
  Visit* visits;
  std::uint32_t* keys;  // For each slot, its patch's number in LitPatches; kNone beforehand.
  FlockReport* reports;
  std::uint32_t flocks;  // For each listener.
  std::uint32_t slots;   // For each flock.
};

}  // namespace earshot
