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
      course_frames_(path.delay_frames),
      tone_(path.tone),
      gain_(path.equalizer.gain),
      gain_target_(gain_) {
  if (at_once) bank.SkipRamp(handle_);
  course_.Aim({path.delay_frames}, 0);
  direction_.Aim(path.direction, 0);
}

float Tap::DelayChangeSeconds(const PathPlan& path, const Clock& clock) const {
  return static_cast<float>(std::abs(path.delay_frames - course_.target()[0])) /
         clock.sample_rate_hz();
}

bool Tap::CanFollow(const PathPlan& path, Role role, const Clock& clock) const {
  return path.id == path_id_ && is_live_ && role == role_ && path.equalizer.is_light == is_light_ &&
         !pace_.IsJump(DelayChangeSeconds(path, clock), clock.now_s());
}

void Tap::Follow(const PathPlan& path, bool at_once, const Clock& clock) {
  const bool has_moved = path.delay_frames != course_.target()[0];
  const bool has_turned = path.direction != direction_.target();
  if (has_moved || has_turned) pace_.NoteChange(clock.now_s());
  const auto quanta = [&](float shortest_s) {
    return at_once ? 0
                   : clock.Quanta(std::clamp(pace_.glide_s(), shortest_s, kLongestGlideSeconds));
  };
  if (has_moved) {
    // A packet gives a path as it is now, but what arrives set out one delay ago. Lagging by that
    // gives the Doppler shift of a moving source.
    const float travel_s =
        role_ == kSteered ? 0 : static_cast<float>(path.delay_frames) / clock.sample_rate_hz();
    course_.Aim({path.delay_frames},
                clock.Quanta(pace_.DelayGlideSeconds(DelayChangeSeconds(path, clock)) + travel_s));
  }
  if (has_turned) direction_.Aim(path.direction, quanta(kShortestTurnSeconds));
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

}  // namespace earshot::render
