#pragma once

#include <cstdint>

#include "engine/stages/pair.h"

namespace earshot {

// Sets how much of each pair's sample goes into its history: a Kalman gain. A clean sample replaces
// the past, so a loud pair never lags; a noisy one is averaged, for longer the less the pair moves.
struct SteadyStage {
  static constexpr float kLeastClampedGain = 0.1f;

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    if (sample.is_idle) return;
    History& history = pairs.history(item);
    const float moved_squared =
        Square(pairs.listener(item).moved_m) + Square(pairs.source(item).moved_m);

    float energy = 0;
    for (const float group : sample.groups[0]) energy += group;
    float noise = 2;
    if (energy > 1e-15f) {
      float spread = 0;
      for (const auto& side : sample.groups) {
        for (const float group : side) spread += Square(group / energy - 1.0f / kGroups);
      }
      noise = Clamp(spread * kGroups / (kGroups - 1), 1e-3f, 2.0f);
    }

    float gain = 1;
    float tail_gain = 1;
    // A change matters to a pair if the listener hears it nearly as well as it hears the source.
    const bool restarts = sample.is_fresh ||
                          pairs.listener(item).stir > 0.002f * Max(energy, history.energy) ||
                          (moved_squared > 0 && HasChanged(history, energy, noise));
    if (restarts) {
      history.energy = history.tail_energy = energy;
      history.variance = history.noise = noise;
      history.tail_updates = 1;
    } else {
      // The gain uses earlier samples' noise, or it would favour the samples that came out low.
      const float variance = history.variance + drift_per_m2 * Drift(moved_squared);
      gain = Max(variance / (variance + history.noise), 1.0f / kMemoryUpdates);
      // One lucky ray may not more than double the level. A real rise comes again, or is clean.
      if (noise > 0.2f && energy > 2 * history.energy) {
        gain = Min(gain, Max(history.energy / (energy - history.energy), kLeastClampedGain));
      }
      gain = Max(gain, least_gain);
      history.variance = gain * history.noise;
      history.energy += gain * (energy - history.energy);
      // Rare strong paths make most samples look cleaner than they are, so noise counts by energy.
      history.noise +=
          Max(0.1f, 0.5f * gain * energy / Max(history.energy, 1e-20f)) * (noise - history.noise);
      // The late tail has been all round the level, and hardly depends on where the pair stands.
      history.tail_updates += 1;
      // It catches up when it has plainly fallen behind.
      const float lag = std::log(Max(history.energy, 1e-20f) / Max(history.tail_energy, 1e-20f));
      const float share = Square(lag) > 0.02f + 2 * history.variance ? 1 : tail_share;
      tail_gain = Max(Min(gain, Max(1 / history.tail_updates, share * gain)), least_gain);
      history.tail_energy += tail_gain * (energy - history.tail_energy);
    }
    history.still_updates =
        restarts || moved_squared > 0 || least_gain > 0.2f ? 0 : history.still_updates + 1;
    if (sample.is_fresh) history.tap_count = history.kept_count = 0;
    history.matches = sample.matches;
    sample.gain = gain;
    sample.tail_gain = tail_gain;
  }

  // Short steps in one direction add up, as the steps of a random walk would not.
  EARSHOT_HOST_DEVICE static float Drift(float moved_squared) {
    return Max(moved_squared, 0.5f * std::sqrt(moved_squared));
  }

  // True if the sample differs from the history by far more than noise could explain.
  EARSHOT_HOST_DEVICE static bool HasChanged(const History& history, float energy, float noise) {
    const float larger = Max(energy, history.energy);
    if (larger == 0) return false;
    const float ratio = Max(Min(energy, history.energy) / larger, 0.03f);
    const float variance =
        history.energy < 0.03f * energy ? 2 * noise : history.variance + history.noise;
    return -std::log(ratio) > 0.7f + 4 * std::sqrt(variance);
  }

  PairBatch pairs;
  // The variance of a pair's level, in nepers, that a step of 1 m brings.
  float drift_per_m2;
  float tail_share;  // The late tail's gain, as a share of the rest's.
  float least_gain;
};

// Blends each pair's sampled response into its history.
struct BlendStage {
  template <typename Worker>
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item, Worker worker) const {
    if (pairs.samples[item].is_idle) return;
    const Response& sample = pairs.samples[item].response;
    Response& past = pairs.history(item).response;
    const float gain = pairs.samples[item].gain;
    const float tail_gain = pairs.samples[item].tail_gain;
    const bool has_past = tail_gain < 1;  // Or else it may never have been written.
    for (std::uint32_t i = worker.index; i < Echogram::kBins; i += Worker::kTeam) {
      const float lateness = Clamp((static_cast<float>(i) - 6) / 10, 0.0f, 1.0f);
      const float share = gain + lateness * (tail_gain - gain);
      const Bands kept = has_past ? past.echogram.bins[i] * (1 - share) : Splat(0);
      past.echogram.bins[i] = kept + sample.echogram.bins[i] * share;
    }
    for (std::uint32_t i = worker.index; i <= kClusters; i += Worker::kTeam) {
      Cluster blend = {};
      if (has_past) blend.Add(past.clusters[i], 1 - gain);
      blend.Add(sample.clusters[i], gain);
      past.clusters[i] = blend;
    }
  }

  PairBatch pairs;
};

}  // namespace earshot
