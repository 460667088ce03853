#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Dry, synthesised sounds, at their levels relative to each other at 1 m.
namespace earshot::demo {

inline constexpr int kSampleRateHz = 48'000;

using Sound = std::vector<float>;

// The seed also sets the pace, so that different walkers fall out of step.
Sound Footsteps(double seconds, std::uint32_t seed);

Sound Claps(double seconds, std::span<const double> times_s);

// A short phrase of vowels at each of the times.
Sound Voice(double seconds, std::span<const double> times_s, double pitch_hz);

// Something heavy lands at `time_s`, and rattles for `length_s`.
Sound Crash(double seconds, double time_s, double length_s);

// A generator's steady drone and whine.
Sound Machine(double seconds);

// A plucked tune.
Sound Guitar(double seconds);

}  // namespace earshot::demo
