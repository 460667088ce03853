#pragma once

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <new>

#include "absl/status/status.h"
#include "server/background.h"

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

// The server's TBB threads. Thread-safe.
class Compute {
 public:
  // `threads` of 0 means one for each core.
  explicit Compute(int threads);

  // Runs a world's work among the tracing threads, and blocks until it is done. When there are
  // more callers than threads, they take turns in order of arrival.
  void Run(const std::function<void()>& work);

  // Takes brief work that may block off a network thread, and returns at once.
  void Defer(std::function<void()> work);

  [[nodiscard]] int threads() const { return threads_; }

 private:
  // Sees each thread that comes to trace, and goes.
  class Doorman final : public tbb::task_scheduler_observer {
   public:
    explicit Doorman(tbb::task_arena& arena) : task_scheduler_observer(arena) { observe(); }
    ~Doorman() override { observe(false); }

   private:
    void on_scheduler_entry(bool is_worker) override;
    void on_scheduler_exit(bool is_worker) override;
  };

  const int threads_;
  tbb::task_arena updates_;
  Doorman doorman_;
  // Not an arena: busy worlds keep TBB's threads from any other for a second or more.
  Background chores_{/*thread_count=*/2, /*niceness=*/0};

  std::mutex mutex_;
  std::condition_variable turn_;
  std::uint64_t arrived_ = 0;
  std::uint64_t finished_ = 0;
};

}  // namespace earshot
