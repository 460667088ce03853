#pragma once

#include <cstdint>

#if defined(__SSE__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace earshot {

// While it lives, this thread treats denormal numbers as zero. Whatever decays ends up among
// them, and some processors take a hundred times longer there.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(GetMode()) { SetMode(saved_ | kFlush); }
  ~FlushDenormals() { SetMode(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__SSE__) || defined(_M_X64)
  static constexpr std::uint64_t kFlush = 0x8040;  // FTZ and DAZ in MXCSR.
  static std::uint64_t GetMode() { return _mm_getcsr(); }
  static void SetMode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kFlush = 1 << 24;  // FZ in FPCR.
  static std::uint64_t GetMode() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void SetMode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr std::uint64_t kFlush = 0;
  static std::uint64_t GetMode() { return 0; }
  static void SetMode(std::uint64_t) {}
#endif

  std::uint64_t saved_;
};

}  // namespace earshot
