#pragma once

#include <atomic>
#include <cstdint>

// Marks a function that both the CPU and the GPU run.
#ifdef __CUDACC__
#define EARSHOT_HOST_DEVICE __host__ __device__
#else
#define EARSHOT_HOST_DEVICE
#endif

// The same for a long one, which the GPU calls rather than inlines.
#ifdef __CUDACC__
#define EARSHOT_LONG_HOST_DEVICE __noinline__ __host__ __device__
#else
#define EARSHOT_LONG_HOST_DEVICE
#endif

namespace earshot {

inline constexpr std::uint32_t kNone = 0xffffffff;

// Relaxed atomics on plain memory, for the items of one stage.

EARSHOT_HOST_DEVICE inline std::uint32_t AtomicAdd(std::uint32_t& counter, std::uint32_t amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&counter, amount);
#else
  return std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
#endif
}

// Returns what `target` held before.
EARSHOT_HOST_DEVICE inline std::uint64_t AtomicSwapIfEqual(std::uint64_t& target,
                                                           std::uint64_t expected,
                                                           std::uint64_t desired) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(&target), expected, desired);
#else
  std::atomic_ref(target).compare_exchange_strong(expected, desired, std::memory_order_relaxed);
  return expected;
#endif
}

template <typename T>
EARSHOT_HOST_DEVICE T AtomicLoad(T& source) {
#ifdef __CUDA_ARCH__
  return *static_cast<volatile T*>(&source);
#else
  return std::atomic_ref(source).load(std::memory_order_relaxed);
#endif
}

template <typename T>
EARSHOT_HOST_DEVICE void AtomicStore(T& target, T value) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile T*>(&target) = value;
#else
  std::atomic_ref(target).store(value, std::memory_order_relaxed);
#endif
}

// A GPU hides the wait for memory behind other threads, and needs no hint.
EARSHOT_HOST_DEVICE inline void Prefetch([[maybe_unused]] const void* address) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(address);
#endif
}

EARSHOT_HOST_DEVICE inline void Prefetch(const void* begin, const void* end) {
  for (const auto* at = static_cast<const char*>(begin); at < end; at += 64) Prefetch(at);
}

// `bits` is not 0.
EARSHOT_HOST_DEVICE inline std::uint32_t LowestSetBit(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

// Unlike std::min and its kin these take values, which device code needs for constants.
template <typename T>
EARSHOT_HOST_DEVICE constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
EARSHOT_HOST_DEVICE constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

template <typename T>
EARSHOT_HOST_DEVICE constexpr T Clamp(T value, T low, T high) {
  return Min(Max(value, low), high);
}

}  // namespace earshot
