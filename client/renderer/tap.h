#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "client/renderer/clock.h"
#include "client/renderer/delay_line.h"
#include "client/renderer/glide.h"
#include "client/renderer/pace.h"
#include "client/renderer/plan.h"
#include "client/renderer/tap_bank.h"

namespace earshot::render {

// One path of one voice: how its delay, direction and colour move from each value to the next. The
// audio itself is the bank's work.
class Tap {
 public:
  // Which of its voice's levels applies. A steered tap is the straight path under local positions.
  enum Role : std::uint8_t { kSteered, kDry, kEarly, kRoleCount };

  // What the voice as a whole adds, in each quantum.
  struct Mix {
    std::array<float, kRoleCount> levels{};
    float centred = 0;           // The share of the dry paths that has no direction.
    double earliest_frames = 0;  // No course counts as shorter.
    double advance_frames = 0;   // Then taken off all of them.
    double longest_frames = 0;
  };

  // Takes a place in `bank`, until Remove.
  Tap(const PathPlan& path, Role role, bool at_once, TapBank& bank, const Clock& clock);
  void Remove() { bank_->Remove(handle_); }

  // Whether it can glide to `path`. If not, the two are cross-faded.
  [[nodiscard]] bool CanFollow(const PathPlan& path, Role role, const Clock& clock) const;

  // Acts only on what has changed. The delay always glides.
  void Follow(const PathPlan& path, bool at_once, const Clock& clock);

  void FadeOut() { is_live_ = false; }

  // Call each once in every quantum, in this order.
  void AdvanceCourse() { course_frames_ = course_.Next()[0]; }
  void AdvanceDelay(const Mix& mix, const Clock& clock);
  void Steer(const Mix& mix, const Clock& clock, DelayLine& line);

  [[nodiscard]] std::uint32_t path_id() const { return path_id_; }
  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] bool is_live() const { return is_live_; }
  [[nodiscard]] bool has_faded_out() const { return !is_live_ && fade_ == 0; }
  // The path's delay as it glides, and the delay that is heard.
  [[nodiscard]] double course_frames() const { return course_frames_; }
  [[nodiscard]] double delay_frames() const { return delay_frames_; }

 private:
  [[nodiscard]] float DelayChangeSeconds(const PathPlan& path, const Clock& clock) const;

  TapBank* bank_;
  TapBank::Handle handle_;
  std::uint32_t path_id_;
  Role role_;
  bool is_light_;
  bool is_live_ = true;
  bool is_new_ = true;
  float fade_;
  Pace pace_;

  Glide<double> course_;
  Smoother<double> smoothed_delay_;
  double course_frames_;
  double last_delay_frames_ = 0;
  double delay_frames_ = 0;
  float last_change_frames_ = 0;
  Glide<float, 3> direction_;

  Revision tone_;
  // The equalizer's gain moves by ratios, as the levels of its shelves do.
  float gain_;
  float gain_target_;
  float gain_ratio_ = 1;
  int gain_quanta_ = 0;

  // From the last Mix while it was live.
  float level_ = 0;
  float centred_ = 0;
  double shift_frames_ = 0;
};

inline void Tap::AdvanceDelay(const Mix& mix, const Clock& clock) {
  if (is_live_) {
    shift_frames_ = std::max(mix.earliest_frames - course_frames_, 0.0) - mix.advance_frames;
  }
  const double wanted = std::min(std::max(course_frames_ + shift_frames_, 0.0), mix.longest_frames);
  if (std::exchange(is_new_, false)) delay_frames_ = smoothed_delay_.Next(wanted, 1);
  last_delay_frames_ = delay_frames_;
  delay_frames_ = std::min(std::max(smoothed_delay_.Next(wanted, clock.delay_smoothing()),
                                    last_delay_frames_ - DelayLine::kMaxChangeFrames),
                           last_delay_frames_ + DelayLine::kMaxChangeFrames);
}

inline void Tap::Steer(const Mix& mix, const Clock& clock, DelayLine& line) {
  if (is_live_) {
    level_ = mix.levels[role_];
    centred_ = role_ == kEarly ? 0 : mix.centred;
  }
  if (gain_quanta_ > 1) {
    --gain_quanta_;
    gain_ *= gain_ratio_;
  } else {
    gain_ = gain_target_;
  }
  float gain = gain_ * level_;
  if (fade_ < 1 || !is_live_) {
    fade_ = std::clamp(fade_ + (is_live_ ? clock.fade_step() : -clock.fade_step()), 0.0f, 1.0f);
    gain *= fade_ * fade_ * (3 - 2 * fade_);
  }
  const auto change = static_cast<float>(delay_frames_ - last_delay_frames_);
  const float speed_up = change - std::exchange(last_change_frames_, change);
  bank_->Steer(handle_, line.Aim(last_delay_frames_, delay_frames_, speed_up), direction_.Next(),
               gain, centred_);
}

}  // namespace earshot::render
