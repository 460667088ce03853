#include "client/mixer/efx.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "client/mixer/image_sources.h"
#include "client/mixer/shelves.h"
#include "packet/usable.h"

namespace earshot {
namespace {

using namespace usable;

// Up to this decay time the reverb's lines are in proportion to it, as a room's size would be.
constexpr float kFullDensitySeconds = 2;

// Arrivals of one sort, added up. The rest is weighted by their energy.
struct Blend {
  void Take(const BandValues& more, float delay_s, const Direction& direction) {
    const float weight = Sum(more);
    Add(more, 1, energy);
    delays_s += weight * Clamp(delay_s, 0, kMaxDelaySeconds);
    for (int axis = 0; axis < 3; ++axis) toward[axis] += weight * Clamp(direction[axis], -1, 1);
  }

  [[nodiscard]] float Mean(float sum) const { return sum / std::max(Sum(energy), kMinEnergy); }

  BandValues energy{};
  float delays_s = 0;
  Direction toward{};
};

float Dot(const Direction& a, const Direction& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// To the right, top and front of the space.
Direction InSpace(const Direction& v, const Space& space) {
  const auto along = [&](const Vector& axis) {
    return static_cast<float>(v[0] * axis[0] + v[1] * axis[1] + v[2] * axis[2]);
  };
  return {along(space.right), along(space.up), along(space.forward)};
}

Direction UnitCross(const Direction& a, const Direction& b) {
  Direction v = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
  const float length = std::sqrt(Dot(v, v));
  for (float& part : v) part /= length;
  return v;
}

std::array<float, 3> Pan(const Blend& blend, const EfxListener& listener) {
  Direction pan = InSpace(blend.toward, listener.space);
  const Direction forward = InSpace(listener.forward, listener.space);
  const Direction right = UnitCross(InSpace(listener.up, listener.space), forward);
  const Direction up = UnitCross(forward, right);
  if (Dot(up, up) > 0.5f) pan = {Dot(pan, right), Dot(pan, up), Dot(pan, UnitCross(right, up))};
  for (float& part : pan) part = blend.Mean(part);
  const float length = std::sqrt(Dot(pan, pan));
  if (!std::isfinite(length)) return {};
  for (float& part : pan) part /= std::max(length, 1.0f);
  return pan;
}

BandValues ReflectedEnergy(const Packet& packet, const HeardSource& source) {
  BandValues energy = source.has_late ? UsableEnergy(source.late.energy) : BandValues{};
  for (const Path& path : PathsWithin(packet, source)) {
    if (path.kind == PathKind::kReflected) Add(UsableEnergy(path.energy), 1, energy);
  }
  return energy;
}

// The energy that comes out of each half of a reverb at a gain of 1.
struct Yield {
  float early = 1;
  BandValues late = {1, 1, 1, 1, 1, 1, 1, 1};
};

// The constants are measured, in stereo, against a dry source in the plane of the loudspeakers.
// OpenAL Soft scales its lines' input for the mean decay time up to 20 kHz, and before 1.24 it took
// their output after a round's loss.
Yield YieldOf(const EfxReverb& reverb) {
  if (reverb.driver == EfxDriver::kNominal) return {};
  const bool is_old = reverb.driver == EfxDriver::kOpenAlSoftBefore124;
  const float round_s = 0.18f * std::cbrt(reverb.density);
  const auto kept = [&](float decay_s) { return std::pow(1e-6f, round_s / decay_s); };
  const float fed = 1 - kept(reverb.decay_time_s * (0.25f + 0.75f * reverb.decay_hf_ratio));
  const BandValues decay_s = mixer::DecayTimes(reverb);
  Yield yield = {.early = is_old ? 1.4f : 1.6f};
  for (int band = 0; band < kBandCount; ++band) {
    const float share = kept(decay_s[band]);
    yield.late[band] = fed / (1 - share) * (is_old ? 1.6f * share : 0.87f);
  }
  return yield;
}

// For a send of 1, before the reverb's own filter and gain.
BandValues Unfiltered(const EfxReverb& reverb) {
  const Yield yield = YieldOf(reverb);
  BandValues energy;
  energy.fill(yield.early * reverb.reflections_gain * reverb.reflections_gain);
  Add(yield.late, reverb.late_reverb_gain * reverb.late_reverb_gain, energy);
  return energy;
}

// What turns `has` into `wants`.
EfxFilter FitRatio(const BandValues& wants, const BandValues& has) {
  // No filter can raise a band, and one that is all but shut must not pull the others up.
  const float least = std::max(1e-6f * Peak(has), kMinEnergy);
  BandValues ratio;
  for (int band = 0; band < kBandCount; ++band)
    ratio[band] = wants[band] / std::max(has[band], least);
  EfxFilter filter = mixer::FitFilter(UsableEnergy(ratio));
  BandValues result = mixer::Response(filter);
  for (int band = 0; band < kBandCount; ++band) result[band] *= has[band];
  filter.gain = Sum(result) > 0 ? filter.gain * std::sqrt(Sum(wants) / Sum(result)) : 0;
  return filter;
}

}  // namespace

EfxDriver EfxDriverOf(std::string_view version) {
  constexpr std::string_view kMark = "ALSOFT ";
  const std::size_t at = version.find(kMark);
  if (at == std::string_view::npos) return EfxDriver::kNominal;
  version.remove_prefix(at + kMark.size());
  if (!version.starts_with("1.")) return EfxDriver::kOpenAlSoft;
  int minor = 0;
  std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  return minor < 24 ? EfxDriver::kOpenAlSoftBefore124 : EfxDriver::kOpenAlSoft;
}

EfxReverb ToEfxReverb(const Packet& packet, const EfxListener& listener, EfxDriver driver) {
  Blend early;
  Blend late;
  BandValues decays_s{};
  const auto take_tail = [&](const LateReverb& tail, float first_s) {
    const BandValues energy = UsableEnergy(tail.energy);
    late.Take(energy, tail.onset_s - first_s, tail.direction);
    for (int band = 0; band < kBandCount; ++band) {
      const float slow = Clamp(tail.slow_energy[band], 0, energy[band]);
      decays_s[band] += (energy[band] - slow) * UsableDecay(tail.decay_s[band]) +
                        slow * UsableDecay(tail.slow_decay_s[band]);
    }
  };
  take_tail(packet.standing, 0);
  // Sends can only cut, so the reverb is as loud as the loudest that it has to carry.
  BandValues loudest = late.energy;
  for (const HeardSource& source : packet.sources) {
    const std::span<const Path> paths = PathsWithin(packet, source);
    const float first_s = paths.empty() ? source.late.onset_s : paths.front().delay_s;
    if (source.has_late) take_tail(source.late, first_s);
    const auto first_echo = std::ranges::find(paths, PathKind::kReflected, &Path::kind);
    for (const Path& path : paths) {
      if (path.kind != PathKind::kReflected) continue;
      early.Take(UsableEnergy(path.energy), first_echo->delay_s - first_s, path.direction);
    }
    const BandValues reflected = ReflectedEnergy(packet, source);
    for (int band = 0; band < kBandCount; ++band) {
      loudest[band] = std::max(loudest[band], reflected[band]);
    }
  }

  EfxReverb reverb = {.driver = driver};
  if (Sum(loudest) == 0) return reverb;
  const float mean_s = late.Mean(Sum(decays_s));
  for (int band = 0; band < kBandCount; ++band) {
    const float energy = late.energy[band];
    decays_s[band] = UsableDecay(energy > 0 ? decays_s[band] / energy : mean_s);
  }
  mixer::FitDecay(decays_s, reverb);
  reverb.density = std::pow(Clamp(reverb.decay_time_s / kFullDensitySeconds, 0.1f, 1), 3.0f);
  reverb.reflections_delay_s = Clamp(early.Mean(early.delays_s), 0, 0.3f);
  reverb.late_reverb_delay_s =
      Clamp(late.Mean(late.delays_s) - reverb.reflections_delay_s, 0, 0.1f);
  reverb.reflections_pan = Pan(early, listener);
  reverb.late_reverb_pan = Pan(late, listener);

  constexpr int k1kHz = 4;
  const Yield yield = YieldOf(reverb);
  const float late_share = Sum(late.energy) / (Sum(late.energy) + Sum(early.energy));
  reverb.reflections_gain = std::sqrt((1 - late_share) / yield.early);
  reverb.late_reverb_gain = std::sqrt(late_share / yield.late[k1kHz]);
  const BandValues unfiltered = Unfiltered(reverb);
  const EfxFilter filter = FitRatio(loudest, unfiltered);
  reverb.gain_hf = filter.gain_hf;
  reverb.gain_lf = filter.gain_lf;
  reverb.gain = Clamp(filter.gain, 0, 1);
  const float excess = std::max(1.0f, filter.gain);
  reverb.reflections_gain = Clamp(excess * reverb.reflections_gain, 0, 3.16f);
  reverb.late_reverb_gain = Clamp(excess * reverb.late_reverb_gain, 0, 10);
  return reverb;
}

EfxSource ToEfxSource(const Packet& packet, const HeardSource& source, const EfxReverb& reverb,
                      const EfxListener& listener) {
  Blend dry;
  Blend wet;
  for (const Path& path : PathsWithin(packet, source)) {
    (path.kind == PathKind::kReflected ? wet : dry)
        .Take(UsableEnergy(path.energy), path.delay_s, path.direction);
  }
  if (source.has_late) {
    wet.Take(UsableEnergy(source.late.energy), source.late.onset_s, source.late.direction);
  }
  BandValues carried = mixer::Response({reverb.gain, reverb.gain_hf, reverb.gain_lf});
  const BandValues unfiltered = Unfiltered(reverb);
  for (int band = 0; band < kBandCount; ++band) carried[band] *= unfiltered[band];

  const Blend& heard = Sum(dry.energy) > 0 ? dry : wet;
  EfxSource result = {.direct = mixer::FitFilter(dry.energy),
                      .send = FitRatio(wet.energy, carried),
                      .position = ApparentPosition(packet, heard.toward, heard.Mean(heard.delays_s),
                                                   listener.position, listener.space)};
  result.direct.gain = Clamp(result.direct.gain, 0, 1);
  result.send.gain = Clamp(result.send.gain, 0, 1);
  return result;
}

}  // namespace earshot
