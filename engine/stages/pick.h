#pragma once

#include <cstdint>

#include "engine/stages/pair.h"

// Chooses which reflections a pair sends as taps.
namespace earshot {

// What each unit of a cluster's energy is in each band, for each of the delays.
struct ClusterSpectra {
  EARSHOT_HOST_DEVICE ClusterSpectra(const Cluster* clusters, const Echogram& heard,
                                     const EarlyWindow& window) {
    Bands before = Splat(0);
    for (int delay = 0; delay < kDelaysPerSector; ++delay) {
      Cluster sum = {};
      for (int i = delay; i < kClusters; i += kDelaysPerSector) sum.Add(clusters[i], 1);
      const Bands until = heard.Before(window.At(static_cast<float>(delay + 1)));
      per_unit[delay] = (until - before) * (1 / Max(sum.energy, 1e-20f));
      means[delay] = MeanOf(per_unit[delay]);
      before = until;
      all.Add(sum, 1);
    }
  }

  Bands per_unit[kDelaysPerSector];
  float means[kDelaysPerSector];
  Cluster all = {};
};

// The best candidates so far, best first. An index under kMaxExactPaths is an exact path's.
struct Shortlist {
  EARSHOT_HOST_DEVICE void Offer(int candidate, float score) {
    if (count == room && (room == 0 || score <= scores[room - 1])) return;
    int place = count < room ? count++ : room - 1;
    for (; place > 0 && scores[place - 1] < score; --place) {
      scores[place] = scores[place - 1];
      candidates[place] = candidates[place - 1];
    }
    scores[place] = score;
    candidates[place] = static_cast<std::uint8_t>(candidate);
  }

  int room;
  int count = 0;
  float scores[kMaxTaps];
  std::uint8_t candidates[kMaxTaps];
};

// `reflected` is the pair's whole reflected energy, as a mean over the bands.
EARSHOT_HOST_DEVICE inline void PickTaps(const Sample& sample, const History& history,
                                         const Echogram& heard, const ClusterSpectra& spectra,
                                         float reflected, Shortlist& list) {
  // A tap keeps its place against a stronger rival, so that noise does not swap them.
  const float tenure = history.still_updates > 0 ? 16.0f : 1.5f;
  const auto is_kept = [&](std::uint32_t id) {
    bool found = false;
    for (int i = 0; i < history.tap_count; ++i) found |= history.taps[i].id == id;
    return found;
  };

  // An exact path is worth more than a cluster as strong, and a first reflection places a wall.
  // One that comes after the early window and stands above the reverb is heard as an echo.
  for (int i = 0; i < sample.exact_count; ++i) {
    const ExactPath& path = sample.exact[i];
    const float detour_m = path.distance_m - sample.straight_m;
    const float energy = MeanOf(path.energy);
    const bool is_echo = detour_m > sample.window.At(kDelaysPerSector) &&
                         energy > MeanOf(heard.bins[Echogram::BinOf(detour_m)]);
    const float worth = is_echo ? Max(16 * energy, 0.5f * reflected)
                                : energy * (BouncesOf(path.id) == 1 ? 16.0f : 2.0f);
    list.Offer(i, is_kept(path.id) ? worth * tenure : worth);
  }

  // A cluster with under a hundredth of the energy is not heard apart from the reverb.
  const float threshold = 0.01f * reflected;
  const auto energy_of = [&](int i) {
    return history.response.clusters[i].energy * spectra.means[i % kDelaysPerSector];
  };
  for (int i = 0; i < history.tap_count; ++i) {
    if (BouncesOf(history.taps[i].id) > 0) continue;
    const int index = static_cast<int>(history.taps[i].id) - 1;
    const float worth = energy_of(index) * tenure;
    if (worth > threshold) list.Offer(kMaxExactPaths + index, worth);
  }
  // A still pair takes no new clusters, once it has had time to find where its window starts.
  if (history.still_updates > (sample.has_line_of_sight ? 0 : 3)) return;
  for (int i = 0; i < kClusters; ++i) {
    if (energy_of(i) > threshold && !is_kept(i + 1)) list.Offer(kMaxExactPaths + i, energy_of(i));
  }
}

}  // namespace earshot
