#pragma once

#include <cstdint>

#include "engine/stages/pair.h"

// Chooses which reflections a pair sends as taps.
namespace earshot {

// How a pair's early energy is shared between its clusters.
struct ClusterShares {
  // Whether a cluster is over within 20 ms of the first arrival.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsPrompt(int cluster) const {
    return cluster % kDelaysPerSector < prompt_delays;
  }

  EARSHOT_HOST_DEVICE ClusterShares(const Cluster* clusters, const Echogram& heard,
                                    const EarlyWindow& window) {
    while (prompt_delays < kDelaysPerSector &&
           window.At(static_cast<float>(prompt_delays + 1)) < window.start_m + 7.1f)
      ++prompt_delays;
    for (int i = 0; i < kClusters; ++i) {
      all += clusters[i];
      if (!IsPrompt(i)) continue;
      prompt += clusters[i].energy;
      if (clusters[i].energy > clusters[strongest_prompt].energy) strongest_prompt = i;
    }
    per_unit = heard.Before(window.At(kDelaysPerSector)) * (1 / Max(all.energy, 1e-20f));
    all += clusters[kClusters];
    burst = Clamp(5 * (prompt / Max(all.energy, 1e-20f) - 0.4f), 0.0f, 1.0f);
  }

  Bands per_unit;  // What each unit of a cluster's energy is in each band.
  Cluster all = {};
  int prompt_delays = 0;
  float prompt = 0;
  int strongest_prompt = 0;
  // 1 where the prompt energy outweighs the rest, as for a pair beside a wall. It is then no part
  // of the reverb, and the prompt taps must carry it all.
  float burst;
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
                                         const Echogram& heard, const ClusterShares& shares,
                                         float reflected, Shortlist& list) {
  // A tap keeps its place against a stronger rival, so that noise does not swap them.
  const float tenure = history.still_updates > 0 ? 16.0f : 1.5f;
  const auto is_kept = [&](std::uint32_t id) {
    bool found = false;
    for (int i = 0; i < history.tap_count; ++i) found |= history.kept_ids[i] == id;
    return found;
  };

  // An exact path is worth more than a cluster as strong, and a first reflection places a wall.
  // One that comes after the early window and stands above the reverb is heard as an echo.
  for (int i = 0; i < sample.exact_count; ++i) {
    const ExactPath& path = sample.exact[i];
    const float detour_m = path.distance_m - sample.straight_m;
    const float energy = MeanOf(path.energy);
    if (energy == 0) continue;
    const bool is_echo = detour_m > sample.window.At(kDelaysPerSector) &&
                         energy > MeanOf(heard.bins[Echogram::BinOf(detour_m)]);
    const float worth = is_echo ? Max(16 * energy, 0.5f * reflected)
                                : energy * (BouncesOf(path.id) == 1 ? 16.0f : 2.0f);
    list.Offer(i, is_kept(path.id) ? worth * tenure : worth);
  }

  // A cluster with under a hundredth of the energy is not heard apart from the reverb.
  const float threshold = 0.01f * reflected;
  const float per_unit = MeanOf(shares.per_unit);
  const auto energy_of = [&](int i) {
    const float spokesman = i == shares.strongest_prompt ? 16 * shares.burst * shares.prompt : 0;
    return (history.response.clusters[i].energy + spokesman) * per_unit;
  };
  for (int i = 0; i < history.tap_count; ++i) {
    if (BouncesOf(history.kept_ids[i]) > 0) continue;
    const int index = static_cast<int>(history.kept_ids[i]) - 1;
    const float worth = energy_of(index) * tenure;
    if (worth > (history.still_updates > 0 ? 0 : threshold))
      list.Offer(kMaxExactPaths + index, worth);
  }
  // A still pair takes no new clusters, once it has had time to find where its window starts.
  if (history.still_updates > (sample.has_line_of_sight ? 0 : 3)) return;
  for (int i = 0; i < kClusters; ++i) {
    if (energy_of(i) > threshold && !is_kept(i + 1)) list.Offer(kMaxExactPaths + i, energy_of(i));
  }
}

}  // namespace earshot
