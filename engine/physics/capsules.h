#pragma once

#include "engine/math/box_set.h"
#include "packet/scene.h"

namespace earshot {

// A Capsule in the engine's coordinates.
struct Body {
  // A path that passes farther off than this is untouched.
  [[nodiscard]] EARSHOT_HOST_DEVICE float Margin() const { return 0.5f + 3 * radius_m; }

  Vec3 start;
  Vec3 end;
  float radius_m;
  OwnerId owner;
};

// The world's capsules.
struct Crowd {
  [[nodiscard]] EARSHOT_HOST_DEVICE Bands Passed(Vec3, Vec3, float, OwnerId) const {
    return Splat(1);
  }

  BoxSet boxes;
  const Body* bodies;
};

}  // namespace earshot
