#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace earshot::render {

// A signal's recent past, written a block at a time and read as plain arrays.
class Ring {
 public:
  // Reads may start up to `history` samples back, and be up to `longest_read` samples long.
  Ring(int history, int block, int longest_read)
      : block_(block),
        size_((std::max(history, longest_read) / block + 2) * block),
        mirrored_(longest_read),
        valid_(size_),
        samples_(static_cast<std::size_t>(size_) + longest_read) {}

  // Where to write the next block, before calling Commit. Overlaps nothing that can be read.
  float* Next() { return &samples_[head_]; }

  void Commit() {
    Mirror(head_, head_ + block_);
    head_ = head_ + block_ == size_ ? 0 : head_ + block_;
    valid_ = std::min(valid_ + block_, size_);
  }

  // The samples from `back` before the end of the last block.
  const float* Read(int back) {
    while (valid_ < back) {
      const int end = IndexOf(valid_ + 1) + 1;
      const int begin = std::max(0, end - (back - valid_));
      std::fill(samples_.begin() + begin, samples_.begin() + end, 0.0f);
      Mirror(begin, end);
      valid_ += end - begin;
    }
    return &samples_[IndexOf(back)];
  }

  // Makes the past silent in constant time: Read erases only as far back as it is asked to go.
  void Forget() { valid_ = 0; }

 private:
  [[nodiscard]] int IndexOf(int back) const { return head_ - back + (back > head_ ? size_ : 0); }

  // The start of the ring is repeated after its end, so that no read wraps.
  void Mirror(int begin, int end) {
    if (begin >= mirrored_) return;
    std::copy(samples_.begin() + begin, samples_.begin() + std::min(end, mirrored_),
              samples_.begin() + size_ + begin);
  }

  int block_;
  int size_;
  int mirrored_;
  int valid_;
  int head_ = 0;
  std::vector<float> samples_;
};

}  // namespace earshot::render
