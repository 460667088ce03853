#pragma once

#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "server/fair_shares.h"

namespace earshot {

// Shares a number of threads among worlds. Each world brings a thread of its own, which runs only
// while FairShares gives it one of that number, and is lent helpers for any more. Thread-safe.
//
// Whoever is given a thread starts at once, and whoever loses one stops at its next Take(). So
// urgent work does not wait for a pause, and until one comes the system shares the cores. Time is
// counted only at Take(), so bulk work may have to wait for one.
class Scheduler {
 public:
  class Seat;

  explicit Scheduler(int threads);
  ~Scheduler();  // After its seats.

 private:
  struct Helper;

  // These two need `mutex_`.
  void Deal();
  void Lend();
  void Help(const std::stop_token& stop, Helper& helper);

  const int threads_;
  std::mutex mutex_;  // Guards all below, and the seats' claims and accounts.
  FairShares shares_;
  std::vector<Claim*> claims_;  // Each is a Seat.
  std::vector<std::unique_ptr<Helper>> helpers_;
};

// One world's place. It is for that world's thread, except where it says otherwise.
class Scheduler::Seat : private Claim {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Work : std::uint8_t { kUrgent, kBulk };

  // CPU time so far, with the helpers'.
  struct Account {
    double urgent_s = 0;
    double bulk_s = 0;
  };

  explicit Seat(Scheduler& scheduler);
  ~Seat();

  // Runs `life`, within which the calls below are made, in the seat's TBB arena.
  void Occupy(const std::function<void()>& life);

  // Waits until this work may run, on up to `most_threads`. Cheap enough to call every millisecond.
  void Take(Work work, int most_threads);
  // The same, but false if `until` or a Nudge() comes first.
  bool TryTake(Work work, int most_threads, Clock::time_point until);
  void Release();

  [[nodiscard]] Account account();

  // These two are for any thread.
  void Nudge();
  [[nodiscard]] bool ShouldTake() const;

 private:
  friend Scheduler;

  bool Ask(Work work, int most_threads, std::optional<Clock::time_point> until);
  // These two need the scheduler's mutex.
  void Settle();
  void Charge(double seconds);

  Scheduler& scheduler_;
  tbb::task_arena arena_;
  std::condition_variable changed_;
  Account account_;
  double own_clock_s_ = 0;
  int helper_count_ = 0;  // Not counting those who are leaving.
  bool is_asking_ = false;
  bool is_nudged_ = false;
  std::atomic<bool> may_run_ = false;
  std::atomic<Clock::time_point> settle_due_;
};

}  // namespace earshot
