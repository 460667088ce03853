#include "server/background.h"

#include <oneapi/tbb/task_arena.h>
#include <sys/resource.h>
#include <unistd.h>

#include <utility>

namespace earshot {
namespace {

// A tenth of a core that an update also wants, so that the work ends even on a busy server.
constexpr int kNiceness = 10;

}  // namespace

Background::Background(int thread_count) {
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
  setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + kNiceness);
  tbb::task_arena alone(1);
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, stop, [&] { return !queue_.empty(); });
    if (stop.stop_requested()) return;
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    alone.execute(work);
  }
}

}  // namespace earshot
