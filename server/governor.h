#pragma once

#include <cstdint>
#include <optional>

#include "engine/budget.h"
#include "engine/stats.h"

namespace earshot {

// What one update of a clocked world took.
struct Lap {
  double took_s = 0;       // From when it was due until its packets had gone.
  double cpu_s = 0;        // Its own.
  double since_s = 0;      // From the end of the last.
  double other_cpu_s = 0;  // Of passes, edits and queries in that time.
};

// Steers one clocked world's Budget by how its updates fare, and measures what it needs.
class Governor {
 public:
  explicit Governor(double period_s) : period_s_(period_s) {}

  void Record(Lap lap, const UpdateStats& stats);

  // For the next update, if the world can count on that many cores.
  [[nodiscard]] Budget BudgetFor(double cores) const;

  // In cores, at the full rate and effort. Unknown until it has run for a second or two.
  [[nodiscard]] std::optional<double> need() const;

 private:
  static constexpr double kAnyCores = 1024;

  [[nodiscard]] bool IsSettlingIn(const UpdateStats& stats) const;
  void Steer(const Lap& lap, const UpdateStats& stats);
  void Measure(const Lap& lap, const UpdateStats& stats);

  const double period_s_;
  int thrift_ = 0;
  // Runs of updates.
  int short_of_time_ = 0;
  int in_time_ = 0;
  int at_ease_ = 0;

  std::uint64_t updates_ = 0;
  double measured_s_ = 0;
  double cpu_s_per_work_ = 0;
  double got_cores_ = kAnyCores;  // By its last long update. Other programs may take some.
  double update_cores_ = 0;
  double other_cores_ = 0;
};

}  // namespace earshot
