#include "server/background.h"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sys/resource.h>
#include <unistd.h>

#include <system_error>
#include <utility>

namespace earshot {
namespace {

// A thread that works in an arena for as long as this lasts. It is as nice as its maker.
class Helper {
 public:
  explicit Helper(tbb::task_arena& arena)
      : thread_([this, &arena] { arena.execute([this] { group_.wait(); }); }) {}
  ~Helper() { hold_ = {}; }

 private:
  tbb::task_group group_;
  tbb::task_handle hold_ = group_.defer([] {});
  std::jthread thread_;
};

void RunWithHelpers(const std::function<void()>& work, int thread_count) {
  tbb::task_arena arena(thread_count, thread_count);  // No slot is left for TBB's own threads.
  arena.execute([&] {
    std::deque<Helper> helpers;
    try {
      for (int i = 1; i < thread_count; ++i) helpers.emplace_back(arena);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do.
    }
    work();
  });
}

}  // namespace

Background::Background(int thread_count, int niceness)
    : thread_count_(thread_count), niceness_(niceness) {
  for (int i = 0; i < thread_count; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { Run(stop); });
  }
}

void Background::Post(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(work));
  posted_.notify_one();
}

void Background::Run(const std::stop_token& stop) {
  const auto self = static_cast<id_t>(gettid());  // On Linux each thread has its own niceness.
  setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + niceness_);
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, stop, [&] { return !queue_.empty(); });
    if (stop.stop_requested()) return;
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    const std::unique_lock helped(helpers_, std::try_to_lock);
    RunWithHelpers(work, helped ? thread_count_ : 1);
  }
}

}  // namespace earshot
