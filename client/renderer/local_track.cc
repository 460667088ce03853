#include "client/renderer/local_track.h"

#include <algorithm>
#include <cmath>

#include "client/renderer/directions.h"

namespace earshot::render {
namespace {

constexpr unsigned kStops = 256;  // Nearly two seconds at 144 Hz.
// A step that is longer by this than twice the one before is not motion.
constexpr double kSkipMetres = 2.5;
constexpr double kLeapMetres = 10;
// A source that has stood still sets off no sooner than this before its next position.
constexpr double kLongestStepSeconds = 0.1;

Vector Between(const Position& from, const Position& to) {
  return {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
}

double Distance(const Position& from, const Position& to) {
  const auto [x, y, z] = Between(from, to);
  return std::sqrt(x * x + y * y + z * z);
}

}  // namespace

LocalTrack::LocalTrack() : past_(kStops) {}

bool LocalTrack::Set(const std::optional<Position>& source, const Position& listener) {
  if (source == source_ && (!source || listener == listener_)) return false;
  bool is_another = false;
  if (source && source_) {
    const double step_m = Distance(*source_, *source);
    const double usual_m = 2 * last_step_m_;
    // Both move when a game shifts its origin, which is no leap.
    const bool leapt =
        Distance(Between(listener_, *source_), Between(listener, *source)) > kLeapMetres + usual_m;
    has_leapt_ = has_leapt_ || leapt;
    is_another = leapt && step_m > kLeapMetres + usual_m;
    if (step_m > kSkipMetres + usual_m) Restart();
    if (step_m > 0) last_step_m_ = std::min(step_m, kLeapMetres);
  } else {
    has_leapt_ = true;
    Restart();
  }
  source_ = source;
  listener_ = listener;
  has_changed_ = true;
  return is_another;
}

const LocalTrack::Stop& LocalTrack::Past(unsigned back) const {
  return past_[(newest_ - back) % kStops];
}

Position LocalTrack::SourceAt(double time_s) const {
  unsigned back = 0;
  while (back + 1 < count_ && Past(back).time_s > time_s) ++back;
  if (back == 0) return Past(0).position;
  const Stop& before = Past(back);
  const Stop& after = Past(back - 1);
  const double step_s = std::min(after.time_s - before.time_s, kLongestStepSeconds);
  const double to_go = std::min((after.time_s - time_s) / step_s, 1.0);
  Position position = Between(after.position, before.position);
  for (int i = 0; i < 3; ++i) position[i] = after.position[i] + to_go * position[i];
  return position;
}

bool LocalTrack::Advance(double now_s, float speed_m_per_s) {
  const bool has_changed = std::exchange(has_changed_, false);
  if (!source_) return has_changed;
  const bool starts = count_ == 0;
  // Sound from where the source has been goes on arriving after it has stopped.
  const bool is_due = !is_settled_ && now_s - looked_s_ > 2 * pace_.interval_s();
  if (!has_changed && !starts && !is_due) return false;
  if (starts) {
    pace_ = Pace::OfGameFrames(now_s);
  } else if (has_changed) {
    pace_.NoteChange(now_s);
  }
  if (starts || *source_ != Past(0).position) {
    past_[++newest_ % kStops] = {now_s, *source_};
    count_ = std::min(count_ + 1, kStops);
  }
  looked_s_ = now_s;

  const auto [x, y, z] = Between(listener_, *source_);
  direction_ = UnitOrZero({static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)});
  const double distance_m = Distance(listener_, *source_);
  distance_m_ = static_cast<float>(distance_m);
  if (starts) travelled_m_ = distance_m;
  // Each pass shrinks the error by the source's Mach number.
  for (int pass = 0; pass < 2; ++pass) {
    travelled_m_ = Distance(listener_, SourceAt(now_s - travelled_m_ / speed_m_per_s));
  }
  is_settled_ = count_ == 1 || now_s - travelled_m_ / speed_m_per_s >= Past(0).time_s;
  return true;
}

}  // namespace earshot::render
