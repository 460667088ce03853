#include "server/governor.h"

#include <algorithm>
#include <array>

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

// The cost of less work than this is mostly overhead.
constexpr double kLeastTellingWork = 100;
// One slow update, as at a change of level, counts as at most this many usual ones.
constexpr double kMostSurge = 3;
constexpr double kFading = 1.01;
constexpr std::uint64_t kYoungUpdates = 50;
constexpr double kLeastMeasuredSeconds = 1.5;
constexpr double kMemorySeconds = 3;
// Roughly what an update would cost with no thrift, over what it costs at each step.
constexpr std::array<double, Budget::kMaxThrift + 1> kUnshedCost = {1, 1.15, 1.3, 1.8};

double ShareOfFilling(const UpdateStats& stats) {
  double all_s = 1e-9, filling_s = 0;
  for (const auto& [name, seconds] : stats.stages) {
    all_s += seconds;
    if (name == "patches" || name == "cache_fill" || name == "passages" || name == "routes")
      filling_s += seconds;
  }
  return filling_s / all_s;
}

}  // namespace

void Governor::Record(Lap lap, const UpdateStats& stats) {
  if (IsSettlingIn(stats)) {  // Shedding would not speed the filling, only make the sound rougher.
    const double own_share = 1 - ShareOfFilling(stats);
    lap.took_s *= own_share;
    lap.cpu_s *= own_share;
  }
  if (stats.work >= kLeastTellingWork) cpu_s_per_work_ = lap.cpu_s / stats.work;
  if (++updates_ == 1) return;  // Every pair was new, and every cache empty.
  Measure(lap, stats);
  Steer(lap, stats);
}

// Filling a new level's caches is dear, but soon over.
bool Governor::IsSettlingIn(const UpdateStats& stats) const {
  return stats.is_filling && updates_ < kYoungUpdates;
}

void Governor::Steer(const Lap& lap, const UpdateStats& stats) {
  const bool is_short = lap.took_s > kShortOfTime * period_s_;
  short_of_time_ = is_short ? short_of_time_ + 1 : 0;
  if (is_short || stats.waiting_pairs > 0) {
    in_time_ = at_ease_ = 0;
    const bool is_lasting = short_of_time_ > kShortRun && !IsSettlingIn(stats);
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
  // A short update does not ask for all the threads, so it only lets the last figure fade.
  got_cores_ = lap.took_s > kAtEase * period_s_ ? lap.cpu_s / lap.took_s
                                                : std::min(kFading * got_cores_, kAnyCores);
  double cpu_s = lap.cpu_s;
  if (stats.slowed_pairs > 0) cpu_s *= kUnshedCost[thrift_];
  if (measured_s_ > 0)
    cpu_s = std::min(cpu_s, period_s_ * std::max(kMostSurge * update_cores_, 0.1));
  measured_s_ += lap.since_s;
  const double gain = std::min(lap.since_s / std::min(measured_s_, kMemorySeconds), 1.0);
  update_cores_ += gain * (cpu_s / period_s_ - update_cores_);
  other_cores_ += gain * (lap.other_cpu_s / lap.since_s - other_cores_);
}

Budget Governor::BudgetFor(double cores) const {
  if (cpu_s_per_work_ == 0) return {.thrift = thrift_};
  const double planned = kPlanned * std::min(cores - other_cores_, got_cores_);
  return {thrift_, planned * period_s_ / cpu_s_per_work_};
}

std::optional<double> Governor::need() const {
  if (measured_s_ < kLeastMeasuredSeconds) return std::nullopt;
  return update_cores_ + other_cores_;
}

}  // namespace earshot
