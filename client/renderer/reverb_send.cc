#include "client/renderer/reverb_send.h"

#include <cstdlib>

namespace earshot::render {
namespace {

// Moving the onset disturbs a sustained sound, so it stays while it is within a tenth of its goal.
constexpr int kOnsetSlackDivisor = 10;

template <std::size_t N>
void Approach(const std::array<float, N>& target, float share, std::array<float, N>& values) {
  for (std::size_t i = 0; i < N; ++i) values[i] = (1 - share) * values[i] + share * target[i];
}

}  // namespace

void ReverbSend::Follow(const std::optional<LatePlan>& late, int glide_quanta) {
  const bool was_silent = !has_late_ && glide_quanta_ == 0;
  has_late_ = late.has_value();
  if (!late && was_silent) return;
  glide_quanta_ = glide_quanta;
  if (late) {
    target_ = late->gains;
    wanted_onset_ = late->onset_frames;
  } else {
    target_.bands = {};
  }
  if (was_silent) {
    onset_ = wanted_onset_;
    crossfade_quanta_ = 0;
    splitter_state_ = {};
    gains_.components = target_.components;
  }
  if (glide_quanta == 0) gains_ = target_;
}

void ReverbSend::ReadAtOnset(DelayLine& line, const Pace& pace, Block& output) {
  if (crossfade_quanta_ == 0 &&
      std::abs(wanted_onset_ - onset_) > wanted_onset_ / kOnsetSlackDivisor) {
    old_onset_ = onset_;
    onset_ = wanted_onset_;
    crossfade_quanta_ = pace.fade_quanta();
  }
  line.Read(onset_, output);
  if (crossfade_quanta_ == 0) return;

  Block difference;
  line.Read(old_onset_, difference);
  AddScaled(output.data(), -1, -1, difference);
  const float step = 1.0f / pace.fade_quanta();
  --crossfade_quanta_;
  AddScaled(difference.data(), (crossfade_quanta_ + 1) * step, crossfade_quanta_ * step, output);
}

void ReverbSend::Process(DelayLine& line, const Pace& pace, Reverb& reverb) {
  if (!has_late_ && glide_quanta_ == 0) return;
  Block input;
  ReadAtOnset(line, pace, input);
  BandBlocks bands;
  SplitBands(reverb.splitter(), splitter_state_, input, bands);

  const float share = glide_quanta_ == 0 ? 1 : 1.0f / glide_quanta_--;
  const auto components_from = gains_.components;
  Approach(target_.components, share, gains_.components);
  for (int decay = 0; decay < kDecayCount; ++decay) {
    const BandValues from = gains_.bands[decay];
    BandValues& to = gains_.bands[decay];
    Approach(target_.bands[decay], share, to);
    if (from == BandValues{} && to == BandValues{}) continue;

    Block sum{};
    for (int band = 0; band < kBandCount; ++band) {
      if (from[band] == 0 && to[band] == 0) continue;
      AddScaled(bands[band].data(), from[band], to[band], sum);
    }
    for (int i = 0; i < kComponentCount; ++i) {
      if (components_from[i] == 0 && gains_.components[i] == 0) continue;
      AddScaled(sum.data(), components_from[i], gains_.components[i], reverb.Input(decay, i));
    }
  }
}

}  // namespace earshot::render
