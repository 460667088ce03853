#include "cli/demo/sounds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

namespace earshot::demo {
namespace {

constexpr double kPi = std::numbers::pi;

std::size_t Frames(double seconds) { return static_cast<std::size_t>(seconds * kSampleRateHz); }

// A two-pole filter that rings at one frequency.
class Resonator {
 public:
  Resonator(double centre_hz, double bandwidth_hz)
      : radius_(std::exp(-kPi * bandwidth_hz / kSampleRateHz)),
        angle_(2 * kPi * centre_hz / kSampleRateHz) {}

  double operator()(double input) {
    const double output = (1 - radius_) * 2 * std::sin(angle_) * input +
                          2 * radius_ * std::cos(angle_) * last_ - radius_ * radius_ * before_last_;
    before_last_ = last_;
    return last_ = output;
  }

 private:
  double radius_;
  double angle_;
  double last_ = 0;
  double before_last_ = 0;
};

double Noise(std::mt19937& random) { return std::uniform_real_distribution(-1.0, 1.0)(random); }

// Adds `length_s` of `wave`, a function of time from 0 that is called once a frame, scaled to
// `peak`. Its last 10 ms fade out.
template <typename Wave>
void AddEvent(Sound& sound, double start_s, double length_s, double peak, Wave wave) {
  std::vector<double> event(Frames(length_s));
  double highest = 0;
  for (std::size_t i = 0; i < event.size(); ++i) {
    const double t = static_cast<double>(i) / kSampleRateHz;
    event[i] = wave(t) * std::min(1.0, (length_s - t) / 0.01);
    highest = std::max(highest, std::abs(event[i]));
  }
  const std::size_t start = Frames(start_s);
  if (start + event.size() > sound.size()) return;
  for (std::size_t i = 0; i < event.size(); ++i) {
    sound[start + i] += static_cast<float>(event[i] * peak / highest);
  }
}

// Glottal pulses through the vowel's first two formants and a fixed third.
void AddSyllable(Sound& sound, double start_s, double pitch_hz, std::array<double, 2> formants_hz) {
  constexpr double kLengthSeconds = 0.2;
  Resonator first(formants_hz[0], 90);
  Resonator second(formants_hz[1], 110);
  Resonator third(2600, 170);
  double phase = 0;
  AddEvent(sound, start_s, kLengthSeconds, 0.25, [&](double t) {
    phase += pitch_hz * (1.05 - 0.5 * t) / kSampleRateHz;
    double pulses = 0;
    for (int k = 1; k * pitch_hz < 4000; ++k) pulses += std::sin(2 * kPi * k * phase) / k;
    return std::sin(kPi * t / kLengthSeconds) * (first(pulses) - second(pulses) + third(pulses));
  });
}

}  // namespace

Sound Footsteps(double seconds, std::uint32_t seed) {
  Sound sound(Frames(seconds));
  std::mt19937 random(seed);
  const double stride_s = 0.47 + 0.05 * Noise(random);
  for (int step = 1; step * stride_s < seconds; ++step) {
    Resonator heel(130 + 20 * Noise(random), 60);
    Resonator sole(1500 + 400 * Noise(random), 1800);
    const double start_s = step * stride_s + 0.015 * Noise(random);
    AddEvent(sound, start_s, 0.12, 0.14 + 0.03 * Noise(random), [&](double t) {
      const double impact = Noise(random) * std::exp(-t / 0.012);
      return 6 * heel(impact) + sole(impact);
    });
  }
  return sound;
}

Sound Claps(double seconds, std::span<const double> times_s) {
  Sound sound(Frames(seconds));
  std::mt19937 random(1);
  for (const double start_s : times_s) {
    Resonator palms(1200, 700);
    AddEvent(sound, start_s, 0.08, 0.4, [&](double t) {
      const double impact = Noise(random) * std::exp(-t / 0.009);
      // Saturation makes it loud for its peak, which leaves more headroom for the other sounds.
      return std::tanh(8 * palms(impact) + impact);
    });
  }
  return sound;
}

Sound Voice(double seconds, std::span<const double> times_s, double pitch_hz) {
  constexpr std::array<std::array<double, 2>, 5> kVowelsHz = {
      {{530, 1840}, {570, 840}, {730, 1090}, {300, 2200}, {320, 870}}};
  constexpr std::array kIntonation = {1.0, 1.19, 0.9};
  Sound sound(Frames(seconds));
  std::size_t vowel = 0;
  for (double start_s : times_s) {
    for (const double ratio : kIntonation) {
      AddSyllable(sound, start_s, pitch_hz * ratio, kVowelsHz[vowel++ % kVowelsHz.size()]);
      start_s += 0.21;
    }
  }
  return sound;
}

Sound Crash(double seconds, double time_s, double length_s) {
  Sound sound(Frames(seconds));
  std::mt19937 random(3);
  Resonator thud(85, 40);
  Resonator boards(700, 900);
  AddEvent(sound, time_s, length_s, 0.5, [&](double t) {
    const double impact = Noise(random) * std::exp(-5 * t / length_s);
    return 8 * thud(impact) + boards(impact);
  });
  return sound;
}

Sound Machine(double seconds) {
  constexpr double kFiringHz = 50;
  constexpr double kWhineHz = 1250;
  Sound sound(Frames(seconds));
  std::mt19937 random(4);
  Resonator exhaust(240, 200);
  AddEvent(sound, 0, seconds, 0.2, [&](double t) {
    const double since_firing = std::fmod(t * kFiringHz, 1);
    return 6 * exhaust(Noise(random) * std::exp(-5 * since_firing)) +
           0.2 * std::sin(2 * kPi * kWhineHz * t);
  });
  return sound;
}

// Karplus and Strong's string: a burst of noise goes round a loop that dulls it at each pass.
Sound Guitar(double seconds) {
  constexpr std::array kSemitones = {0, 7, 12, 15, -4, 3, 8, 12, -2, 5, 10, 14, -5, 2, 7, 11};
  constexpr double kBeatSeconds = 0.4;
  Sound sound(Frames(seconds));
  std::mt19937 random(2);
  for (std::size_t note = 0; note * kBeatSeconds < seconds; ++note) {
    const double pitch_hz = 220 * std::exp2(kSemitones[note % kSemitones.size()] / 12.0);
    std::vector<double> loop(std::lround(kSampleRateHz / pitch_hz + 0.5));
    Resonator body(2 * pitch_hz, 1200);
    for (double& sample : loop) sample = body(Noise(random));
    std::size_t at = 0;
    AddEvent(sound, note * kBeatSeconds, 0.8, 0.28, [&, offset = 0.0](double t) mutable {
      double& sample = loop[at];
      at = (at + 1) % loop.size();
      sample = (sample + loop[at]) / 2;
      offset += 0.01 * (sample - offset);  // The loop keeps a mean that a string would not.
      return (sample - offset) * std::exp(-t / 0.25);
    });
  }
  return sound;
}

}  // namespace earshot::demo
