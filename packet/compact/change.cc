#include "packet/compact/change.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>

#include "packet/compact/ranking.h"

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
  Sketch sketch = {.late_direction = Usable(late.direction)};
  Store(LoadEnergy(late.energy), sketch.energy);
  Store(LoadDecay(late.decay_s), sketch.decay_s);
  sketch.late_energy = SumOf(Load(sketch.energy));
  Mix(late.onset_s, sketch.detail);
  Mix(SumOf(Load(late.slow_energy)), sketch.detail);
  Mix(SumOf(Load(late.slow_decay_s)), sketch.detail);
  return sketch;
}

float LateChange(const Sketch& sent, const Sketch& now) {
  const Floats then_s = Load(sent.decay_s), now_s = Load(now.decay_s);
  return SumOf(Abs(now_s - then_s) / Max(now_s, then_s)) * (1 / (kBandCount * kDecayStep)) +
         Distance(sent.late_direction, now.late_direction) * (1 / kLateDirectionStep);
}

}  // namespace

EARSHOT_WIDE void SketchStraight(const Audible& source, Sketch& sketch) {
  sketch = {};
  const Floats energy = source.StraightEnergy();
  if (!source.Hears(energy)) return;
  Store(energy, sketch.energy);
  SetStrongest(*source.straight, SumOf(energy), sketch);
  sketch.detail = static_cast<std::uint32_t>(source.straight->kind);
  sketch.path_count = 1;
}

EARSHOT_WIDE Sketch SketchBody(const Audible& source) {
  Sketch sketch = source.late == nullptr ? Sketch{} : SketchLate(*source.late);
  Floats sum = Load(sketch.energy);
  using Words = std::uint32_t __attribute__((vector_size(16)));
  Words ways{};  // Delays and directions.
  std::uint32_t detail = sketch.detail;
  int count = 0;
  Key strongest = kNoKey;
  for (int i = 0; i < std::ssize(source.paths); ++i) {
    const Path& path = source.paths[i];
    if (&path == source.straight) continue;
    const Floats energy = LoadEnergy(path.energy);
    sum += energy;
    const int is_heard = source.Hears(energy);
    const float strength = SumOf(energy);
    count += is_heard;
    strongest = std::max(strongest, KeyOf(strength, i) & -is_heard);
    Mix(path.id ^ std::bit_cast<std::uint32_t>(strength), detail);
    static_assert(offsetof(Path, direction) == offsetof(Path, delay_s) + sizeof(float));
    Words way;
    std::memcpy(&way, reinterpret_cast<const char*>(&path) + offsetof(Path, delay_s), sizeof way);
    ways += way;
  }
  for (int i = 0; i < 4; ++i) Mix(ways[i], detail);
  Store(sum, sketch.energy);
  sketch.detail = detail;
  sketch.path_count = count;
  if (count > 0) SetStrongest(source.paths[PlaceOf(strongest)], ValueOf(strongest), sketch);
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

EARSHOT_WIDE float Change(const Sketch& sent, const Sketch& now, const Floats& total) {
  if (sent == now) return 0;
  // Against the lesser of the total then and now, so that a rise and a fall count alike. A band far
  // under the others is masked.
  const float all = SumOf(total);
  const float masked = 1e-4f * all + kMinEnergy;
  const Floats rise = Load(now.energy) - Load(sent.energy);
  const Floats levels = Abs(rise) / (Max(total - Max(rise, Floats{}), Floats{}) + masked);
  // A part stands out by more than its share of the energy.
  const auto salience = [&](float energy) {
    return std::sqrt(std::min(energy / (all + kMinEnergy), 1.0f));
  };
  const float of_path =
      std::min(Distance(sent.direction, now.direction) * (1 / kAngleStep), kMaxTurn) +
      std::min(std::fabs(now.delay_s - sent.delay_s) * (1 / kDelayStepSeconds), kMaxShift);
  const float of_late = now.late_energy > 0 ? salience(now.late_energy) * LateChange(sent, now) : 0;
  return Clamp((SumOf(levels) / kBandCount + PeakOf(levels)) * (0.5f / kEnergyStep) +
                   salience(std::max(now.path_energy, sent.path_energy)) * of_path + of_late,
               kLeastChange, kMaxChange);
}

}  // namespace earshot::compact
