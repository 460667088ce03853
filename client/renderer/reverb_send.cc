#include "client/renderer/reverb_send.h"

#include <algorithm>
#include <cstdlib>

namespace earshot::render {
namespace {

// Moving the onset disturbs a sustained sound, so it stays while it is within a tenth of its goal,
// up to this much.
constexpr float kOnsetSlackSeconds = 0.008f;

template <std::size_t N>
void Approach(const std::array<float, N>& target, float share, std::array<float, N>& values) {
  for (std::size_t i = 0; i < N; ++i) values[i] = (1 - share) * values[i] + share * target[i];
}

// Fills `ramps` with the gains that are not zero throughout, and returns those.
template <std::size_t N, typename BlockOf>
std::span<const RampedBlock> Ramps(const std::array<float, N>& from, const std::array<float, N>& to,
                                   std::array<RampedBlock, N>& ramps, BlockOf block_of) {
  std::size_t count = 0;
  for (int i = 0; i < static_cast<int>(N); ++i) {
    if (from[i] != 0 || to[i] != 0) ramps[count++] = {block_of(i), from[i], to[i]};
  }
  return std::span(ramps).first(count);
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
  const int slack = std::min(wanted_onset_ / 10, pace.Quanta(kOnsetSlackSeconds) * kQuantum);
  if (crossfade_quanta_ == 0 && std::abs(wanted_onset_ - onset_) > slack) {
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
  const SendGains from = gains_;
  Approach(target_.components, share, gains_.components);
  for (int decay = 0; decay < kDecayCount; ++decay) {
    Approach(target_.bands[decay], share, gains_.bands[decay]);
  }
  for (int decay = 0; decay < kDecayCount; ++decay) {
    if (IsZero(from.bands[decay]) && IsZero(gains_.bands[decay])) continue;
    std::array<RampedBlock, kBandCount> inputs;
    const auto used_inputs = Ramps(from.bands[decay], gains_.bands[decay], inputs,
                                   [&](int band) { return &bands[band]; });
    std::array<RampedBlock, kComponentCount> outputs;
    SumAndSpread(used_inputs, Ramps(from.components, gains_.components, outputs,
                                    [&](int i) { return &reverb.Input(decay, i); }));
  }
}

}  // namespace earshot::render
