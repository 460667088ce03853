#include "server/governor.h"

#include <algorithm>

namespace earshot {
namespace {

// Shares of the period.
constexpr double kShortOfTime = 0.9;
constexpr double kAtEase = 0.6;
constexpr double kPlanned = 0.7;
// Runs of updates that take rays from everyone, and that give back a step of thrift.
constexpr int kShortRun = 3;
constexpr int kEasyRun = 10;
constexpr int kTimelyRun = 50;

constexpr double kYouthSeconds = 5;
constexpr double kLeastMeasuredSeconds = 2;
constexpr double kMemorySeconds = 3;

}  // namespace

void Governor::Record(const Lap& lap, const UpdateStats& stats) {
  const bool is_first = age_s_ == 0;  // Every pair was new, and every cache empty.
  Measure(lap, stats);
  if (!is_first) Steer(lap, stats);
}

void Governor::Steer(const Lap& lap, const UpdateStats& stats) {
  const bool is_short = lap.took_s > kShortOfTime * period_s_;
  short_of_time_ = is_short ? short_of_time_ + 1 : 0;
  if (is_short || stats.waiting_pairs > 0) {
    in_time_ = at_ease_ = 0;
    const bool is_lasting = short_of_time_ > kShortRun && age_s_ > kYouthSeconds;
    if (thrift_ < (is_lasting ? Budget::kMaxThrift : Budget::kMaxQuietThrift)) ++thrift_;
    return;
  }
  if (thrift_ == 0) return;
  at_ease_ = lap.took_s < kAtEase * period_s_ ? at_ease_ + 1 : 0;
  if (++in_time_ < kTimelyRun && at_ease_ < kEasyRun) return;
  in_time_ = at_ease_ = 0;
  --thrift_;
}

void Governor::Measure(const Lap& lap, const UpdateStats& stats) {
  age_s_ += lap.since_s;
  if (stats.work > 0) cpu_s_per_work_ = lap.cpu_s / stats.work;
  // Filling a new level's caches is dear, but soon over.
  if (stats.is_filling && age_s_ < kYouthSeconds) return;
  measured_s_ += lap.since_s;
  const double gain = std::min(lap.since_s / std::min(measured_s_, kMemorySeconds), 1.0);
  update_cores_ += gain * (lap.cpu_s / period_s_ - update_cores_);
  other_cores_ += gain * (lap.other_cpu_s / lap.since_s - other_cores_);
  if (thrift_ == 0) unshed_update_cores_ = update_cores_;
}

Budget Governor::BudgetFor(double cores) const {
  if (cpu_s_per_work_ == 0) return {.thrift = thrift_};
  return {thrift_, (kPlanned * cores - other_cores_) * period_s_ / cpu_s_per_work_};
}

std::optional<double> Governor::need() const {
  if (measured_s_ < kLeastMeasuredSeconds) return std::nullopt;
  return std::max(update_cores_, unshed_update_cores_) + other_cores_;
}

}  // namespace earshot
