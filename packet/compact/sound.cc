#include "packet/compact/sound.h"

#include <array>
#include <bitset>
#include <cmath>
#include <numbers>

namespace earshot::compact {
namespace {

using Row = std::array<int, kBandCount>;

// A spectrum is the gain of its strongest band and a shape under that. Their errors add up to
// 0.094 + 0.376 dB at most, and paths that differ only in level have the very same shape.
constexpr int kGainStepsPerOctave = 16;
constexpr int kShapeStepsPerOctave = 4;
constexpr int kMinGain = -70 * kGainStepsPerOctave;
constexpr int kMaxGain = 14 * kGainStepsPerOctave;
constexpr int kSilentShape = 200;
constexpr int kDecayStepsPerOctave = 16;
constexpr int kDecayLimit = 5 * kDecayStepsPerOctave;
constexpr int kSpreadSteps = 63;
constexpr int kOpennessSteps = 255;
constexpr float kMinSpeed = 1;
constexpr float kMaxSpeed = 1e5f;

struct DelayCode {
  float steps_per_s;
  int order;
};
constexpr DelayCode kStraightDelay = {1 << 18, 13};
constexpr DelayCode kPathDelay = {1 << 15, 8};
constexpr DelayCode kOnset = {1 << 12, 8};

constexpr int kStraightDirectionBits = 8;
constexpr int kDirectionBits = 7;

int Round(float value) { return static_cast<int>(value + std::copysign(0.5f, value)); }

// Of a positive, normal number, within 1e-5. Unlike std::log2 it vectorises.
float Log2(float value) {
  constexpr std::int32_t kRootHalf = 0x3f3504f3;
  const auto bits = std::bit_cast<std::int32_t>(value);
  const std::int32_t exponent = (bits - kRootHalf) >> 23;
  const auto mantissa = std::bit_cast<float>(bits - (exponent << 23));
  const float z = (mantissa - 1) / (mantissa + 1);
  return static_cast<float>(exponent) +
         2 * std::numbers::log2e_v<float> * z * (1 + z * z * (1.0f / 3 + z * z * 0.2f));
}

void WriteGrain(int grain, BitWriter& out) { out.PutGolomb(grain, 0); }
int ReadGrain(BitReader& in) { return in.Within(in.GetGolomb(0), 0, kMaxGrain); }

// Returns its steps, from which the next delay may count.
int WriteDelay(float delay_s, DelayCode code, int from, BitWriter& out) {
  const int steps = std::max(Round(Clamp(delay_s, 0, kMaxDelaySeconds) * code.steps_per_s), from);
  out.PutGolomb(steps - from, code.order);
  return steps;
}

float ReadDelay(DelayCode code, float from_s, BitReader& in) {
  const float delay_s = from_s + static_cast<float>(in.GetGolomb(code.order)) / code.steps_per_s;
  in.Require(delay_s <= kMaxDelaySeconds);
  return delay_s;
}

// Swaps the lower half of an octahedron with the corners of the square that it is mapped to.
void Unfold(float& u, float& v) {
  const float old_u = u;
  u = std::copysign(1 - std::fabs(v), u);
  v = std::copysign(1 - std::fabs(old_u), v);
}

// An odd number of steps keeps the axes exact, and leaves a code for no direction.
void WriteDirection(const Direction& direction, int bits, BitWriter& out) {
  const int half = (1 << (bits - 1)) - 1;
  const float sum = std::fabs(direction[0]) + std::fabs(direction[1]) + std::fabs(direction[2]);
  if (!(sum > 1e-20f && sum < 1e20f)) return out.Put(2 * half + 1, bits);
  float u = direction[0] / sum;
  float v = direction[1] / sum;
  if (direction[2] < 0) Unfold(u, v);
  const auto scale = static_cast<float>(half);
  out.Put((Round(u * scale) + half) | ((Round(v * scale) + half) << bits), 2 * bits);
}

Direction ReadDirection(int bits, float length, BitReader& in) {
  const int half = (1 << (bits - 1)) - 1;
  const int first = in.GetInt(bits);
  if (first > 2 * half) return {};
  float u = static_cast<float>(first - half) / half;
  float v = static_cast<float>(in.Within(in.GetInt(bits), 0, 2 * half) - half) / half;
  const float w = 1 - std::fabs(u) - std::fabs(v);
  if (w < 0) Unfold(u, v);
  const float scale = length / std::sqrt(u * u + v * v + w * w);
  return {u * scale, v * scale, w * scale};
}

// The length goes in even steps of the spread that it stands for.
void WriteMeanDirection(const Direction& mean, BitWriter& out) {
  const float length =
      Clamp(std::sqrt(mean[0] * mean[0] + mean[1] * mean[1] + mean[2] * mean[2]), 0, 1);
  const int focus = Round(std::acos(1 - 2 * length) * (kSpreadSteps / std::numbers::pi_v<float>));
  out.Put(focus, Width(kSpreadSteps));
  if (focus > 0) WriteDirection(mean, kDirectionBits, out);
}

Direction ReadMeanDirection(BitReader& in) {
  const auto focus = static_cast<float>(in.GetInt(Width(kSpreadSteps)));
  if (focus == 0) return {};
  const float length = (1 - std::cos(focus * (std::numbers::pi_v<float> / kSpreadSteps))) / 2;
  return ReadDirection(kDirectionBits, length, in);
}

// Writes how `row` differs from `last`, from band to band, and leaves it in `last`.
void WriteRow(const Row& row, Row& last, BitWriter& out) {
  const bool differs = row != last;
  out.PutFlag(differs);
  if (!differs) return;
  std::array<std::uint32_t, kBandCount> steps;
  int below = 0;
  int widths = 0;
  for (int band = 0; band < kBandCount; ++band) {
    steps[band] = ZigZag(row[band] - last[band] - below);
    below = row[band] - last[band];
    widths += Width(2 * steps[band] + 1) - 1;
  }
  const int order = std::clamp((widths - 3) / kBandCount, 0, 3);
  out.Put(order, 2);
  for (int band = 0; band < kBandCount; band += 2) {
    out.Put(Golomb(steps[band], order).Then(Golomb(steps[band + 1], order)));
  }
  last = row;
}

void ReadRow(int low, int high, Row& row, BitReader& in) {
  if (!in.GetFlag()) return;
  const int order = in.GetInt(2);
  int difference = 0;
  for (int& value : row) {
    difference += in.GetSigned(order);
    value = in.Within(value + difference, low, high);
  }
}

// Codes a run of spectra, each against the one before.
class Spectra {
 public:
  explicit Spectra(int grain) : grain_(grain) {}

