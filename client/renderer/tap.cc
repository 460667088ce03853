#include "client/renderer/tap.h"

#include <cmath>

namespace earshot::render {
namespace {

// However seldom a path changes, its direction and colour must not lag by more than this.
constexpr float kLongestGlideSeconds = 0.25f;
constexpr float kShortestTurnSeconds = 0.015f;
constexpr float kShortestToneSeconds = 0.06f;

}  // namespace

Tap::Tap(const PathPlan& path, Role role, bool at_once, TapBank& bank, const Clock& clock)
    : bank_(&bank),
      handle_(bank.Add(path.equalizer)),
      path_id_(path.id),
      role_(role),
      is_light_(path.equalizer.is_light),
      fade_(at_once ? 1 : 0),
      pace_(role == kSteered ? Pace::OfGameFrames(clock.now_s()) : Pace::OfPackets(clock.now_s())),
      tone_(path.tone),
      gain_(path.equalizer.gain),
      gain_target_(gain_) {
  if (at_once) bank.SkipRamp(handle_);
  course_.Aim(path.delay_frames, 0);
  for (int axis = 0; axis < 3; ++axis) direction_[axis].Aim(path.direction[axis], 0);
}

float Tap::DelayChangeSeconds(const PathPlan& path, const Clock& clock) const {
  return static_cast<float>(std::abs(path.delay_frames - course_.target())) /
         clock.sample_rate_hz();
}

bool Tap::CanFollow(const PathPlan& path, Role role, const Clock& clock) const {
  return path.id == path_id_ && is_live_ && role == role_ && path.equalizer.is_light == is_light_ &&
         !pace_.IsJump(DelayChangeSeconds(path, clock), clock.now_s());
}

void Tap::Follow(const PathPlan& path, bool at_once, const Clock& clock) {
  const bool has_moved = path.delay_frames != course_.target();
  const bool has_turned =
      path.direction !=
      Direction{direction_[0].target(), direction_[1].target(), direction_[2].target()};
  if (has_moved || has_turned) pace_.NoteChange(clock.now_s());
  const auto quanta = [&](float shortest_s) {
    return at_once ? 0
                   : clock.Quanta(std::clamp(pace_.glide_s(), shortest_s, kLongestGlideSeconds));
  };
  if (has_moved) {
    course_.Aim(path.delay_frames,
                clock.Quanta(pace_.DelayGlideSeconds(DelayChangeSeconds(path, clock))));
  }
  if (has_turned) {
    const int turn_quanta = quanta(kShortestTurnSeconds);
    for (int axis = 0; axis < 3; ++axis) direction_[axis].Aim(path.direction[axis], turn_quanta);
  }
  if (path.tone != tone_ || path.equalizer.gain != gain_target_) {
    tone_ = path.tone;
    gain_target_ = path.equalizer.gain;
    gain_quanta_ = quanta(kShortestToneSeconds);
    gain_ratio_ = std::pow(gain_target_ / gain_, 1.0f / std::max(gain_quanta_, 1));
    bank_->Retune(handle_, path.equalizer, gain_quanta_);
  }
  if (at_once) {
    fade_ = 1;
    bank_->SkipRamp(handle_);
  }
}

void Tap::Steer(const Mix& mix, const Clock& clock, DelayLine& line) {
  const double course = course_.value();
  const float fade_step = 1.0f / clock.fade_quanta();
  if (is_live_) {
    level_ = mix.levels[role_];
    centred_ = role_ == kEarly ? 0 : mix.centred;
    shift_frames_ = std::max(course, mix.earliest_frames) - mix.advance_frames - course;
    fade_ = std::min(fade_ + fade_step, 1.0f);
  } else {
    fade_ = std::max(fade_ - fade_step, 0.0f);
  }
  gain_quanta_ = std::max(gain_quanta_ - 1, 0);
  gain_ = gain_quanta_ == 0 ? gain_target_ : gain_ * gain_ratio_;

  const double wanted = std::clamp(course + shift_frames_, 0.0, mix.longest_frames);
  const double smoothed = smoothed_delay_.Next(wanted, is_new_ ? 1 : clock.delay_smoothing());
  const double from = is_new_ ? wanted : delay_frames_;
  delay_frames_ =
      std::clamp(smoothed, from - DelayLine::kMaxChangeFrames, from + DelayLine::kMaxChangeFrames);
  is_new_ = false;
  bank_->Steer(handle_, line.Aim(from, delay_frames_),
               {direction_[0].Next(), direction_[1].Next(), direction_[2].Next()},
               gain_ * level_ * fade_ * fade_ * (3 - 2 * fade_), centred_);
}

}  // namespace earshot::render
