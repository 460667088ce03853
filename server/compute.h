#pragma once

#include <functional>
#include <new>

#include "absl/status/status.h"
#include "server/background.h"
#include "server/cpu_quota.h"
#include "server/scheduler.h"

namespace earshot {

// Calls `work`, which returns a Status or a StatusOr. Running out of memory fails that work alone.
template <typename Work>
auto CatchOutOfMemory(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server is out of memory");
  }
}

// The server's threads for tracing and for chores. Thread-safe.
class Compute {
 public:
  // `threads` of 0 means one for each core that the process may use, within `quota`.
  explicit Compute(int threads, double quota = CpuQuota());

  // Takes brief work that may block off a network thread, and returns at once.
  void Defer(std::function<void()> work);

  [[nodiscard]] Scheduler& scheduler() { return scheduler_; }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] double cores() const { return cores_; }  // What those threads can get.

 private:
  const int threads_;
  const double cores_;
  Scheduler scheduler_;
  Background chores_{/*thread_count=*/2, /*niceness=*/0};
};

}  // namespace earshot
