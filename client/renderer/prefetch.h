#pragma once

#include <array>
#include <cstddef>

#include "client/renderer/block.h"
#include "hwy/cache_control.h"

namespace earshot::render {

inline constexpr std::size_t kCacheLine = 64;

// A quantum touches several times what a core's own cache holds, in runs too short for the
// processor to foresee. So each stage asks for the memory of the next while it works.
template <typename T>
void Prefetch(const T* first, std::size_t count = 1) {
  const char* bytes = reinterpret_cast<const char*>(first);
  const std::size_t size = count * sizeof(T);
  for (std::size_t offset = 0; offset < size; offset += kCacheLine) hwy::Prefetch(bytes + offset);
  if (size > alignof(T)) hwy::Prefetch(bytes + size - 1);
}

// Memory for a kernel to ask for, a line in each frame. Asking for it all at once would stall.
class Upcoming {
 public:
  static constexpr int kRunFrames = 8;
  static constexpr std::size_t kRunBytes = kRunFrames * kCacheLine;

  Upcoming() { runs_.fill(reinterpret_cast<const char*>(this)); }

  // What there is no room for is left out.
  template <typename T>
  void Add(const T* first, std::size_t count = 1) {
    for (std::size_t at = 0; at < count * sizeof(T) && size_ < runs_.size(); at += kRunBytes) {
      runs_[size_++] = reinterpret_cast<const char*>(first) + at;
    }
  }

  // For each of the kRunFrames frames from each multiple of that.
  void Fetch(int first_frame, int frame) const {
    const char* run = runs_[first_frame / kRunFrames];
    hwy::Prefetch(run + frame * kCacheLine);
    if (frame == kRunFrames - 1) hwy::Prefetch(run + kRunBytes);
  }

 private:
  std::array<const char*, kQuantum / kRunFrames> runs_;
  std::size_t size_ = 0;
};

}  // namespace earshot::render
