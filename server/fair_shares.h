#pragma once

#include <vector>

namespace earshot {

// What one world asks of the threads, and what it gets.
struct Claim {
  bool is_urgent = false;
  int width = 1;       // The most threads that it can use.
  double spent_s = 0;  // The CPU time that it has had. Deal() raises it to forget old thrift.
  double place_s = 0;  // In the queue of urgent work: when it came, plus what it has spent since.

  int threads = 0;
  bool has_turn = false;
};

// Decides who runs. Urgent work comes first, in order of arrival, unless its world is well over its
// share. The rest goes to those who have had the least CPU time. Not thread-safe.
class FairShares {
 public:
  explicit FairShares(int threads) : threads_(threads) {}

  // Sets the `threads` of all who want to run now, and reorders them.
  void Deal(std::vector<Claim*>& claims);

 private:
  const int threads_;
  double par_s_ = 0;  // What a world that always wants more has spent.
};

}  // namespace earshot
