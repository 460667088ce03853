#include "client/renderer/tap_set.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace earshot::render {
namespace {

// Without Doppler a tap stands still, until its offset from the first arrival is this far out.
constexpr double kOffsetSlackSeconds = 0.01;

}  // namespace

TapSet::TapSet(int max_delay_frames, TapBanks& banks, const Clock& clock,
               std::pmr::memory_resource* memory)
    : max_delay_frames_(max_delay_frames), banks_(&banks), clock_(&clock), entries_(memory) {
  entries_.reserve(kMaxTaps);
}

void TapSet::Clear() {
  for (Entry& entry : entries_) entry.tap.Remove();
  entries_.clear();
}

TapSet::Entry* TapSet::Find(const PathPlan& path, Tap::Role role) {
  for (std::size_t left = entries_.size(); left > 0; --left) {
    if (next_ >= entries_.size()) next_ = 0;
    Entry& entry = entries_[next_++];
    if (entry.tap.path_id() != path.id || entry.is_followed) continue;
    if (timing_.doppler) {
      if (entry.tap.CanFollow(path, role, *clock_)) return &entry;
      continue;
    }
    PathPlan held = path;
    held.delay_frames = entry.tap.course_frames();
    const double error_frames = std::abs(Heard(path.delay_frames) - held.delay_frames);
    if (error_frames <= kOffsetSlackSeconds * clock_->sample_rate_hz() &&
        entry.tap.CanFollow(held, role, *clock_)) {
      return &entry;
    }
  }
  return nullptr;
}

bool TapSet::Begin(const PathPlan* first, Tap::Role first_role, Timing timing,
                   std::int64_t age_frames) {
  age_frames_ = static_cast<double>(age_frames);
  is_unheard_ = true;
  for (Entry& entry : entries_) {
    entry.is_followed = false;
    is_unheard_ = is_unheard_ && IsUnheard(entry.tap);
  }
  next_ = 0;
  bool starts_again = timing != timing_ || (is_unheard_ && !timing.doppler);
  timing_ = timing;
  // Delays that count from the first arrival cannot glide when that is replaced.
  if (first != nullptr && timing.doppler && !timing.travel_delay) {
    starts_again = starts_again || first->id != first_id_ || Find(*first, first_role) == nullptr;
  }
  first_id_ = first != nullptr ? first->id : 0;
  first_frames_ = first != nullptr ? first->delay_frames : 0;
  first_is_steered_ = first_role == Tap::kSteered;
  if (starts_again) {
    End();
    held_frames_ = first_frames_;
  }
  return std::exchange(is_short_, false) || starts_again;
}

double TapSet::Heard(double delay_frames) const {
  if (first_is_steered_) delay_frames = std::max(delay_frames, first_frames_);
  if (!timing_.travel_delay) {
    delay_frames -= first_frames_;
  } else if (!timing_.doppler) {
    delay_frames += held_frames_ - first_frames_;
  }
  return std::clamp(delay_frames, 0.0, max_delay_frames_);
}

bool TapSet::Follow(const PathPlan& path, Tap::Role role) {
  Entry* entry = Find(path, role);
  const auto apply = [&](const PathPlan& played) {
    if (entry != nullptr) {
      entry->tap.Follow(played, IsUnheard(entry->tap), *clock_);
      entry->is_followed = true;
    } else if (entries_.size() < kMaxTaps) {
      entries_.push_back({Tap(played, role, age_frames_ <= Heard(path.delay_frames),
                              path.equalizer.is_light ? banks_->light : banks_->full, *clock_)});
    } else {
      is_short_ = true;
    }
  };
  if (timing_.doppler) {
    apply(path);
  } else {
    PathPlan held = path;
    held.delay_frames = entry != nullptr ? entry->tap.course_frames() : Heard(path.delay_frames);
    apply(held);
  }
  return entry == nullptr;
}

void TapSet::End() {
  std::erase_if(entries_, [&](Entry& entry) {
    if (entry.is_followed) return false;
    entry.tap.FadeOut();
    if (!IsUnheard(entry.tap)) return false;
    entry.tap.Remove();
    return true;
  });
}

double TapSet::Steer(Tap::Mix& mix, DelayLine& line) {
  double first_frames = max_delay_frames_;
  mix.earliest_frames = 0;
  bool has_faded = false;
  for (auto& [tap, is_followed] : entries_) {
    tap.AdvanceCourse();
    has_faded = has_faded || tap.has_faded_out();
    if (!tap.is_live() || !timing_.doppler) continue;
    first_frames = std::min(first_frames, tap.course_frames());
    if (tap.role() == Tap::kSteered) mix.earliest_frames = tap.course_frames();
  }
  if (has_faded) {
    std::erase_if(entries_, [](Entry& entry) {
      if (entry.tap.has_faded_out()) entry.tap.Remove();
      return entry.tap.has_faded_out();
    });
  }
  mix.advance_frames =
      timing_.doppler && !timing_.travel_delay ? std::max(first_frames, mix.earliest_frames) : 0;
  mix.longest_frames = max_delay_frames_;

  for (Entry& entry : entries_) entry.tap.AdvanceDelay(mix, *clock_);
  double longest_frames = 0;
  for (Entry& entry : entries_) {
    entry.tap.Steer(mix, *clock_, line);
    longest_frames = std::max(longest_frames, entry.tap.delay_frames());
  }
  return longest_frames;
}

}  // namespace earshot::render
