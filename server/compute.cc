#include "server/compute.h"

#include <oneapi/tbb/info.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "server/cpu_meter.h"

namespace earshot {
namespace {

// From Linux 6.12, a thread that wakes takes the core from one that has asked for longer turns.
// Neither's share of the CPU changes. Older kernels ignore the request.
void AskForLongTurns() {
  struct {  // sched_attr, which only the newest C libraries declare.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.slice_ns = 20'000'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

void Compute::Doorman::on_scheduler_entry(bool /*is_worker*/) {
  thread_local bool is_known = false;
  if (!std::exchange(is_known, true)) {
    pthread_setname_np(pthread_self(), "earshot-trace");
    AskForLongTurns();
  }
  CpuMeter::Enter();
}

void Compute::Doorman::on_scheduler_exit(bool /*is_worker*/) { CpuMeter::Leave(); }

Compute::Compute(int threads)
    : threads_(threads > 0 ? threads : tbb::info::default_concurrency()),
      updates_(threads_),
      doorman_(updates_) {}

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

void Compute::Defer(std::function<void()> work) { chores_.Post(std::move(work)); }

}  // namespace earshot
