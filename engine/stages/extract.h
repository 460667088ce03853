#pragma once

#include <cstdint>

#include "engine/physics/scattering.h"
#include "engine/stages/pair.h"
#include "packet/packet.h"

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

struct PairResult {
  bool has_late;
  LateReverb late;
};

// Turns a pair's response into the parameters of a packet: divide, cluster, pick and conserve.
struct ExtractStage {
  // A diffuse cluster with less of the reflected energy is not heard apart from the reverb.
  static constexpr float kMinClusterShare = 0.01f;
  // After standing still for this many updates, a pair takes no new diffuse taps.
  static constexpr std::uint32_t kSettlingUpdates = 4;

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

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    History& history = pairs.history(item);
    const Endpoint& listener = pairs.listener(item);
    const Endpoint& source = pairs.source(item);

    Echogram heard;
    const Bands sampled = ThroughAir(history.response.echogram, sample.straight_m, *air, heard);
    const Bands direct = DirectEnergy(sample, *air);
    Bands reflected = sampled;
    float first_detour_m = MaxOf(sampled) > 0 ? FirstDetour(heard, sampled) : kMaxPathMetres;
    MergeCoincident(sample);
    for (int i = 0; i < sample.exact_count; ++i) {
      ExactPath& path = sample.exact[i];
      path.energy = path.energy * air->Passed(path.distance_m);
      reflected += path.energy;
      first_detour_m = Min(first_detour_m, path.distance_m - sample.straight_m);
    }
    history.first_detour_m = MaxOf(reflected) > 0 ? first_detour_m : 0;
    path_counts[item] = 0;
    results[item].has_late = false;
    if (MaxOf(direct + reflected) * source.loudness < listener.loudness) {
      history.tap_count = 0;
      return;
    }

    Path* out = paths + item * static_cast<std::size_t>(max_taps + 1);
    int count = 0;
    const auto emit = [&](std::uint32_t id, float distance_m, Vec3 direction, const Bands& energy) {
      const Path path = {id,
                         id == 0 ? PathKind::kDirect : PathKind::kReflected,
                         distance_m / air->speed_m_per_s,
                         {direction.x, direction.y, direction.z},
                         ToValues(energy)};
      int place = count++;
      for (; place > 0 && out[place - 1].delay_s > path.delay_s; --place)
        out[place] = out[place - 1];
      out[place] = path;
    };
    if (sample.has_line_of_sight) {
      emit(0, sample.straight_m, Normalized(source.position - listener.position), direct);
    }

    // What each delay's clusters have to share between them, and what is left for the reverb.
    const Cluster* clusters = history.response.clusters;
    const float delay_m = sample.window.length_m / kDelaysPerSector;
    Bands per_unit[kDelaysPerSector];
    Cluster rest = clusters[kClusters];
    Bands before = Splat(0);
    for (int delay = 0; delay < kDelaysPerSector; ++delay) {
      Cluster all = {};
      for (int i = delay; i < kClusters; i += kDelaysPerSector) all.Add(clusters[i], 1);
      rest.Add(all, 1);
      const Bands until =
          heard.Before(sample.window.start_m + static_cast<float>(delay + 1) * delay_m);
      per_unit[delay] = (until - before) * (1 / Max(all.energy, 1e-20f));
      before = until;
    }

    const Shortlist picked = Pick(sample, history, per_unit, MeanOf(reflected));
    Bands late = sampled;
    std::uint64_t exact_taps = 0;
    history.tap_count = picked.count;
    for (int i = 0; i < picked.count; ++i) {
      const int candidate = picked.candidates[i];
      if (candidate < kMaxExactPaths) {
        const ExactPath& path = sample.exact[candidate];
        emit(path.id, path.distance_m, path.direction, path.energy);
        history.taps[i] = {listener.position + path.direction * path.first_leg_m, path.id};
        exact_taps |= std::uint64_t{1} << candidate;
        continue;
      }
      // Sectors are staggered within a delay's span, so that their taps do not arrive as one.
      const int index = candidate - kMaxExactPaths;
      const int delay = index % kDelaysPerSector;
      const float place =
          static_cast<float>(delay) + 0.15f + 0.8f * EvenlySpread(index, kGoldenStep, 0);
      const Bands energy = per_unit[delay] * clusters[index].energy;
      emit(index + 1, sample.straight_m + sample.window.start_m + place * delay_m,
           Normalized(clusters[index].toward), energy);
      history.taps[i] = {{}, static_cast<std::uint32_t>(index + 1)};
      late = late - energy;
      rest.Add(clusters[index], -1);
    }
    path_counts[item] = count;

