#pragma once

#include <algorithm>

#include "packet/compact/change.h"

namespace earshot::compact {

// What a receiver probably has of something that is sent again and again, and how badly it needs it
// again. Nothing is acknowledged, so a part of each change is still owed after it has been sent.
class Copy {
 public:
  // What does not change is sent again at intervals that double.
  static constexpr float kFirstRefreshSeconds = 0.25f;
  static constexpr float kLastRefreshSeconds = 4;

  void Age(float elapsed_s) { age_s_ += elapsed_s; }

  void Compare(const Sketch& now, const Floats& total) {
    if (!is_sent_) return;
    const float change = Change(sent_, now, total);
    if (change - change_ >= kSuddenChange) alarms_ = kAlarms;
    change_ = change;
  }

  void MarkSent(const Sketch& now) {
    alarms_ = std::max(alarms_ - 1, 0);
    doubt_ = (alarms_ > 0 ? kSuddenDoubt : kDoubt) * Owed();
    refresh_s_ = change_ > 0 ? kFirstRefreshSeconds : std::min(2 * refresh_s_, kLastRefreshSeconds);
    sent_ = now;
    is_sent_ = true;
    change_ = age_s_ = 0;
  }

  [[nodiscard]] float Owed() const { return change_ + doubt_; }
  [[nodiscard]] bool IsNews() const { return change_ > 0 || doubt_ > kWorthRepeating; }
  [[nodiscard]] bool IsDue(float longest_s = kLastRefreshSeconds) const {
    return IsNews() || age_s_ >= std::min(refresh_s_, longest_s);
  }
  // New, or changed all at once, and not yet repeated.
  [[nodiscard]] bool IsSudden() const { return alarms_ > 0; }

  // Grows without limit while it waits, so that nothing starves.
  [[nodiscard]] float Urgency(float also_owed = 0) const {
    const float haste = !is_sent_ ? 8 : IsSudden() ? 4 : 1;
    return haste * (Owed() + also_owed + 3 * age_s_ * age_s_) * (age_s_ + 0.3f);
  }

  [[nodiscard]] float change() const { return change_; }
  [[nodiscard]] float age_s() const { return age_s_; }
  [[nodiscard]] bool is_sent() const { return is_sent_; }

 private:
  static constexpr float kSuddenChange = 24;  // 6 dB.
  static constexpr int kAlarms = 3;           // It is sent that many times.
  static constexpr float kSuddenDoubt = 0.3f;
  static constexpr float kDoubt = 0.1f;
  static constexpr float kWorthRepeating = 0.4f;

  float change_ = kMaxChange;
  float doubt_ = 0;
  float age_s_ = 0;
  float refresh_s_ = kFirstRefreshSeconds;
  int alarms_ = kAlarms;
  bool is_sent_ = false;
  Sketch sent_;
};

}  // namespace earshot::compact
