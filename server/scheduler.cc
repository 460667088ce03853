#include "server/scheduler.h"

#include <oneapi/tbb/task_group.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <thread>
#include <utility>

#include "server/cpu_meter.h"

namespace earshot {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kSettlePeriod(4);
// Both are longer than a network thread's.
constexpr milliseconds kUrgentSlice(5);
constexpr milliseconds kBulkSlice(20);

// From Linux 6.12, a thread that wakes takes the core from one that has asked for longer slices.
// Neither's share of the CPU changes. Older kernels ignore the request.
void AskForSlices(milliseconds slice) {
  thread_local milliseconds asked(0);
  if (std::exchange(asked, slice) == slice) return;
  struct {  // sched_attr, which only the newest C libraries declare.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.slice_ns = std::chrono::nanoseconds(slice).count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void NameThread() { pthread_setname_np(pthread_self(), "earshot-trace"); }

// How far the clock has gone since `last_s`, which it updates.
double Advance(clockid_t clock, double& last_s) {
  timespec time{};
  clock_gettime(clock, &time);
  const double now_s = static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  return now_s - std::exchange(last_s, now_s);
}

}  // namespace

// TBB's own workers would go to whichever arena had tasks, whatever its share.
struct Scheduler::Helper {
  Seat* seat = nullptr;
  bool is_wanted = false;  // There. Otherwise it is idle, or leaving.
  tbb::task_handle hold;   // Keeps it in the seat's arena.
  clockid_t clock{};
  double clock_s = 0;
  std::condition_variable_any lent;
  std::jthread thread;
};

Scheduler::Scheduler(int threads) : threads_(threads), shares_(threads) {
  for (int i = 1; i < threads; ++i) {
    Helper& helper = *helpers_.emplace_back(std::make_unique<Helper>());
    helper.thread =
        std::jthread([this, &helper](const std::stop_token& stop) { Help(stop, helper); });
    pthread_getcpuclockid(helper.thread.native_handle(), &helper.clock);
  }
}

Scheduler::~Scheduler() = default;

void Scheduler::Deal() {
  shares_.Deal(claims_);
  for (Claim* claim : claims_) {
    Seat& seat = *static_cast<Seat*>(claim);
    const bool may_run = seat.threads > 0;
    if (!seat.may_run_.exchange(may_run) && may_run) seat.changed_.notify_one();
  }
  Lend();
}

void Scheduler::Lend() {
  for (const auto& helper : helpers_) {
    if (!helper->is_wanted || helper->seat->helper_count_ < helper->seat->threads) continue;
    --helper->seat->helper_count_;
    helper->is_wanted = false;
    helper->hold = {};
  }
  auto next = helpers_.begin();
  for (Claim* claim : claims_) {
    for (Seat& seat = *static_cast<Seat*>(claim); seat.helper_count_ + 1 < seat.threads; ++next) {
      if (next == helpers_.end()) return;  // Those who are leaving will come here again.
      Helper& helper = **next;
      if (helper.seat != nullptr) continue;
      helper.seat = &seat;
      helper.is_wanted = true;
      ++seat.helper_count_;
      helper.lent.notify_one();
    }
  }
}

void Scheduler::Help(const std::stop_token& stop, Helper& helper) {
  NameThread();
  AskForSlices(kBulkSlice);
  std::unique_lock lock(mutex_);
  while (helper.lent.wait(lock, stop, [&] { return helper.seat != nullptr; })) {
    Seat& seat = *helper.seat;
    if (helper.is_wanted) {
      tbb::task_group group;
      helper.hold = group.defer([] {});
      lock.unlock();
      CpuMeter::Enter();
      seat.arena_.execute([&] { group.wait(); });
      CpuMeter::Leave();
      lock.lock();
    }
    seat.Charge(Advance(helper.clock, helper.clock_s));
    helper.seat = nullptr;
    seat.changed_.notify_one();
    Lend();
  }
}

// No slot is left for TBB's own threads.
Scheduler::Seat::Seat(Scheduler& scheduler)
    : scheduler_(scheduler), arena_(scheduler.threads_, scheduler.threads_) {}

Scheduler::Seat::~Seat() {
  std::unique_lock lock(scheduler_.mutex_);
  changed_.wait(lock, [&] {
    return std::ranges::none_of(scheduler_.helpers_,
                                [&](const auto& helper) { return helper->seat == this; });
  });
}

void Scheduler::Seat::Occupy(const std::function<void()>& life) {
  NameThread();
  Advance(CLOCK_THREAD_CPUTIME_ID, own_clock_s_);
  arena_.execute(life);
}

void Scheduler::Seat::Take(Work work, int most_threads) { Ask(work, most_threads, std::nullopt); }

bool Scheduler::Seat::TryTake(Work work, int most_threads, Clock::time_point until) {
  return Ask(work, most_threads, until);
}

bool Scheduler::Seat::Ask(Work work, int most_threads, std::optional<Clock::time_point> until) {
  const bool is_same = is_asking_ && is_urgent == (work == Work::kUrgent);
  most_threads = std::clamp(most_threads, 1, scheduler_.threads_);
  if (is_same && width == most_threads && !ShouldTake()) return true;

  std::unique_lock lock(scheduler_.mutex_);
  Settle();
  if (!is_same) place_s = std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
  is_urgent = work == Work::kUrgent;
  width = most_threads;
  if (!is_asking_) scheduler_.claims_.push_back(this);
  is_asking_ = true;
  scheduler_.Deal();
  if (!may_run_) {
    AskForSlices(kUrgentSlice);
    if (!until) {
      changed_.wait(lock, [&] { return may_run_.load(); });
    } else {
      changed_.wait_until(lock, *until, [&] { return may_run_ || is_nudged_; });
      is_nudged_ = false;
      if (!may_run_) return false;
    }
  }
  settle_due_ = Clock::now() + kSettlePeriod;
  lock.unlock();
  AskForSlices(is_urgent ? kUrgentSlice : kBulkSlice);
  CpuMeter::Enter();
  return true;
}

void Scheduler::Seat::Release() {
  CpuMeter::Leave();
  std::unique_lock lock(scheduler_.mutex_);
  Settle();
  std::erase(scheduler_.claims_, static_cast<Claim*>(this));
  is_asking_ = has_turn = may_run_ = false;
  threads = 0;
  scheduler_.Deal();
  lock.unlock();
  AskForSlices(kUrgentSlice);
}

Scheduler::Seat::Account Scheduler::Seat::account() {
  const std::lock_guard lock(scheduler_.mutex_);
  Settle();
  return account_;
}

void Scheduler::Seat::Nudge() {
  const std::lock_guard lock(scheduler_.mutex_);
  is_nudged_ = true;
  changed_.notify_one();
}

bool Scheduler::Seat::ShouldTake() const { return !may_run_ || Clock::now() > settle_due_.load(); }

void Scheduler::Seat::Settle() {
  Charge(Advance(CLOCK_THREAD_CPUTIME_ID, own_clock_s_));
  for (const auto& helper : scheduler_.helpers_) {
    if (helper->seat == this) Charge(Advance(helper->clock, helper->clock_s));
  }
}

void Scheduler::Seat::Charge(double seconds) {
  spent_s += seconds;
  place_s += seconds;
  (is_urgent ? account_.urgent_s : account_.bulk_s) += seconds;
}

}  // namespace earshot
