#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "packet/packet.h"

// What a source in a packet sounds like, in double precision and with none of the codec's code.
namespace earshot {

inline double ToDb(double energy) { return 10 * std::log10(std::max(energy, 1e-30)); }

inline double EnergyOf(const Packet& packet, const HeardSource& source, int band) {
  double energy = source.has_late ? source.late.energy[band] : 0;
  for (const Path& path : packet.PathsOf(source)) energy += path.energy[band];
  return energy;
}

inline double DegreesBetween(const Direction& a, const Direction& b) {
  const double dot = double{a[0]} * b[0] + double{a[1]} * b[1] + double{a[2]} * b[2];
  const double lengths = double{std::hypot(a[0], a[1], a[2])} * std::hypot(b[0], b[1], b[2]);
  return lengths == 0 ? 90
                      : std::acos(std::clamp(dot / lengths, -1.0, 1.0)) * 180 / std::numbers::pi;
}

// With the sound taken to begin at `start_s`.
inline double C80Db(const Packet& packet, const HeardSource& source, int band, double start_s) {
  const double end_s = start_s + 0.08;
  double late = 0;
  for (const Path& path : packet.PathsOf(source)) {
    if (path.delay_s >= end_s) late += path.energy[band];
  }
  if (source.has_late) {
    const LateReverb& tail = source.late;
    const auto left = [&](double energy, double decay_s) {
      return energy > 0 ? energy * std::pow(10, -6 * std::max(end_s - tail.onset_s, 0.0) / decay_s)
                        : 0;
    };
    late += left(tail.energy[band] - tail.slow_energy[band], tail.decay_s[band]) +
            left(tail.slow_energy[band], tail.slow_decay_s[band]);
  }
  return ToDb(EnergyOf(packet, source, band) - late) - ToDb(late);
}

}  // namespace earshot
