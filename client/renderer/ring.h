#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <vector>

#include "client/renderer/block.h"

namespace earshot::render {

// A signal's recent past, written a quantum at a time and read as plain arrays. Pointers are into
// the first channel, and each further one lies stride() later.
class Ring {
 public:
  // Reads may start up to `history` samples back, and be up to `longest_read` samples long.
  Ring(std::pmr::memory_resource* memory, int history, int longest_read = kQuantum,
       int channel_count = 1)
      : size_((std::max(history, longest_read) / kQuantum + 2) * kQuantum),
        mirrored_(longest_read),
        stride_(size_ + (longest_read + kLanes - 1) / kLanes * kLanes),
        valid_(size_),
        samples_(static_cast<std::size_t>(stride_) * channel_count, memory) {}

  [[nodiscard]] int stride() const { return stride_; }

  // Where to write the next quantum, before calling Commit. Overlaps nothing that can be read.
  float* Next() { return &samples_[head_]; }

  void Commit() {
    Mirror(head_, head_ + kQuantum);
    head_ = head_ + kQuantum == size_ ? 0 : head_ + kQuantum;
    valid_ = std::min(valid_ + kQuantum, size_);
  }

  // The samples from `back` before the end of the last quantum.
  const float* Read(int back) {
    if (valid_ < back) [[unlikely]]
      Erase(back);
    return &samples_[IndexOf(back)];
  }

  // Where Read will find it, for fetching into the cache.
  [[nodiscard]] const float* Peek(int back) const { return &samples_[IndexOf(back)]; }

  // Makes the past silent in constant time: Read erases only as far back as it is asked to go.
  void Forget() { valid_ = 0; }

 private:
  [[nodiscard]] int IndexOf(int back) const { return head_ - back + (back > head_ ? size_ : 0); }

  [[gnu::noinline]] void Erase(int back) {
    while (valid_ < back) {
      const int end = IndexOf(valid_ + 1) + 1;
      const int begin = std::max(0, end - (back - valid_));
      for (auto channel = samples_.begin(); channel != samples_.end(); channel += stride_) {
        std::fill(channel + begin, channel + end, 0.0f);
      }
      Mirror(begin, end);
      valid_ += end - begin;
    }
  }

  // The start of the ring is repeated after its end, so that no read wraps.
  void Mirror(int begin, int end) {
    if (begin >= mirrored_) return;
    for (auto channel = samples_.begin(); channel != samples_.end(); channel += stride_) {
      std::copy(channel + begin, channel + std::min(end, mirrored_), channel + size_ + begin);
    }
  }

  int size_;
  int mirrored_;
  int stride_;
  int valid_;
  int head_ = 0;
  std::pmr::vector<float> samples_;
};

}  // namespace earshot::render
