#pragma once

#include <algorithm>
#include <cmath>

namespace earshot::render {

// Learns how often one value changes, and from that how quickly to follow it.
class Pace {
 public:
  static Pace OfPackets(double now_s) { return {0.1f, 1.5f, now_s}; }
  static Pace OfGameFrames(double now_s) { return {0.02f, 0.1f, now_s}; }

  void NoteChange(double now_s) {
    const float gap_s = std::min(Waited(now_s), longest_s_);
    // One odd gap is a pause, a loss or jitter. Two in three are a new rate.
    const float usual_s = std::clamp(gap_s, std::min(gap_s_, earlier_gap_s_),  //
                                     std::max(gap_s_, earlier_gap_s_));
    if (usual_s > kOdd * interval_s_ || usual_s * kOdd < interval_s_) {
      interval_s_ = usual_s;
    } else if (gap_s < kOdd * interval_s_) {
      interval_s_ += (gap_s - interval_s_) / 8;
    }
    earlier_gap_s_ = gap_s_;
    gap_s_ = gap_s;
    changed_s_ = now_s;
  }

  [[nodiscard]] float Waited(double now_s) const { return static_cast<float>(now_s - changed_s_); }
  [[nodiscard]] float interval_s() const { return interval_s_; }

  // A little longer than the interval, so that a late change does not bring motion to a stop.
  [[nodiscard]] float glide_s() const { return 1.25f * interval_s_; }

  // The ear hears a delay's speed as pitch, so its glide also has to outlast jitter. A large change
  // after a long gap may have taken all of that gap, and is not hurried.
  [[nodiscard]] float DelayGlideSeconds(float change_s) const {
    constexpr float kGentleMach = 0.02f;
    return std::max({glide_s(), interval_s_ + kJitterSeconds,
                     std::min(1.25f * gap_s_, change_s / kGentleMach)});
  }

  // Whether a delay that changes by this much now has jumped, not moved.
  [[nodiscard]] bool IsJump(float change_s, double now_s) const {
    constexpr float kFastestMach = 0.15f;
    constexpr float kPauseSeconds = 0.4f;
    const float waited_s = Waited(now_s) < kPauseSeconds ? Waited(now_s) : 0;
    const float covered_s = std::clamp(waited_s, interval_s_, 2 * interval_s_ + kJitterSeconds);
    return change_s > kFastestMach * (covered_s + kJitterSeconds);
  }

 private:
  static constexpr float kOdd = 2.5f;
  static constexpr float kJitterSeconds = 0.04f;

  Pace(float interval_s, float longest_s, double now_s)
      : changed_s_(now_s),
        longest_s_(longest_s),
        interval_s_(interval_s),
        gap_s_(interval_s),
        earlier_gap_s_(interval_s) {}

  double changed_s_;
  float longest_s_;
  float interval_s_;
  float gap_s_;  // Before the last change.
  float earlier_gap_s_;
};

}  // namespace earshot::render
