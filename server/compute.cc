#include "server/compute.h"

#include <oneapi/tbb/info.h>

#include <algorithm>
#include <utility>

namespace earshot {
namespace {

// Rounded down, because a group that passes its quota is stopped for the rest of its period.
int ThreadsFor(double quota) {
  return static_cast<int>(std::clamp<double>(quota, 1, tbb::info::default_concurrency()));
}

}  // namespace

Compute::Compute(int threads, double quota)
    : threads_(threads > 0 ? threads : ThreadsFor(quota)),
      cores_(std::min<double>(std::min(threads_, tbb::info::default_concurrency()), quota)),
      scheduler_(threads_) {}

void Compute::Defer(std::function<void()> work) { chores_.Post(std::move(work)); }

}  // namespace earshot
