#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>

#include "packet/packet.h"
#include "packet/usable.h"

// Compiles a function twice with all its callees, and the loader picks the one for the processor.
// GCC takes such a function not to throw, so no caller in its own file may rely on unwinding.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define EARSHOT_WIDE [[gnu::flatten, gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define EARSHOT_WIDE
#endif

// The two copies pass vectors differently, so a function that takes or gives one is never called.
#define EARSHOT_INLINE [[gnu::always_inline]] inline

// All eight bands in one SIMD register.
namespace earshot::compact {

using Floats = float __attribute__((vector_size(32)));
using Ints = std::int32_t __attribute__((vector_size(32)));

EARSHOT_INLINE Floats Load(const BandValues& values) {
  Floats lanes;
  std::memcpy(&lanes, &values, sizeof lanes);
  return lanes;
}

EARSHOT_INLINE void Store(const Floats& lanes, BandValues& values) {
  std::memcpy(&values, &lanes, sizeof lanes);
}

EARSHOT_INLINE Floats Splat(float value) { return value - Floats{}; }
EARSHOT_INLINE Floats ToFloats(const Ints& v) { return __builtin_convertvector(v, Floats); }
EARSHOT_INLINE Ints Truncated(const Floats& v) { return __builtin_convertvector(v, Ints); }
EARSHOT_INLINE Ints BitsOf(const Floats& v) { return __builtin_bit_cast(Ints, v); }
EARSHOT_INLINE Floats FromBits(const Ints& v) { return __builtin_bit_cast(Floats, v); }

// Where either is NaN these give `b`.
template <typename Lanes>
EARSHOT_INLINE Lanes Min(const Lanes& a, const Lanes& b) {
  return a < b ? a : b;
}
template <typename Lanes>
EARSHOT_INLINE Lanes Max(const Lanes& a, const Lanes& b) {
  return a > b ? a : b;
}

EARSHOT_INLINE Floats Abs(const Floats& v) {
  return FromBits(BitsOf(v) & std::numeric_limits<std::int32_t>::max());
}

template <typename Lanes>
EARSHOT_INLINE auto SumOf(const Lanes& v) {
  const auto four = __builtin_shufflevector(v, v, 0, 1, 2, 3) +  //
                    __builtin_shufflevector(v, v, 4, 5, 6, 7);
  const auto two = four + __builtin_shufflevector(four, four, 2, 3, 2, 3);
  return two[0] + two[1];
}

template <typename Lanes>
EARSHOT_INLINE auto PeakOf(const Lanes& v) {
  const auto four = Max(__builtin_shufflevector(v, v, 0, 1, 2, 3),  //
                        __builtin_shufflevector(v, v, 4, 5, 6, 7));
  const auto two = Max(four, __builtin_shufflevector(four, four, 2, 3, 2, 3));
  return Max(two, __builtin_shufflevector(two, two, 1, 1, 1, 1))[0];
}

// As UsableEnergy and UsableDecay.
EARSHOT_INLINE Floats LoadEnergy(const BandValues& raw) {
  const Floats v = Load(raw);
  const Ints is_usable = (v >= usable::kMinEnergy) & (v <= std::numeric_limits<float>::max());
  return FromBits(Min(BitsOf(v), BitsOf(Splat(usable::kMaxEnergy))) & is_usable);
}
EARSHOT_INLINE Floats LoadDecay(const BandValues& raw) {
  return Min(Max(Load(raw), Splat(kMinDecaySeconds)), Splat(kMaxDecaySeconds));
}

// Of positive, normal numbers, within 1e-5.
EARSHOT_INLINE Floats Log2(const Floats& v) {
  constexpr std::int32_t kRootHalf = 0x3f3504f3;
  const Ints exponent = (BitsOf(v) - kRootHalf) >> 23;
  const Floats mantissa = FromBits(BitsOf(v) - (exponent << 23));
  const Floats z = (mantissa - 1) / (mantissa + 1);
  return ToFloats(exponent) +
         2 * std::numbers::log2e_v<float> * z * (1 + z * z * (1.0f / 3 + z * z * 0.2f));
}

// Of numbers from 0 to 100, within one part in 10,000.
EARSHOT_INLINE Floats Exp2(const Floats& v) {
  const Ints whole = Truncated(v + 0.5f);
  const Floats x = (v - ToFloats(whole)) * std::numbers::ln2_v<float>;
  const Floats series = 1 + x * (1 + x * (0.5f + x * (1.0f / 6 + x * (1.0f / 24))));
  return FromBits(BitsOf(series) + (whole << 23));
}

}  // namespace earshot::compact
