#pragma once

#include <cstdint>

#include "engine/math/bands.h"
#include "engine/math/vec3.h"

namespace earshot {

// A straight piece of a listener's ray.
struct alignas(16) Leg {
  Vec3 origin;
  float start_m;  // Along the ray.
  Vec3 direction;
  float length_m;
};

// An array of legs that every source searches, stored so that eight are tested at once.
class LegList {
 public:
  static constexpr std::uint32_t kLanes = 8;

  struct Block {
    Bands origin[3], direction[3], start_m, length_m, spacing;
  };

  static std::size_t BlocksFor(std::size_t legs) { return (legs + kLanes - 1) / kLanes; }

  explicit LegList(Block* blocks) : blocks_(blocks) {}

  // `spacing` is the angle between the leg's ray and its neighbours.
  EARSHOT_HOST_DEVICE void Set(std::uint32_t index, const Leg& leg, float spacing) const {
    Block& block = blocks_[index / kLanes];
    const auto lane = static_cast<int>(index % kLanes);
    for (int axis = 0; axis < 3; ++axis) {
      block.origin[axis].Set(lane, leg.origin[axis]);
      block.direction[axis].Set(lane, leg.direction[axis]);
    }
    block.start_m.Set(lane, leg.start_m);
    block.length_m.Set(lane, leg.length_m);
    block.spacing.Set(lane, spacing);
  }

  EARSHOT_HOST_DEVICE Leg operator[](std::uint32_t index) const {
    const auto& [origin, direction, start_m, length_m, spacing] = blocks_[index / kLanes];
    const auto i = static_cast<int>(index % kLanes);
    return {{origin[0][i], origin[1][i], origin[2][i]},
            start_m[i],
            {direction[0][i], direction[1][i], direction[2][i]},
            length_m[i]};
  }

  // Calls `use` with the index of each leg in a range that passes within `radius_m` of `point`,
  // plus `spread` times the gap to its neighbours. Tests and uses run in separate loops, which
  // keeps the threads of a warp together.
  template <typename Use>
  EARSHOT_HOST_DEVICE void ForEachNear(std::uint32_t begin, std::uint32_t end, Vec3 point,
                                       float radius_m, float spread, const Use& use) const {
    constexpr std::uint32_t kListed = 64;
    for (std::uint32_t first = begin / kLanes * kLanes; first < end;) {
      std::uint32_t list[kListed];
      std::uint32_t listed = 0;
      for (; first < end && listed + kLanes <= kListed; first += kLanes) {
        for (std::uint32_t bits = Near(blocks_[first / kLanes], point, radius_m, spread); bits != 0;
             bits &= bits - 1) {
          const std::uint32_t index = first + LowestSetBit(bits);
          list[listed] = index;
          listed += index >= begin && index < end ? 1 : 0;
        }
      }
      for (std::uint32_t i = 0; i < listed; ++i) use(list[i]);
    }
  }

 private:
  EARSHOT_HOST_DEVICE static std::uint32_t Near(const Block& block, Vec3 point, float radius_m,
                                                float spread) {
    const auto& [origin, direction, start_m, length_m, spacing] = block;
    const Bands x = Splat(point.x) - origin[0], y = Splat(point.y) - origin[1];
    const Bands z = Splat(point.z) - origin[2];
    const Bands ahead = x * direction[0] + y * direction[1] + z * direction[2];
    const Bands along = AtLeast(Lesser(ahead, length_m), 0);
    const Bands reach = Splat(radius_m) + (start_m + along) * spacing * spread;
    return BitsWhereLess(x * x + y * y + z * z, reach * reach + along * (ahead * 2 - along));
  }

  Block* blocks_;
};

}  // namespace earshot