  void Write(const BandValues& raw, BitWriter& out) {
    const BandValues energy = UsableEnergy(raw);
    const float peak = Log2(std::max(Peak(energy), kMinEnergy));
    const int gain = Round(peak * kGainStepsPerOctave);
    out.PutSigned(gain - gain_, kGainOrder);
    gain_ = gain;
    const int silent = kSilentShape >> grain_;
    const float steps = static_cast<float>(kShapeStepsPerOctave) / (1 << grain_);
    Row shape;
    for (int band = 0; band < kBandCount; ++band) {
      const int under = Round((peak - Log2(std::max(energy[band], kMinEnergy))) * steps);
      shape[band] = energy[band] > 0 ? std::min(under, silent) : silent;
    }
    WriteRow(shape, shape_, out);
  }

  BandValues Read(BitReader& in) {
    gain_ = in.Within(gain_ + in.GetSigned(kGainOrder), kMinGain, kMaxGain);
    const int silent = kSilentShape >> grain_;
    ReadRow(0, silent, shape_, in);
    BandValues energy{};
    for (int band = 0; band < kBandCount; ++band) {
      if (shape_[band] == silent) continue;
      energy[band] = std::exp2(static_cast<float>(gain_) / kGainStepsPerOctave -
                               static_cast<float>(shape_[band] << grain_) / kShapeStepsPerOctave);
    }
    return UsableEnergy(energy);
  }

  [[nodiscard]] int grain() const { return grain_; }

 private:
  static constexpr int kGainOrder = 6;

