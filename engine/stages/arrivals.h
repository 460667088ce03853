#pragma once

#include "engine/physics/scattering.h"
#include "engine/stages/pair.h"

// A pair's response as it reaches the listener, through the air.
namespace earshot {

EARSHOT_HOST_DEVICE inline Bands DirectEnergy(const Sample& sample, const Medium& air) {
  if (!sample.has_line_of_sight) return Splat(0);
  return air.Passed(sample.straight_m) * Spreading(sample.straight_m);
}

// Writes `traced` as the air lets it arrive, and returns its total.
EARSHOT_HOST_DEVICE inline Bands ThroughAir(const Echogram& traced, float straight_m,
                                            const Medium& air, Echogram& heard) {
  const Bands straight = air.Passed(straight_m);
  Bands total = Splat(0);
  for (int bin = 0; bin < Echogram::kBins; ++bin) {
    heard.bins[bin] = traced.bins[bin] * straight * air.passed_in_detour[bin];
    total += heard.bins[bin];
  }
  return total;
}

// The detour at which reflections begin: where the first half percent of their energy is in.
EARSHOT_HOST_DEVICE inline float FirstDetour(const Echogram& echogram, const Bands& total) {
  float missing = 0.005f * MeanOf(total);
  for (int bin = 0; bin < Echogram::kBins; ++bin) {
    const float energy = MeanOf(echogram.bins[bin]);
    const float start_m = Echogram::StartOf(bin);
    if (energy > missing)
      return start_m + (Echogram::StartOf(bin + 1) - start_m) * missing / energy;
    missing -= energy;
  }
  return 0;
}

// `decay`, but `otherwise` in bands that are still going strong at the end of the echogram.
EARSHOT_HOST_DEVICE inline Bands UnlessEndless(const Echogram& heard, const Bands& total,
                                               const Bands& decay, float otherwise) {
  Bands last = Splat(0);
  for (int bin = Echogram::kBins - 4; bin < Echogram::kBins; ++bin) last += heard.bins[bin];
  return WhereLess(total * 0.004f, last, Splat(otherwise), decay);
}

// Paths that no ear could tell apart, such as an echo and its reflection in the ground, are one.
// The one with fewer bounces takes the other's energy.
EARSHOT_HOST_DEVICE inline void MergeCoincident(Sample& sample) {
  for (int i = 0; i < sample.exact_count; ++i) {
    for (int k = i + 1; k < sample.exact_count; ++k) {
      ExactPath& path = sample.exact[i];
      ExactPath& other = sample.exact[k];
      if (std::fabs(path.distance_m - other.distance_m) > 0.05f ||
          Dot(path.direction, other.direction) < 0.999f) {
        continue;
      }
      const Bands energy = path.energy + other.energy;
      path.energy = other.energy = Splat(0);
      (path.id < other.id ? path : other).energy = energy;
    }
  }
}

}  // namespace earshot
