#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace earshot {

// Threads for work that takes seconds and must not slow an update. They give way to all others, and
// borrow none of TBB's. One piece of work at a time shares its parallel loops with as many threads
// again, and the others run theirs alone. Thread-safe.
class Background {
 public:
  // A tenth of a core that an update also wants, so that the work ends even on a busy server.
  static constexpr int kNiceness = 10;

  // With a `niceness` of 0 they give way to none, which suits brief work.
  explicit Background(int thread_count, int niceness = kNiceness);

  // Waits for the work in progress, and drops what has not started.
  ~Background() = default;

  // Returns at once. Work starts in order of arrival.
  void Post(std::function<void()> work);

 private:
  void Run(const std::stop_token& stop);

  const int thread_count_;
  const int niceness_;
  std::mutex helpers_;  // Held by the work that has them.
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::jthread> threads_;
};

}  // namespace earshot
