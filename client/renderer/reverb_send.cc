#include "client/renderer/reverb_send.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace earshot::render {
namespace {

// Moving the onset disturbs a sustained sound, so it stays while it is within a tenth of its goal,
// up to this much.
constexpr float kOnsetSlackSeconds = 0.008f;
// A tail whose data comes this late is still given the start of the sound.
constexpr float kLatestStartSeconds = 0.05f;
constexpr float kGlideSeconds = 0.125f;

}  // namespace

bool ReverbSend::SetOnset(int onset_frames, std::int64_t age_frames, const Clock& clock) {
  wanted_onset_ = onset_frames;
  if (!IsUnheard(age_frames)) return false;
  const bool is_in_time =
      age_frames <= onset_frames ||
      (is_on() &&
       age_frames - onset_frames <= std::int64_t{kQuantum} * clock.Quanta(kLatestStartSeconds));
  onset_ = is_in_time ? std::max(onset_frames, static_cast<int>(age_frames)) : onset_frames;
  crossfade_quanta_ = 0;
  if (!is_in_time) bands_ = {};
  return is_in_time;
}

void ReverbSend::ListBands() {
  for (int decay = 0; decay < kDecayCount; ++decay) {
    unsigned used = 0;
    for (int band = 0; band < kBandCount; ++band) {
      used |=
          std::abs(bands_[decay][band]) + std::abs(target_bands_[decay][band]) > 0 ? 1u << band : 0;
    }
    used_bands_[decay] = static_cast<std::uint8_t>(used);
  }
}

void ReverbSend::StartGlide(bool at_once, const Clock& clock) {
  glide_quanta_ = at_once ? 0 : clock.Quanta(kGlideSeconds);
  if (at_once) {
    bands_ = target_bands_;
    components_ = route_.gains;
    level_ = -1;
  }
  ListBands();
}

void ReverbSend::Follow(const LatePlan& late, const BandValues& gains, bool at_once,
                        const Clock& clock, Reverb& reverb) {
  weight_ = std::accumulate(late.reverb.energy.begin(), late.reverb.energy.end(), 0.0f);
  route_ = reverb.RouteFor(late.reverb.direction, weight_ * level_ * level_,
                           is_on() ? route_.beam : Route::kNoBeam);
  if (!is_on()) {
    splitter_state_ = {};
    components_ = route_.gains;
  }
  has_late_ = true;
  for (int decay = 0; decay < kDecayCount; ++decay) {
    for (int band = 0; band < kBandCount; ++band) {
      target_bands_[decay][band] = late.sends[decay][band] * gains[band];
    }
  }
  StartGlide(at_once, clock);
}

void ReverbSend::Stop(std::int64_t age_frames, const Clock& clock) {
  const bool at_once = IsUnheard(age_frames);
  has_late_ = false;
  target_bands_ = {};
  StartGlide(at_once, clock);
}

const float* ReverbSend::ReadAtOnset(DelayLine& line, const Clock& clock, Block& scratch) {
  const int error = std::abs(wanted_onset_ - onset_);
  if (crossfade_quanta_ == 0 &&
      (error > wanted_onset_ / 10 || error > kOnsetSlackSeconds * clock.sample_rate_hz())) {
    old_onset_ = onset_;
    onset_ = wanted_onset_;
    crossfade_quanta_ = clock.fade_quanta();
  }
  if (crossfade_quanta_ == 0) return line.Read(onset_);

  const float from = static_cast<float>(crossfade_quanta_--) / clock.fade_quanta();
  const float to = static_cast<float>(crossfade_quanta_) / clock.fade_quanta();
  scratch = {};
  AddScaled(line.Read(old_onset_), from, to, scratch);
  AddScaled(line.Read(onset_), 1 - from, 1 - to, scratch);
  return scratch.data();
}

void ReverbSend::Process(DelayLine& line, float level, const Clock& clock, const Upcoming& upcoming,
                         Reverb& reverb) {
  if (!is_on()) return;
  Block scratch;
  BandBlocks bands;
  SplitBands(reverb.splitter(), splitter_state_, ReadAtOnset(line, clock, scratch), upcoming,
             bands);
  if (glide_quanta_ == 0 && reverb.HasStrayed(route_)) {
    route_ = reverb.RouteFor(route_.direction, weight_ * level * level, route_.beam);
    StartGlide(false, clock);
  }
  reverb.Pull(route_, weight_ * level * level);

  const bool glide_ends = glide_quanta_ == 1;
  const float share = glide_quanta_ == 0 ? 1 : 1.0f / glide_quanta_--;
  const auto approach = [&](float& value, float target) {
    return value = target + (1 - share) * (value - target);
  };
  if (level_ < 0) level_ = level;
  std::array<RampedBlock, kComponentCount> outputs;
  std::array<int, kComponentCount> components;
  std::size_t output_count = 0;
  for (int i = 0; i < kComponentCount; ++i) {
    const float from = level_ * components_[i];
    const float to = level * approach(components_[i], route_.gains[i]);
    if (from == 0 && to == 0) continue;
    components[output_count] = i;
    outputs[output_count++] = {nullptr, from, to};
  }
  level_ = level;

  for (int decay = 0; decay < kDecayCount; ++decay) {
    if (used_bands_[decay] == 0) continue;
    std::array<RampedBlock, kBandCount> inputs;
    std::size_t input_count = 0;
    for (unsigned left = used_bands_[decay]; left != 0; left &= left - 1) {
      const int band = std::countr_zero(left);
      float& gain = bands_[decay][band];
      const float from = gain;
      inputs[input_count++] = {&bands[band], from, approach(gain, target_bands_[decay][band])};
    }
    for (std::size_t i = 0; i < output_count; ++i) {
      outputs[i].block = &reverb.Input(decay, components[i]);
    }
    SumAndSpread(std::span(inputs).first(input_count), std::span(outputs).first(output_count));
  }
  if (glide_ends) ListBands();
}

}  // namespace earshot::render