  int grain_;
  int gain_ = -10 * kGainStepsPerOctave;
  Row shape_{};
};

void WriteDecays(const BandValues& decay_s, int grain, Row& last, BitWriter& out) {
  const auto steps = static_cast<float>(kDecayStepsPerOctave >> grain);
  Row row;
  for (int band = 0; band < kBandCount; ++band) {
    row[band] = Round(Log2(UsableDecay(decay_s[band])) * steps);
  }
  WriteRow(row, last, out);
}

BandValues ReadDecays(int grain, Row& last, BitReader& in) {
  ReadRow(-kDecayLimit, kDecayLimit, last, in);
  const auto steps = static_cast<float>(kDecayStepsPerOctave >> grain);
  BandValues decay_s;
  for (int band = 0; band < kBandCount; ++band) {
    decay_s[band] = Clamp(std::exp2(static_cast<float>(last[band]) / steps), kMinDecaySeconds,
                          kMaxDecaySeconds);
  }
  return decay_s;
}

void WriteLate(const LateReverb& late, Spectra& spectra, BitWriter& out) {
  WriteDelay(late.onset_s, kOnset, 0, out);
  WriteMeanDirection(late.direction, out);
  spectra.Write(late.energy, out);
  Row decays{};
  WriteDecays(late.decay_s, spectra.grain(), decays, out);

  BandValues slow = UsableEnergy(late.slow_energy);
  for (int band = 0; band < kBandCount; ++band) {
    if (!(late.slow_decay_s[band] > 0)) slow[band] = 0;
  }
  out.PutFlag(slow != BandValues{});
  if (slow == BandValues{}) return;
  Spectra(spectra).Write(slow, out);
  BandValues slow_decay_s = late.slow_decay_s;
  for (int band = 1; band < kBandCount; ++band) {
    if (slow[band] == 0) slow_decay_s[band] = slow_decay_s[band - 1];  // Unused, so make it short.
  }
  WriteDecays(slow_decay_s, spectra.grain(), decays, out);
}

LateReverb ReadLate(Spectra& spectra, BitReader& in) {
  LateReverb late;
  late.onset_s = ReadDelay(kOnset, 0, in);
  late.direction = ReadMeanDirection(in);
  late.energy = spectra.Read(in);
  Row decays{};
  late.decay_s = ReadDecays(spectra.grain(), decays, in);
  if (!in.GetFlag()) return late;
  late.slow_energy = Spectra(spectra).Read(in);
  late.slow_decay_s = ReadDecays(spectra.grain(), decays, in);
  for (int band = 0; band < kBandCount; ++band) {
    late.slow_energy[band] = std::min(late.slow_energy[band], late.energy[band]);
    if (late.slow_energy[band] == 0) late.slow_decay_s[band] = 0;
  }
  return late;
}

}  // namespace

void WriteStraight(const Path* path, int grain, BitWriter& out) {
  out.PutFlag(path != nullptr);
  if (path == nullptr) return;
  WriteGrain(grain, out);
  out.PutFlag(path->kind != PathKind::kDirect);
  WriteDelay(path->delay_s, kStraightDelay, 0, out);
  WriteDirection(path->direction, kStraightDirectionBits, out);
  Spectra(grain).Write(path->energy, out);
}

std::optional<Path> ReadStraight(BitReader& in) {
  if (!in.GetFlag()) return std::nullopt;
  Spectra spectra(ReadGrain(in));
  Path path;
  path.kind = in.GetFlag() ? PathKind::kTransmitted : PathKind::kDirect;
  path.delay_s = ReadDelay(kStraightDelay, 0, in);
  path.direction = ReadDirection(kStraightDirectionBits, 1, in);
  path.energy = spectra.Read(in);
  return path;
}

void WriteBody(const Body& body, int grain, BitWriter& out) {
  WriteGrain(grain, out);
  Spectra spectra(grain);
  out.PutFlag(body.late.has_value());
  if (body.late) WriteLate(*body.late, spectra, out);
  out.PutGolomb(static_cast<std::uint32_t>(body.paths.size()), 2);
  int delay = 0;
  for (const Path& path : body.paths) {
    out.Put(path.id, Width(kMaxPathId));
    out.PutGolomb(3 - (static_cast<int>(path.kind) & 3), 0);
    delay = WriteDelay(path.delay_s, kPathDelay, delay, out);
    WriteDirection(path.direction, kDirectionBits, out);
    spectra.Write(path.energy, out);
  }
}

Body ReadBody(BitReader& in) {
  Spectra spectra(ReadGrain(in));
  Body body;
  if (in.GetFlag()) body.late = ReadLate(spectra, in);
  body.paths.resize(in.Within(in.GetGolomb(2), 0, kMaxOtherPaths));
  std::bitset<kMaxPathId + 1> taken = 1;
  float delay_s = 0;
  for (Path& path : body.paths) {
    path.id = in.GetInt(Width(kMaxPathId));
    in.Require(!taken[path.id]);
    taken[path.id] = true;
    path.kind = static_cast<PathKind>(3 - in.Within(in.GetGolomb(0), 0, 3));
    path.delay_s = delay_s = ReadDelay(kPathDelay, delay_s, in);
    path.direction = ReadDirection(kDirectionBits, 1, in);
    path.energy = spectra.Read(in);
  }
  return body;
}

void WriteSpeed(float speed_m_per_s, BitWriter& out) {
  const float usual = Ambience{}.speed_m_per_s;
  const bool is_given =
      speed_m_per_s != usual && speed_m_per_s >= kMinSpeed && speed_m_per_s <= kMaxSpeed;
  out.PutFlag(is_given);
  if (is_given) out.Put(std::bit_cast<std::uint32_t>(speed_m_per_s), 32);
}

float ReadSpeed(BitReader& in) {
  if (!in.GetFlag()) return Ambience{}.speed_m_per_s;
  const auto speed_m_per_s = std::bit_cast<float>(static_cast<std::uint32_t>(in.Get(32)));
  in.Require(speed_m_per_s >= kMinSpeed && speed_m_per_s <= kMaxSpeed);
  return speed_m_per_s;
}

void WriteAmbience(const Ambience& ambience, BitWriter& out) {
  WriteSpeed(ambience.speed_m_per_s, out);
  out.Put(Round(Clamp(ambience.open_air.openness, 0, 1) * kOpennessSteps), Width(kOpennessSteps));
  WriteMeanDirection(ambience.open_air.direction, out);
  const bool has_reverb = UsableEnergy(ambience.standing.energy) != BandValues{};
  out.PutFlag(has_reverb);
  Spectra spectra(0);
  if (has_reverb) WriteLate(ambience.standing, spectra, out);
}

Ambience ReadAmbience(BitReader& in) {
  Ambience ambience;
  ambience.speed_m_per_s = ReadSpeed(in);
  ambience.open_air.openness =
      static_cast<float>(in.GetInt(Width(kOpennessSteps))) / kOpennessSteps;
  ambience.open_air.direction = ReadMeanDirection(in);
  Spectra spectra(0);
  if (in.GetFlag()) ambience.standing = ReadLate(spectra, in);
  return ambience;
}

}  // namespace earshot::compact
