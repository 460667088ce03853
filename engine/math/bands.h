#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/math/portable.h"
#include "packet/packet.h"

// Arithmetic on all eight octave bands at once: one SIMD register on the CPU, eight registers of a
// thread on the GPU. This is the only file whose arithmetic differs between the two.
namespace earshot {

// Code built with AVX passes Bands in another way, so the linker must not take one's function for
// the other's.
#ifdef __AVX__
#define EARSHOT_VECTOR_ABI [[gnu::abi_tag("avx")]]
#else
#define EARSHOT_VECTOR_ABI
#endif

struct EARSHOT_VECTOR_ABI alignas(32) Bands {
#ifdef __CUDA_ARCH__
  float lanes[kBandCount];
#else
  using Floats = float __attribute__((vector_size(32)));
  using Ints = std::int32_t __attribute__((vector_size(32)));
  Floats lanes;
#endif

  EARSHOT_HOST_DEVICE float operator[](int band) const { return lanes[band]; }
  // Writes that lane alone, so that threads may each set one.
  EARSHOT_HOST_DEVICE void Set(int lane, float value) {
    reinterpret_cast<float*>(this)[lane] = value;
  }
};

// Defines the result of a function by an expression in which AT(x) stands for each lane of x.
#ifdef __CUDA_ARCH__
#define EARSHOT_AT(x) (x).lanes[band]
#define EARSHOT_LANEWISE(expression)                                             \
  Bands result;                                                                  \
  for (int band = 0; band < kBandCount; ++band) result.lanes[band] = expression; \
  return result
#else
#define EARSHOT_AT(x) (x).lanes
#define EARSHOT_LANEWISE(expression) \
  return Bands { expression }
#endif

EARSHOT_HOST_DEVICE inline Bands Splat(float x) { EARSHOT_LANEWISE(x - EARSHOT_AT(Bands{})); }

EARSHOT_HOST_DEVICE inline Bands operator+(const Bands& a, const Bands& b) {
  EARSHOT_LANEWISE(EARSHOT_AT(a) + EARSHOT_AT(b));
}
EARSHOT_HOST_DEVICE inline Bands operator-(const Bands& a, const Bands& b) {
  EARSHOT_LANEWISE(EARSHOT_AT(a) - EARSHOT_AT(b));
}
EARSHOT_HOST_DEVICE inline Bands operator*(const Bands& a, const Bands& b) {
  EARSHOT_LANEWISE(EARSHOT_AT(a) * EARSHOT_AT(b));
}
EARSHOT_HOST_DEVICE inline Bands operator/(const Bands& a, const Bands& b) {
  EARSHOT_LANEWISE(EARSHOT_AT(a) / EARSHOT_AT(b));
}
EARSHOT_HOST_DEVICE inline Bands operator*(const Bands& a, float k) {
  EARSHOT_LANEWISE(EARSHOT_AT(a) * k);
}
EARSHOT_HOST_DEVICE inline void operator+=(Bands& a, const Bands& b) { a = a + b; }

// `yes` where a < b, and `no` elsewhere.
EARSHOT_HOST_DEVICE inline Bands WhereLess(const Bands& a, const Bands& b, const Bands& yes,
                                           const Bands& no) {
  EARSHOT_LANEWISE(EARSHOT_AT(a) < EARSHOT_AT(b) ? EARSHOT_AT(yes) : EARSHOT_AT(no));
}
EARSHOT_HOST_DEVICE inline Bands Lesser(const Bands& a, const Bands& b) {
  return WhereLess(a, b, a, b);
}
EARSHOT_HOST_DEVICE inline Bands Greater(const Bands& a, const Bands& b) {
  return WhereLess(b, a, a, b);
}
EARSHOT_HOST_DEVICE inline Bands Abs(const Bands& a) { return Greater(a, Splat(0) - a); }
EARSHOT_HOST_DEVICE inline Bands AtLeast(const Bands& a, float low) {
  return WhereLess(Splat(low), a, a, Splat(low));
}
EARSHOT_HOST_DEVICE inline Bands Within(const Bands& a, float low, float high) {
  const Bands raised = AtLeast(a, low);
  return WhereLess(raised, Splat(high), raised, Splat(high));
}

// `x` in one lane, and 0 in the others.
EARSHOT_HOST_DEVICE inline Bands InLane(int lane, float x) {
#ifdef __CUDA_ARCH__
  EARSHOT_LANEWISE(band == lane ? x : 0);
#else
  return {Bands::Ints{0, 1, 2, 3, 4, 5, 6, 7} == lane ? Splat(x).lanes : Bands::Floats{}};
#endif
}

// Bit i is set where a[i] < b[i].
EARSHOT_HOST_DEVICE inline std::uint32_t BitsWhereLess(const Bands& a, const Bands& b) {
#ifdef __CUDA_ARCH__
  std::uint32_t bits = 0;
  for (int i = 0; i < kBandCount; ++i) bits |= a[i] < b[i] ? 1u << i : 0;
  return bits;
#else
  Bands::Ints bits = (a.lanes < b.lanes) & Bands::Ints{1, 2, 4, 8, 16, 32, 64, 128};
  bits |= __builtin_shufflevector(bits, bits, 4, 5, 6, 7, 0, 1, 2, 3);
  bits |= __builtin_shufflevector(bits, bits, 2, 3, 0, 1, 6, 7, 4, 5);
  return bits[0] | bits[1];
#endif
}

EARSHOT_HOST_DEVICE inline float MeanOf(const Bands& a) {
  return (((a[0] + a[4]) + (a[2] + a[6])) + ((a[1] + a[5]) + (a[3] + a[7]))) * 0.125f;
}
EARSHOT_HOST_DEVICE inline float MaxOf(const Bands& a) {
  return Max(Max(Max(a[0], a[4]), Max(a[2], a[6])), Max(Max(a[1], a[5]), Max(a[3], a[7])));
}

// Within 1e-4 for positive normal numbers.
EARSHOT_HOST_DEVICE inline Bands Log2(const Bands& a) {
#ifdef __CUDA_ARCH__
  EARSHOT_LANEWISE(__log2f(EARSHOT_AT(a)));
#else
  // a = 2^exponent * m with m in [0.707, 1.414), and log m = 2 atanh((m - 1) / (m + 1)).
  const auto bits = reinterpret_cast<Bands::Ints>(a.lanes);
  const Bands::Ints exponent = (bits - 0x3f3504f3) >> 23;
  const auto m = reinterpret_cast<Bands::Floats>(bits - exponent * (1 << 23));
  const Bands::Floats z = (m - 1.0f) / (m + 1.0f);
  return {__builtin_convertvector(exponent, Bands::Floats) + z * (2.88539f + 0.97600f * z * z)};
#endif
}

// 2^-a for a >= 0, within 0.01%. Never less than 2^-100, which keeps products from going denormal.
EARSHOT_HOST_DEVICE inline Bands HalfToThe(const Bands& a) {
  const Bands x = Within(a, 0, 100);
#ifdef __CUDA_ARCH__
  EARSHOT_LANEWISE(exp2f(-EARSHOT_AT(x)));
#else
  const auto whole = __builtin_convertvector(x.lanes + 0.5f, Bands::Ints);
  const Bands::Floats y = (__builtin_convertvector(whole, Bands::Floats) - x.lanes) * 0.69314718f;
  const Bands::Floats series = 1.0f + y * (1.0f + y * (0.5f + y * (1.0f / 6 + y * (1.0f / 24))));
  return {series * reinterpret_cast<Bands::Floats>((127 - whole) << 23)};
#endif
}

// Bands in half the space, to 0.4%: the upper 16 bits of each number, two to a word.
struct alignas(16) PackedBands {
#ifdef __CUDA_ARCH__
  std::uint32_t words[4];
#else
  using Words = std::uint32_t __attribute__((vector_size(16)));
  Words words;
#endif
};

EARSHOT_HOST_DEVICE inline PackedBands Pack(const Bands& a) {
#ifdef __CUDA_ARCH__
  PackedBands packed;
  for (int i = 0; i < 4; ++i) {
    packed.words[i] = ((__float_as_uint(a[i]) + 0x8000) >> 16) |
                      ((__float_as_uint(a[i + 4]) + 0x8000) & 0xffff0000);
  }
  return packed;
#else
  const Bands::Ints bits = reinterpret_cast<Bands::Ints>(a.lanes) + 0x8000;
  const auto low =
      reinterpret_cast<PackedBands::Words>(__builtin_shufflevector(bits, bits, 0, 1, 2, 3));
  const auto high =
      reinterpret_cast<PackedBands::Words>(__builtin_shufflevector(bits, bits, 4, 5, 6, 7));
  return {(low >> 16) | (high & 0xffff0000)};
#endif
}

EARSHOT_HOST_DEVICE inline Bands Unpack(const PackedBands& a) {
#ifdef __CUDA_ARCH__
  EARSHOT_LANEWISE(
      __uint_as_float(band < 4 ? a.words[band] << 16 : a.words[band - 4] & 0xffff0000));
#else
  return {reinterpret_cast<Bands::Floats>(
      __builtin_shufflevector(a.words << 16, a.words & 0xffff0000, 0, 1, 2, 3, 4, 5, 6, 7))};
#endif
}

EARSHOT_HOST_DEVICE inline Bands ToBands(const BandValues& a) { return std::bit_cast<Bands>(a); }
EARSHOT_HOST_DEVICE inline BandValues ToValues(const Bands& a) {
  return {a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]};
}

#undef EARSHOT_AT
#undef EARSHOT_VECTOR_ABI
#undef EARSHOT_LANEWISE

}  // namespace earshot
