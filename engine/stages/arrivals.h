#pragma once

#include "engine/physics/scattering.h"
#include "engine/stages/pair.h"

// A pair's response as it reaches the listener, through the air.
namespace earshot {

// The straight path, or a diffracted one.
struct Unreflected {
  Bands energy;
  Vec3 direction;
  float distance_m;
  std::uint32_t id;
  PathKind kind;
};

// Calls `use` with each such path of a pair.
template <typename Use>
EARSHOT_HOST_DEVICE void ForEachUnreflected(const PairBatch& pairs, std::uint32_t item,
                                            const Medium& air, const Use& use) {
  const Sample& sample = pairs.samples[item];
  const Routes& routes = pairs.history(item).routes;
  const Bands through_walls = pairs.history(item).through_walls;
  const Vec3 listener = pairs.listener(item).position;
  const Endpoint& source = pairs.source(item);

  // People shadow a path that barely bends as they do the straight one, so nothing jumps at the
  // edge of a shadow.
  const Bands passed = sample.has_line_of_sight ? routes.lit_share : through_walls;
  if (MaxOf(passed) > 0) {
    const Vec3 toward = Normalized(source.position - listener);
    use(Unreflected{passed * sample.by_capsules * source.beam.Toward(-toward) *
                        pairs.haze.Passed(listener, source.position) *
                        air.Passed(sample.straight_m) *
                        Spreading(Max(sample.straight_m, source.radius_m)),
                    toward, sample.straight_m, 0,
                    sample.has_line_of_sight ? PathKind::kDirect : PathKind::kTransmitted});
  }
  for (int i = 0; i < routes.path_count; ++i) {
    const DiffractedPath& path = routes.paths[i];
    const float straightness = Clamp(1 - (path.distance_m - sample.straight_m) / 0.1f, 0.0f, 1.0f);
    const Bands by_capsules = Splat(1 - straightness) + sample.by_capsules * straightness;
    const Bands by_haze = pairs.haze.Passed(listener, path.first_bend) *
                          pairs.haze.Passed(path.first_bend, path.last_bend) *
                          pairs.haze.Passed(path.last_bend, source.position);
    // What goes through an obstacle does not also go round it.
    use(Unreflected{Unpack(path.energy) * (Splat(1) - through_walls) * by_capsules * by_haze *
                        source.beam.Toward(Normalized(path.last_bend - source.position)) *
                        air.Passed(path.distance_m) *
                        Min(Square(path.distance_m / Max(source.radius_m, 1e-3f)), 1.0f),
                    Normalized(path.first_bend - listener), path.distance_m, path.id,
                    PathKind::kDiffracted});
  }
}

// The loudest band of a pair's unreflected paths and its last reflections.
EARSHOT_HOST_DEVICE inline float Loudest(const PairBatch& pairs, std::uint32_t item,
                                         const Medium& air) {
  const History& history = pairs.history(item);
  Bands total = history.sampled + history.untapped + history.tapped;
  ForEachUnreflected(pairs, item, air, [&](const Unreflected& path) { total += path.energy; });
  return MaxOf(total);
}

EARSHOT_HOST_DEVICE inline bool IsFarUnderFloor(float energy, const Endpoint& listener,
                                                const Endpoint& source) {
  return 10 * energy * source.loudness < listener.loudness;
}

// Writes a pair's echogram at its level and as the air lets it arrive, and returns its total.
EARSHOT_HOST_DEVICE inline Bands ThroughAir(const History& history, float straight_m,
                                            const Medium& air, Echogram& heard) {
  const Response& shape = history.response;
  Bands sum = Splat(0);
  for (int bin = 0; bin < shape.bin_count; ++bin) sum += shape.echogram.bins[bin];
  const Bands scale = air.Passed(straight_m) * history.level * history.skew / AtLeast(sum, 1e-30f);
  Bands total = Splat(0);
  for (int bin = 0; bin < shape.bin_count; ++bin) {
    heard.bins[bin] = shape.echogram.bins[bin] * scale * air.passed_in_detour[bin];
    total += heard.bins[bin];
  }
  for (int bin = shape.bin_count; bin < Echogram::kBins; ++bin) heard.bins[bin] = Splat(0);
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

// Where a response's first 80 ms end, as a detour. It starts with the first arrival that is within
// 20 dB of its peak (ISO 3382-1), and in an octave band a tail peaks some 15 dB under its energy.
class ClarityLimit {
 public:
  EARSHOT_HOST_DEVICE ClarityLimit(const Sample& sample, float first_detour_m,
                                   const Bands& reflected)
      : straight_m_(sample.straight_m),
        least_(3e-4f * reflected[4]),
        start_m_(sample.has_line_of_sight ? 0 : first_detour_m) {}

  EARSHOT_HOST_DEVICE void Consider(const Unreflected& path) {
    if (path.energy[4] > least_) start_m_ = Min(start_m_, path.distance_m - straight_m_);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE float Metres(const Medium& air) const {
    return start_m_ + 0.08f * air.speed_m_per_s;
  }

 private:
  float straight_m_;
  float least_;
  float start_m_;
};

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
