#include "client/renderer/tap_bank.h"

#include <algorithm>
#include <cmath>

namespace earshot::render {
namespace {

// Aims a gliding value at `next`, starting from where it is now.
template <typename T>
void Retarget(T next, float share, T& target, T& offset) {
  offset = target + share * offset - next;
  target = next;
}

}  // namespace

TapBank::TapBank(int capacity) : batches_((capacity + kLanes - 1) / kLanes) {}

TapBank::Handle TapBank::Add(DelayLine& line, const PathPlan& path, int fade_quanta) {
  while (batches_[first_open_].used == kLanes) ++first_open_;
  end_ = std::max(end_, first_open_ + 1);
  Batch& batch = batches_[first_open_];
  const int lane =
      static_cast<int>(std::ranges::find(batch.taps, nullptr, &Tap::line) - batch.taps.begin());
  ++batch.used;
  batch.taps[lane] = {.line = &line,
                      .delay_target = path.delay_frames,
                      .direction_target = path.direction,
                      .gain_target = path.equalizer.gain,
                      .gain = path.equalizer.gain,
                      .half_smoothed_delay = path.delay_frames,
                      .delay = path.delay_frames,
                      .fade = fade_quanta == 0 ? 1.0f : 0.0f,
                      .fade_step = 1.0f / std::max(fade_quanta, 1)};
  for (int i = 0; i < kShelfCount; ++i) {
    SetLane(batch.shelves.target[i], lane, path.equalizer.shelves[i]);
    batch.shelves.state[i].s1[lane] = batch.shelves.state[i].s2[lane] = 0;
  }
  return first_open_ * kLanes + lane;
}

void TapBank::Glide(Handle handle, const PathPlan& path, int quanta) {
  Batch& batch = batches_[handle / kLanes];
  const int lane = handle % kLanes;
  Tap& tap = batch.taps[lane];
  Retarget(path.delay_frames, tap.share, tap.delay_target, tap.delay_offset);
  for (int axis = 0; axis < 3; ++axis) {
    Retarget(path.direction[axis], tap.share, tap.direction_target[axis],
             tap.direction_offset[axis]);
  }
  for (int i = 0; i < kShelfCount; ++i) {
    const Section<float>& next = path.equalizer.shelves[i];
    Section<Lanes>& target = batch.shelves.target[i];
    Section<Lanes>& offset = batch.shelves.offset[i];
    Retarget(next.keep, tap.share, target.keep[lane], offset.keep[lane]);
    Retarget(next.a2, tap.share, target.a2[lane], offset.a2[lane]);
    Retarget(next.c1, tap.share, target.c1[lane], offset.c1[lane]);
    Retarget(next.c2, tap.share, target.c2[lane], offset.c2[lane]);
  }
  tap.share = 1;
  tap.share_step = 1.0f / quanta;
  tap.gain_target = path.equalizer.gain;
  tap.gain_ratio = std::pow(tap.gain_target / tap.gain, tap.share_step);
}

void TapBank::FadeOut(Handle handle, int quanta) {
  batches_[handle / kLanes].taps[handle % kLanes].fade_step = -1.0f / quanta;
}

bool TapBank::HasFadedOut(Handle handle) const {
  const Tap& tap = batches_[handle / kLanes].taps[handle % kLanes];
  return tap.fade_step < 0 && tap.fade == 0;
}

void TapBank::Remove(Handle handle) {
  Batch& batch = batches_[handle / kLanes];
  batch.taps[handle % kLanes] = {};
  batch.gains_to[handle % kLanes] = {};
  --batch.used;
  first_open_ = std::min(first_open_, handle / kLanes);
  while (end_ > 0 && batches_[end_ - 1].used == 0) --end_;
}

double TapBank::Tap::Advance(float smoothing) {
  share = share > 1.5f * share_step ? share - share_step : 0;
  gain = share == 0 ? gain_target : gain * gain_ratio;
  fade = std::clamp(fade + fade_step, 0.0f, 1.0f);
  const double gliding = std::max(0.0, delay_target + share * delay_offset);
  half_smoothed_delay += smoothing * (gliding - half_smoothed_delay);
  delay += std::clamp(smoothing * (half_smoothed_delay - delay), -DelayLine::kMaxChangeFrames,
                      DelayLine::kMaxChangeFrames);
  return delay;
}

BusFrame TapBank::Tap::BusGains(const Panner& panner) const {
  Direction direction;
  for (int axis = 0; axis < 3; ++axis) {
    direction[axis] = direction_target[axis] + share * direction_offset[axis];
  }
  return panner.Pan(direction, gain * fade);
}

void TapBank::Steer(const Panner& panner, float smoothing, Batch& batch) {
  static constexpr std::array<float, std::size_t{2} * kQuantum> kSilence{};
  batch.gains_from = batch.gains_to;
  for (int lane = 0; lane < kLanes; ++lane) {
    Tap& tap = batch.taps[lane];
    if (tap.line == nullptr) {
      batch.cursors.samples[lane] = kSilence.data();
      batch.cursors.start[lane] = batch.cursors.step[lane] = 0;
      continue;
    }
    if (tap.is_new) batch.gains_from[lane] = tap.BusGains(panner);
    tap.is_new = false;
    batch.share_from[lane] = tap.share;
    const double delay_from = tap.delay;
    tap.line->Aim(delay_from, tap.Advance(smoothing), lane, batch.cursors);
    batch.share_to[lane] = tap.share;
    batch.gains_to[lane] = tap.BusGains(panner);
  }
}

void TapBank::Process(const Panner& panner, const Pace& pace, Bus& bus) {
  // Steering one batch ahead lets its samples come from memory while the one before is computed.
  const auto steer_next = [&](int index) {
    while (index < end_ && batches_[index].used == 0) ++index;
    if (index < end_) Steer(panner, pace.smoothing(), batches_[index]);
    return index;
  };
  for (int index = steer_next(0); index < end_;) {
    Batch& batch = batches_[index];
    index = steer_next(index + 1);
    LaneBlock signal;
    ReadTaps(batch.cursors, index < end_ ? batches_[index].cursors : batch.cursors, signal);
    Equalize(batch.shelves, batch.share_from, batch.share_to, signal);
    MixToBus(signal, batch.gains_from, batch.gains_to, panner.bus_channels(), bus);
  }
}

}  // namespace earshot::render
