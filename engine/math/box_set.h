#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/math/bands.h"
#include "engine/math/box.h"

namespace earshot {

// A few boxes that change too often for a tree, stored so that eight are tested at once.
struct BoxSet {
  static constexpr std::uint32_t kLanes = 8;

  struct Block {
    Bands low[3], high[3];
  };

  static std::vector<Block> Pack(std::span<const Box> boxes) {
    const Bands far = Splat(1e15f);
    std::vector<Block> blocks((boxes.size() + kLanes - 1) / kLanes,
                              {{far, far, far}, {far, far, far}});
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      for (int axis = 0; axis < 3; ++axis) {
        blocks[i / kLanes].low[axis].Set(static_cast<int>(i % kLanes), boxes[i].low[axis]);
        blocks[i / kLanes].high[axis].Set(static_cast<int>(i % kLanes), boxes[i].high[axis]);
      }
    }
    return blocks;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool empty() const { return block_count == 0; }

  // Calls `use` with the index of each box that the segment touches.
  template <typename Use>
  EARSHOT_HOST_DEVICE void ForEachCrossed(Vec3 from, Vec3 to, const Use& use) const {
    const auto reciprocal = [](float x) { return 1 / (std::fabs(x) < 1e-12f ? 1e-12f : x); };
    const Vec3 inverse = {reciprocal(to.x - from.x), reciprocal(to.y - from.y),
                          reciprocal(to.z - from.z)};
    for (std::uint32_t i = 0; i < block_count; ++i) {
      Bands enter = Splat(0), leave = Splat(1);
      for (int axis = 0; axis < 3; ++axis) {
        const Bands a = (blocks[i].low[axis] - Splat(from[axis])) * inverse[axis];
        const Bands b = (blocks[i].high[axis] - Splat(from[axis])) * inverse[axis];
        enter = Greater(enter, Lesser(a, b));
        leave = Lesser(leave, Greater(a, b));
      }
      for (std::uint32_t bits = BitsWhereLess(enter, leave); bits != 0; bits &= bits - 1) {
        use(i * kLanes + LowestSetBit(bits));
      }
    }
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool Overlaps(const Box& box) const {
    for (std::uint32_t i = 0; i < block_count; ++i) {
      std::uint32_t bits = 0xff;
      for (int axis = 0; axis < 3; ++axis) {
        bits &= BitsWhereLess(blocks[i].low[axis], Splat(box.high[axis])) &
                BitsWhereLess(Splat(box.low[axis]), blocks[i].high[axis]);
      }
      if (bits != 0) return true;
    }
    return false;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsCrossed(Vec3 from, Vec3 to) const {
    bool is_crossed = false;
    if (!empty()) ForEachCrossed(from, to, [&](std::uint32_t /*box*/) { is_crossed = true; });
    return is_crossed;
  }

  const Block* blocks = nullptr;
  std::uint32_t block_count = 0;
};

// At most `most` boxes that hold all of these. Each of the rest joins the box that it swells least.
inline std::vector<Box> MergeBoxes(std::span<const Box> boxes, std::size_t most = 32) {
  const auto bulk = [](const Box& box) {
    const Vec3 size = box.high - box.low + Vec3{1, 1, 1};
    return size.x * size.y * size.z;
  };
  std::vector<Box> merged;
  for (const Box& box : boxes) {
    if (merged.size() < most) {
      merged.push_back(box);
      continue;
    }
    std::ranges::min_element(merged, {}, [&](Box other) {
      const float before = bulk(other);
      other.Include(box);
      return bulk(other) - before;
    })->Include(box);
  }
  return merged;
}

}  // namespace earshot
