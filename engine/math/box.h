#pragma once

#include "engine/math/vec3.h"

namespace earshot {

// Along the axes. It starts empty.
struct Box {
  EARSHOT_HOST_DEVICE void Include(Vec3 p) {
    low = {Min(low.x, p.x), Min(low.y, p.y), Min(low.z, p.z)};
    high = {Max(high.x, p.x), Max(high.y, p.y), Max(high.z, p.z)};
  }
  EARSHOT_HOST_DEVICE void Include(const Box& other) {
    Include(other.low);
    Include(other.high);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE Box Padded(float margin) const {
    return {low - Vec3{1, 1, 1} * margin, high + Vec3{1, 1, 1} * margin};
  }
  // `which` is from 0 to 7.
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 Corner(int which) const {
    return {(which & 1 ? high : low).x, (which & 2 ? high : low).y, (which & 4 ? high : low).z};
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 Nearest(Vec3 p) const {
    return {Clamp(p.x, low.x, high.x), Clamp(p.y, low.y, high.y), Clamp(p.z, low.z, high.z)};
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE float DistanceTo(Vec3 p) const {
    return Length(p - Nearest(p));
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE bool Holds(Vec3 p) const {
    return Max(MaxOf(low - p), MaxOf(p - high)) <= 0;
  }

  Vec3 low = {kInfinity, kInfinity, kInfinity};
  Vec3 high = {-kInfinity, -kInfinity, -kInfinity};
};

}  // namespace earshot
