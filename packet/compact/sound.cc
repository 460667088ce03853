#include "packet/compact/sound.h"

#include <array>
#include <bitset>
#include <cmath>
#include <numbers>

#include "packet/compact/lanes.h"

namespace earshot::compact {
namespace {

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
  const float u = direction[0] / sum;
  const float v = direction[1] / sum;
  float lower_u = u, lower_v = v;
  Unfold(lower_u, lower_v);
  const auto code = [&](float a, float b) {
    const auto scale = static_cast<float>(half);
    return (Round(a * scale) + half) | ((Round(b * scale) + half) << bits);
  };
  // Either half is as likely, so a branch would cost more than working out both.
  out.Put(std::array{code(u, v), code(lower_u, lower_v)}[direction[2] < 0 ? 1 : 0], 2 * bits);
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

// The length of a mean direction goes in even steps of the spread that it stands for.
constexpr float LengthAt(float focus) {
  // (1 - cos x) / 2, by its series.
  const double x = focus * std::numbers::pi / kSpreadSteps;
  double term = -0.5, sum = 0;
  for (int n = 2; n < 24; n += 2) sum += term *= -x * x / (n * (n - 1));
  return static_cast<float>(sum);
}

// Those that are rounded to each step but the first.
constexpr auto kLeastLengths = [] {
  std::array<float, kSpreadSteps + 1> lengths{};
  for (int step = 0; step < kSpreadSteps; ++step) {
    lengths[step] = LengthAt(static_cast<float>(step) + 0.5f);
  }
  lengths.back() = 2;
  return lengths;
}();

void WriteMeanDirection(const Direction& mean, BitWriter& out) {
  const float length =
      Clamp(std::sqrt(mean[0] * mean[0] + mean[1] * mean[1] + mean[2] * mean[2]), 0, 1);
  int focus = 0;
  for (const float least : kLeastLengths) focus += length >= least ? 1 : 0;
  out.Put(focus, Width(kSpreadSteps));
  if (focus > 0) WriteDirection(mean, kDirectionBits, out);
}

Direction ReadMeanDirection(BitReader& in) {
  const auto focus = static_cast<float>(in.GetInt(Width(kSpreadSteps)));
  if (focus == 0) return {};
  const float length = (1 - std::cos(focus * (std::numbers::pi_v<float> / kSpreadSteps))) / 2;
  return ReadDirection(kDirectionBits, length, in);
}

// Of numbers from 1 to 2^24, as Width() - 1.
EARSHOT_INLINE Ints TopBits(const Ints& values) { return (BitsOf(ToFloats(values)) >> 23) - 127; }

// Writes how `row` differs from `last`, from band to band, and leaves it in `last`. This is
// PutSigned() for eight values at once.
void WriteRow(const Ints& row, Ints& last, BitWriter& out) {
  const Ints rise = row - last;
  last = row;
  const Ints step = rise - __builtin_shufflevector(Ints{}, rise, 0, 8, 9, 10, 11, 12, 13, 14);
  const Ints folded = (step + step) ^ (step >> 31);
  const int widths = SumOf(TopBits(2 * folded + 1));
  if (widths == 0) return out.PutFlag(false);
  const int order = std::clamp((widths - 3) / kBandCount, 0, 3);
  const Ints shifted = folded + (1 << order);
  const Ints top = TopBits(shifted);
  const Ints zeros = top - order;
  const Ints values = (2 * (shifted - (1 << top)) + 1) << zeros;
  const Ints counts = zeros + 1 + top;

  Code code = {1u + 2u * order, 3};
  if (code.count + SumOf(counts) <= BitWriter::kMaxPutBits) {
    for (int band = 0; band < kBandCount; ++band) {
      code = code.Then({static_cast<std::uint32_t>(values[band]), counts[band]});
    }
    return out.Put(code);
  }
  out.Put(code);
  for (int band = 0; band < kBandCount; ++band) out.Put(values[band], counts[band]);
}

void ReadRow(int low, int high, Ints& row, BitReader& in) {
  if (!in.GetFlag()) return;
  const int order = in.GetInt(2);
  int difference = 0;
  for (int band = 0; band < kBandCount; ++band) {
    difference += in.GetSigned(order);
    row[band] = in.Within(row[band] + difference, low, high);
  }
}

// Codes a run of spectra, each against the one before.
class Spectra {
 public:
  explicit Spectra(int grain) : grain_(grain) {}

  void Write(const BandValues& raw, BitWriter& out) {
    const Floats energy = LoadEnergy(raw);
    const Floats octaves = Log2(Max(energy, Splat(kMinEnergy)));
    const float peak = PeakOf(octaves);
    const int gain = Round(peak * kGainStepsPerOctave);
    out.PutSigned(gain - gain_, kGainOrder);
    gain_ = gain;
    const Ints silent = Ints{} + (kSilentShape >> grain_);
    const float steps = static_cast<float>(2 * kShapeStepsPerOctave >> grain_) / 2;
    const Ints under = Truncated((peak - octaves) * steps + 0.5f);
    WriteRow(energy > 0 ? Min(under, silent) : silent, shape_, out);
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
  Ints shape_{};
};

void WriteDecays(const BandValues& decay_s, int grain, Ints& last, BitWriter& out) {
  const auto steps = static_cast<float>(kDecayStepsPerOctave >> grain);
  // The offset makes them positive, so that they are rounded down.
  const Floats raised = Log2(LoadDecay(decay_s)) * steps + (kDecayLimit + 0.5f);
  WriteRow(Truncated(raised) - kDecayLimit, last, out);
}

BandValues ReadDecays(int grain, Ints& last, BitReader& in) {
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
  Ints decays{};
  WriteDecays(late.decay_s, spectra.grain(), decays, out);

  const Floats slow_lanes = Load(late.slow_decay_s) > 0 ? LoadEnergy(late.slow_energy) : Floats{};
  const bool has_slow = PeakOf(slow_lanes) > 0;
  out.PutFlag(has_slow);
  if (!has_slow) return;
  BandValues slow;
  Store(slow_lanes, slow);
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
  Ints decays{};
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

EARSHOT_WIDE void WriteStraight(const Path* path, int grain, BitWriter& out) {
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

EARSHOT_WIDE void WriteBody(const Body& body, int grain, BitWriter& out) {
  WriteGrain(grain, out);
  Spectra spectra(grain);
  out.PutFlag(body.late.has_value());
  if (body.late) WriteLate(*body.late, spectra, out);
  out.PutGolomb(static_cast<std::uint32_t>(body.paths.size()), 2);
  int delay = 0;
  for (const Path& path : body.paths) {
    out.Put(
        Code{path.id, Width(kMaxPathId)}.Then(Golomb(3 - (static_cast<int>(path.kind) & 3), 0)));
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
