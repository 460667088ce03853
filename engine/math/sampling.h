#pragma once

#include <cmath>
#include <cstdint>

#include "engine/math/vec3.h"

namespace earshot {

// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
EARSHOT_HOST_DEVICE inline std::uint64_t Scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

EARSHOT_HOST_DEVICE inline std::uint64_t Combine(std::uint64_t seed, std::uint64_t value) {
  return Scramble(seed + 0x9e3779b97f4a7c15 * (value + 1));
}

// Every item of work seeds its own, from what it is rather than from when or where it runs.
class Random {
 public:
  EARSHOT_HOST_DEVICE explicit Random(std::uint64_t seed) : state_(seed) {}

  EARSHOT_HOST_DEVICE std::uint32_t Bits() {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;  // Knuth's MMIX constants.
    return static_cast<std::uint32_t>(state_ >> 32);
  }
  EARSHOT_HOST_DEVICE std::uint32_t Below(std::uint32_t count) {
    return static_cast<std::uint32_t>((std::uint64_t{Bits()} * count) >> 32);
  }
  EARSHOT_HOST_DEVICE float Uniform() { return ToUniform(Bits()); }

  // Maps 32 bits into (0, 1).
  EARSHOT_HOST_DEVICE static float ToUniform(std::uint32_t bits) {
    return (static_cast<float>(static_cast<std::int32_t>(bits >> 9)) + 0.5f) * 0x1p-23f;
  }

 private:
  std::uint64_t state_;
};

// Keeps one of the things that it is offered, each with a chance in step with its worth.
template <typename T>
class Draw {
 public:
  EARSHOT_HOST_DEVICE void Offer(const T& thing, float worth, Random& random) {
    if (!(worth > 1e-25f)) return;
    total_ += worth;
    if (random.Uniform() * total_ > worth) return;
    chosen_ = thing;
    worth_ = worth;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool empty() const { return total_ == 0; }
  [[nodiscard]] EARSHOT_HOST_DEVICE const T& chosen() const { return chosen_; }
  // What makes the chosen one stand for them all.
  [[nodiscard]] EARSHOT_HOST_DEVICE float Weight() const { return total_ / worth_; }

 private:
  T chosen_{};
  float worth_ = 0;
  float total_ = 0;
};

// Draws `count` of `size` things by their `worths`, with repeats, in order and evenly spaced.
// `luck` is in (0, 1), and `per_worth` is `count` over the sum of the worths. There is no branch
// that is hard to predict. Neither number is over `Room`.
template <std::uint32_t Room>
struct Comb {
  EARSHOT_HOST_DEVICE Comb(const float* worths, std::uint32_t size, float per_worth, float luck,
                           std::uint32_t count) {
    // Marks where each thing's run of draws starts, and then fills in the runs.
    std::uint16_t firsts[Room];
    for (std::uint32_t i = 0; i < size; ++i) {
      const std::uint32_t first = Min(static_cast<std::uint32_t>(luck), count);
      firsts[i] = static_cast<std::uint16_t>(worths[i] > 0 ? first : count);
      luck += worths[i] * per_worth;
    }
    for (std::uint32_t i = 0; i <= count; ++i) drawn[i] = 0;
    for (std::uint32_t i = 0; i < size; ++i) drawn[firsts[i]] = static_cast<std::uint16_t>(i);
    std::uint16_t last = 0;
    for (std::uint32_t i = 0; i < count; ++i) drawn[i] = last = Max(last, drawn[i]);
  }

  std::uint16_t drawn[Room + 1];
};

// Steps round the unit interval in 32-bit fixed point. The fractional parts of the golden ratio and
// of the square roots of 2 and 3 spread any run of indices evenly, and independently of each other.
inline constexpr std::uint32_t kGoldenStep = 0x9e3779b9;
inline constexpr std::uint32_t kSilverStep = 0x6a09e667;
inline constexpr std::uint32_t kBronzeStep = 0xbb67ae85;

EARSHOT_HOST_DEVICE inline float EvenlySpread(std::uint32_t index, std::uint32_t step,
                                              std::uint32_t shift) {
  return Random::ToUniform(index * step + shift);
}

// The unit vector at angle acos(`cosine`) from the unit vector `axis`, `turn` of the way round it.
EARSHOT_HOST_DEVICE inline Vec3 AroundAxis(Vec3 axis, float cosine, float turn) {
  const Vec3 u = AnyAcross(axis);
  const float sine = std::sqrt(Max(0.0f, 1 - cosine * cosine));
  const float angle = 2 * kPi * turn;
  return axis * cosine + u * (sine * std::cos(angle)) + Cross(axis, u) * (sine * std::sin(angle));
}

// A direction by Lambert's law, from two numbers in (0, 1).
EARSHOT_HOST_DEVICE inline Vec3 LambertDirection(Vec3 normal, float height, float turn) {
  return AroundAxis(normal, std::sqrt(height), turn);
}

// One of the `count` points of a Fibonacci sphere that `seed` turns at random. `count` is a power
// of two. Points come in bit-reversed order, so that the first few also cover the sphere.
EARSHOT_HOST_DEVICE inline Vec3 SphereDirection(std::uint32_t index, std::uint32_t count,
                                                std::uint64_t seed) {
  std::uint32_t point = 0;
  for (std::uint32_t bit = 1; bit < count; bit *= 2) point = 2 * point + ((index & bit) ? 1 : 0);
  Random random(seed);
  const float pole_height = 2 * random.Uniform() - 1;
  const Vec3 pole = AroundAxis({0, 1, 0}, pole_height, random.Uniform());
  const float height = (static_cast<float>(point) + 0.5f) / static_cast<float>(count);
  return AroundAxis(pole, 1 - 2 * height, EvenlySpread(point, kGoldenStep, random.Bits()));
}

}  // namespace earshot
