#include "server/compute.h"

#include <oneapi/tbb/info.h>

#include <utility>

namespace earshot {

Compute::Compute(int threads)
    : threads_(threads > 0 ? threads : tbb::info::default_concurrency()),
      updates_(threads_),
      chores_(threads_) {}

void Compute::Run(const std::function<void()>& work) {
  // An arena gives a free slot to whoever asks first, and that is usually the world that has just
  // left it. Without the queue, worlds that are always late would shut the others out.
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = arrived_++;
  turn_.wait(lock, [&] { return ticket < finished_ + threads_; });
  lock.unlock();
  // Isolation keeps a thread that waits inside one world's update from taking on another's.
  updates_.execute([&] { tbb::this_task_arena::isolate(work); });
  lock.lock();
  ++finished_;
  turn_.notify_all();
}

void Compute::Defer(std::function<void()> work) { chores_.enqueue(std::move(work)); }

}  // namespace earshot
