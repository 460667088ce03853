#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/math/portable.h"

namespace earshot {

inline constexpr std::uint32_t kWarp = 32;

// One of the `Size` workers that share an item. A GPU runs them at once, as a warp, which makes
// their reads adjacent and keeps few enough items in flight to fit its cache. The CPU runs them
// one after another. `Size` is 1 or kWarp.
template <std::uint32_t Size>
struct Member {
  static constexpr std::uint32_t kTeam = Size;

  // Adds to floats that teammates may be adding to. `Floats` is a struct of 4 or 8 of them.
  template <typename Floats>
  EARSHOT_HOST_DEVICE static void Add(Floats& sum, const Floats& more) {
#ifdef __CUDA_ARCH__
    for (std::size_t i = 0; Size > 1 && i < sizeof(Floats) / sizeof(float4); ++i) {
      float4* to = reinterpret_cast<float4*>(&sum) + i;
      const float4 from = reinterpret_cast<const float4*>(&more)[i];
#if __CUDA_ARCH__ >= 900
      atomicAdd(to, from);
#else
      atomicAdd(&to->x, from.x), atomicAdd(&to->y, from.y);
      atomicAdd(&to->z, from.z), atomicAdd(&to->w, from.w);
#endif
    }
    if (Size > 1) return;
#endif
    sum += more;
  }

  // Raises a number that teammates may be raising.
  EARSHOT_HOST_DEVICE static void Raise(int& most, int value) {
#ifdef __CUDA_ARCH__
    atomicMax(&most, value);
#else
    most = Max(most, value);
#endif
  }

  // Copies this member's share of a large object.
  template <typename T>
  EARSHOT_HOST_DEVICE void Copy(T& to, const T& from) const {
    struct alignas(16) Piece {
      unsigned char bytes[16];
    };
    static_assert(alignof(T) >= alignof(Piece));
    for (std::size_t i = index; i < sizeof(T) / sizeof(Piece); i += Size) {
      reinterpret_cast<Piece*>(&to)[i] = reinterpret_cast<const Piece*>(&from)[i];
    }
  }

  std::uint32_t index = 0;
};

}  // namespace earshot