    late = AtLeast(late, 0);
    Bands tail = sampled;
    for (int i = 0; i < sample.exact_count; ++i) {
      if ((exact_taps >> i) & 1) continue;
      const ExactPath& path = sample.exact[i];
      late += path.energy;
      rest.Add({path.direction, 1}, MeanOf(path.energy));
      if (MaxOf(sampled) > 0) continue;
      heard.bins[Echogram::BinOf(path.distance_m - sample.straight_m)] += path.energy;
      tail += path.energy;
    }
    if (MaxOf(late) > 1e-6f * MaxOf(reflected)) {
      results[item] = {true, Reverb(sample, heard, tail, late, rest, first_detour_m)};
    }
  }

  // Paths that no ear could tell apart, such as an echo and its reflection in the ground, are one.
  EARSHOT_HOST_DEVICE static void MergeCoincident(Sample& sample) {
    for (int i = 0; i < sample.exact_count; ++i) {
      for (int k = i + 1; k < sample.exact_count; ++k) {
        ExactPath& path = sample.exact[i];
        ExactPath& other = sample.exact[k];
        if (std::fabs(path.distance_m - other.distance_m) > 0.05f ||
            Dot(path.direction, other.direction) < 0.999f) {
          continue;
        }
        const Bands energy = path.energy + other.energy;
        if (other.id < path.id) path = other;
        path.energy = energy;
        other = sample.exact[--sample.exact_count];
        --k;
      }
    }
  }

  EARSHOT_HOST_DEVICE Shortlist Pick(const Sample& sample, const History& history,
                                     const Bands* per_unit, float reflected) const {
    // A tap keeps its place against a slightly stronger rival, so that noise does not swap them.
    const float tenure = history.still_updates > 0 ? 16.0f : 1.5f;
    const auto is_kept = [&](std::uint32_t id) {
      bool found = false;
      for (int i = 0; i < history.tap_count; ++i) found |= history.taps[i].id == id;
      return found;
    };
    Shortlist list;
    list.room = max_taps;

    // Past the early window a path is judged against the 1 / t of the rest: a far echo stands out.
    const float window_end_m = sample.straight_m + sample.window.start_m + sample.window.length_m;
    for (int i = 0; i < sample.exact_count; ++i) {
      const ExactPath& path = sample.exact[i];
      const float prominence = Square(Max(path.distance_m / window_end_m, 1.0f));
      list.Offer(i, MeanOf(path.energy) * prominence * (is_kept(path.id) ? tenure : 1));
    }

    const float threshold = kMinClusterShare * reflected;
    const auto energy_of = [&,
                            means = std::array{MeanOf(per_unit[0]), MeanOf(per_unit[1]),
                                               MeanOf(per_unit[2]), MeanOf(per_unit[3])}](int i) {
      return history.response.clusters[i].energy * means[i % kDelaysPerSector];
    };
    for (int i = 0; i < history.tap_count; ++i) {
      if (BouncesOf(history.taps[i].id) > 0) continue;
      const int index = static_cast<int>(history.taps[i].id) - 1;
      const float score = energy_of(index) * tenure;
      if (score > threshold) list.Offer(kMaxExactPaths + index, score);
    }
    for (int i = 0; i < kClusters && history.still_updates < kSettlingUpdates; ++i) {
      if (energy_of(i) > threshold && !is_kept(i + 1)) list.Offer(kMaxExactPaths + i, energy_of(i));
    }
    return list;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE LateReverb Reverb(const Sample& sample, const Echogram& heard,
                                                      const Bands& total, const Bands& energy,
                                                      const Cluster& arrivals,
                                                      float first_detour_m) const {
    const float per_m = 1 / air->speed_m_per_s;
    const Bands decay_m = DecayMetres(heard, total, Splat(0), -5, -35);

    // Reverb begins where the 1 / t model is 5 dB down, held to 5 to 40 ms after the first arrival.
    const float first_m = sample.straight_m + sample.window.start_m;
    const float onset_m =
        Max(first_m + Clamp(0.8f * first_m, 1.7f, 13.7f), sample.straight_m + first_detour_m);
    const Vec3 toward =
        arrivals.toward * (1 / Max(Max(arrivals.energy, Length(arrivals.toward)), 1e-20f));
    return {onset_m * per_m,
            ToValues(energy),
            ToValues(Within(decay_m * per_m, kMinDecaySeconds, kMaxDecaySeconds)),
            {toward.x, toward.y, toward.z}};
  }

  PairBatch pairs;
  const Medium* air;
  int max_taps;
  PairResult* results;
  std::uint32_t* path_counts;
  Path* paths;  // max_taps + 1 for each pair.
};

// Lays the pairs' paths end to end, so that only real ones leave the device.
struct PackPathsStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const Path* from = paths + item * static_cast<std::size_t>(stride);
    for (std::uint32_t i = starts[item]; i < starts[item + 1]; ++i) packed[i] = *from++;
  }

  const Path* paths;
  int stride;
  const std::uint32_t* starts;
  Path* packed;
};

}  // namespace earshot
