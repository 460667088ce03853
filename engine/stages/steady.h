#pragma once

#include <cstdint>

#include "engine/stages/pace.h"

namespace earshot {

// Sets how much of each pair's sample goes into its history: a Kalman gain. A clean sample replaces
// the past, so a loud pair never lags; a noisy one is averaged, for longer the less the pair moves.
struct SteadyStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    if (sample.is_idle) return;
    History& history = pairs.history(item);
    const Endpoint &listener = pairs.listener(item), &source = pairs.source(item);
    const float moved_squared = Square(listener.moved_m) + Square(source.moved_m);
    if (sample.is_fresh) {
      history.tap_count = history.kept_count = 0;
      history.level = Splat(0);
      history.stagger = pairs.RandomFor(item, kWarp + 2).Bits();
    } else {
      history.variance += drift_per_m2 * Drift(moved_squared);
    }
    sample.change = Splat(1);
    if (moved_squared > 0) history.still_updates = 0;
    if (sample.is_traced) Take(listener, moved_squared > 0, sample, history);

    // What was sent cannot be scaled to a level that is far off, or that was not sent at all.
    const float energy = MeanOf(history.level);
    const auto loudest = [&] {
      return sample.is_dozing ? history.heard : Loudest(pairs, item, *air);
    };
    sample.is_due = sample.is_due || energy > 3 * history.due_energy ||
                    3 * energy < history.due_energy ||
                    (!history.is_audible && loudest() * source.loudness >= listener.loudness);
  }

  EARSHOT_HOST_DEVICE void Take(const Endpoint& listener, bool has_moved, Sample& sample,
                                History& history) const {
    const float energy = MeanOf(sample.level), past = MeanOf(history.level);
    const float noise = NoiseOf(sample);
    float gain = 1;
    const bool restarts = sample.is_fresh || IsStirred(listener, Max(energy, past)) ||
                          (has_moved && HasChanged(history, past, energy, noise));
    if (restarts) {
      history.tail_energy = energy;
      history.variance = history.noise = noise;
      history.tail_updates = history.cluster_gain = sample.gain = sample.tail_gain = 1;
      sample.is_due = true;
    } else {
      // The gain uses earlier samples' noise, or it would favour the samples that came out low.
      gain = Max(history.variance / (history.variance + history.noise), 1.0f / kMemoryUpdates);
      // One lucky ray may not even double the level. A real rise comes again, or is clean.
      if (noise > 0.2f && energy > 2 * past)
        gain = Min(gain, Max(0.75f * past / (energy - past), 0.1f));
      gain = Max(gain, least_gain);
      history.variance = gain * history.noise;
      const float blend = Max(past + gain * (energy - past), 1e-20f);
      // Rare strong paths make most samples look cleaner than they are, so noise counts by energy.
      history.noise += Max(0.07f, 0.25f * gain * energy / blend) * (noise - history.noise);

      // The late tail has been all round the level, and hardly depends on where the pair stands.
      history.tail_updates += 1;
      const float least = Max(Min(gain, 1 / history.tail_updates), least_gain);
      sample.gain = Max(Min(gain, shape_gain), least);
      // It catches up when it has plainly fallen behind.
      const float lag = std::log(blend / Max(history.tail_energy, 1e-20f));
      const float share = Square(lag) > 0.3f + 2 * history.variance ? 1 : tail_share;
      sample.tail_gain = Max(share * sample.gain, least);
      history.tail_energy += sample.tail_gain * (energy - history.tail_energy);
      history.cluster_gain += (1 - history.cluster_gain) * sample.gain;
    }
    const Bands level = history.level + (sample.level - history.level) * gain;
    sample.change =
        WhereLess(Splat(1e-30f), history.level, level / AtLeast(history.level, 1e-30f), Splat(1));
    history.level = restarts ? sample.level : level;
    history.still_updates =
        restarts || has_moved || least_gain > 0.2f ? 0 : history.still_updates + 1;
    // Most averages have missed some rare strong path, and so are low. This centres them in
    // decibels.
    history.skew = 1 + 0.8f * Min(history.variance, 0.5f);

    sample.cluster_gain = history.cluster_gain;
    if (sample.has_clusters) history.cluster_gain = 0;
    sample.old_bin_count = sample.tail_gain < 1 ? history.response.bin_count : 0;
    history.response.bin_count = Max(sample.old_bin_count, sample.response.bin_count);
  }

  // The variance of a sample's level, relative to its square.
  EARSHOT_HOST_DEVICE static float NoiseOf(const Sample& sample) {
    float spread = 0;
    for (const Bands& groups : sample.groups) {
      if (!(MeanOf(groups) > 1e-16f)) return 2;
      const Bands off = groups * (1 / MeanOf(groups)) - Splat(1);
      spread += MeanOf(off * off);
    }
    return Clamp(spread / (kGroups - 1), 1e-3f, 2.0f);
  }

  // Short steps in one direction add up, as the steps of a random walk would not.
  EARSHOT_HOST_DEVICE static float Drift(float moved_squared) {
    return Max(moved_squared, 0.5f * std::sqrt(moved_squared));
  }

  // True if the sample differs from the history by far more than noise could explain.
  EARSHOT_HOST_DEVICE static bool HasChanged(const History& history, float past, float energy,
                                             float noise) {
    const float larger = Max(energy, past);
    if (larger == 0) return false;
    const float ratio = Max(Min(energy, past) / larger, 0.03f);
    const float variance = past < 0.03f * energy ? 2 * noise : history.variance + history.noise;
    return -std::log(ratio) > 1.7f + 4 * std::sqrt(variance);
  }

  PairBatch pairs;
  const Medium* air;
  // The variance of a pair's level, in nepers, that a step of 1 m brings.
  float drift_per_m2;
  float shape_gain;  // At most: the shape is noisier than the level.
  float tail_share;  // The late tail's gain, as a share of the rest's.
  float least_gain;
};

// Moves the shape of each pair's sample into its history, and leaves the sample's empty.
struct BlendStage {
  template <typename Worker>
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item, Worker worker) const {
    Sample& sample = pairs.samples[item];
    if (!sample.is_traced) return;
    Response& past = pairs.history(item).response;
    const float gain = sample.gain, tail_gain = sample.tail_gain;
    const int count = past.bin_count, old_count = sample.old_bin_count;
    for (auto i = static_cast<int>(worker.index); i < count; i += Worker::kTeam) {
      const float lateness = Clamp((static_cast<float>(i) - 6) / 10, 0.0f, 1.0f);
      const float share = gain + lateness * (tail_gain - gain);
      const Bands kept = i < old_count ? past.echogram.bins[i] * (1 - share) : Splat(0);
      past.echogram.bins[i] = kept + sample.response.echogram.bins[i] * share;
      sample.response.echogram.bins[i] = Splat(0);
    }
    if (!sample.has_clusters) return;
    const float share = sample.cluster_gain;
    for (std::uint32_t i = worker.index; i <= kClusters; i += Worker::kTeam) {
      Cluster blend = {};
      if (share < 1) blend.Add(past.clusters[i], 1 - share);  // Or it may never have been written.
      blend.Add(sample.response.clusters[i], share);
      past.clusters[i] = blend;
      sample.response.clusters[i] = {};
    }
  }

  PairBatch pairs;
};

}  // namespace earshot
