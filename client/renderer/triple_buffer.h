#pragma once

#include <array>
#include <atomic>

namespace earshot::render {

// Hands the newest value from one thread to another. Neither ever waits, and the reader never
// constructs or destroys a T.
template <typename T>
class TripleBuffer {
 public:
  // Writer. Holds some older value, whose memory can be reused.
  T& back() { return slots_[back_]; }
  void Publish() { back_ = middle_.exchange(back_ | kFresh, std::memory_order_acq_rel) & ~kFresh; }

  // Reader. Moves on to the newest value, and says whether there was one.
  bool Refresh() {
    if ((middle_.load(std::memory_order_relaxed) & kFresh) == 0) return false;
    front_ = middle_.exchange(front_, std::memory_order_acq_rel) & ~kFresh;
    return true;
  }
  [[nodiscard]] const T& front() const { return slots_[front_]; }

 private:
  static constexpr unsigned kFresh = 4;

  std::array<T, 3> slots_{};
  unsigned back_ = 0;
  std::atomic<unsigned> middle_ = 1;
  unsigned front_ = 2;
};

}  // namespace earshot::render
