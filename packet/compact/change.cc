#include "packet/compact/change.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace earshot::compact {
namespace {

// What counts as 1.
constexpr float kEnergyStep = 0.12f;  // 0.5 dB.
constexpr float kDecayStep = 0.05f;
constexpr float kAngleStep = 0.052f;  // 3 degrees.
constexpr float kLateDirectionStep = 0.25f;
constexpr float kDelayStepSeconds = 5e-4f;

constexpr float kLeastChange = 0.1f;
// Another path becoming the strongest makes these jump, with little to hear.
constexpr float kMaxTurn = 4;
constexpr float kMaxShift = 2;

void Mix(std::uint32_t value, std::uint32_t& hash) { hash = std::rotl(hash, 5) + value; }
void Mix(float value, std::uint32_t& hash) { Mix(std::bit_cast<std::uint32_t>(value), hash); }

Direction Usable(const Direction& direction) {
  return {Clamp(direction[0], -1, 1), Clamp(direction[1], -1, 1), Clamp(direction[2], -1, 1)};
}

float Distance(const Direction& a, const Direction& b) {
  const Direction d = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  return std::sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
}

void SetStrongest(const Path& path, float energy, Sketch& sketch) {
  sketch.path_energy = energy;
  sketch.delay_s = Clamp(path.delay_s, 0, kMaxDelaySeconds);
  sketch.direction = Usable(path.direction);
}

Sketch SketchLate(const LateReverb& late) {
  Sketch sketch = {.energy = UsableEnergy(late.energy), .late_direction = Usable(late.direction)};
  for (int band = 0; band < kBandCount; ++band) {
    sketch.decay_s[band] = UsableDecay(late.decay_s[band]);
  }
  sketch.late_energy = Sum(sketch.energy);
  Mix(late.onset_s, sketch.detail);
  Mix(Sum(late.slow_energy), sketch.detail);
  Mix(Sum(late.slow_decay_s), sketch.detail);
  return sketch;
}

float LateChange(const Sketch& sent, const Sketch& now) {
  BandValues decays;
  for (int band = 0; band < kBandCount; ++band) {
    decays[band] = std::fabs(now.decay_s[band] - sent.decay_s[band]) /
                   std::max(now.decay_s[band], sent.decay_s[band]);
  }
  return Sum(decays) / (kBandCount * kDecayStep) +
         Distance(sent.late_direction, now.late_direction) / kLateDirectionStep;
}

}  // namespace

Sketch SketchStraight(const Audible& source) {
  Sketch sketch = {.energy = source.StraightEnergy()};
  if (!source.Hears(sketch.energy)) return {};
  SetStrongest(*source.straight, Sum(sketch.energy), sketch);
  sketch.detail = static_cast<std::uint32_t>(source.straight->kind);
  sketch.path_count = 1;
  return sketch;
}

Sketch SketchBody(const Audible& source) {
  Sketch sketch = source.late == nullptr ? Sketch{} : SketchLate(*source.late);
  BandValues sum = sketch.energy;
  const Path* strongest = nullptr;
  float most = 0;
  for (const Path& path : source.paths) {
    if (&path == source.straight) continue;
    const BandValues energy = UsableEnergy(path.energy);
    Add(energy, 1, sum);
    if (!source.Hears(energy)) continue;
    const float strength = Sum(energy);
    ++sketch.path_count;
    Mix(path.id, sketch.detail);
    Mix(strength, sketch.detail);
    Mix(path.delay_s + path.direction[0] + 2 * path.direction[1] + 4 * path.direction[2],
        sketch.detail);
    strongest = strength > most ? &path : strongest;
    most = std::max(most, strength);
  }
  sketch.energy = sum;
  if (strongest != nullptr) SetStrongest(*strongest, most, sketch);
  return sketch;
}

Sketch SketchAmbience(const Packet& packet) {
  Sketch sketch = SketchLate(packet.standing);
  // The open air stands in for the strongest path.
  sketch.path_energy = std::max(sketch.late_energy, kMinEnergy);
  sketch.direction = Usable(packet.open_air.direction);
  sketch.delay_s = Clamp(packet.open_air.openness, 0, 1) * 20 * kDelayStepSeconds;
  Mix(packet.speed_m_per_s, sketch.detail);
  return sketch;
}

float Change(const Sketch& sent, const Sketch& now, const BandValues& total) {
  if (sent == now) return 0;
  // Against the lesser of the total then and now, so that a rise and a fall count alike. A band far
  // under the others is masked.
  const float all = Sum(total);
  const float masked = 1e-4f * all + kMinEnergy;
  BandValues levels;

  for (int band = 0; band < kBandCount; ++band) {
    const float rise = now.energy[band] - sent.energy[band];
    const float lesser = std::max(total[band] - std::max(rise, 0.0f), 0.0f);
    levels[band] = std::fabs(rise) / (lesser + masked);
  }
  // A part stands out by more than its share of the energy.
  const auto salience = [&](float energy) {
    return std::sqrt(std::min(energy / (all + kMinEnergy), 1.0f));
  };
  const float of_path =
      std::min(Distance(sent.direction, now.direction) / kAngleStep, kMaxTurn) +
      std::min(std::fabs(now.delay_s - sent.delay_s) / kDelayStepSeconds, kMaxShift);
  const float of_late = now.late_energy > 0 ? salience(now.late_energy) * LateChange(sent, now) : 0;
  return Clamp((Sum(levels) / kBandCount + Peak(levels)) / (2 * kEnergyStep) +
                   salience(std::max(now.path_energy, sent.path_energy)) * of_path + of_late,
               kLeastChange, kMaxChange);
}

}  // namespace earshot::compact
