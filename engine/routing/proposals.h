#pragma once

#include <cstdint>
#include <vector>

#include "engine/math/vec3.h"

// What passes between the stages that follow routes and the search that finds them.
namespace earshot {

// What a pair asks for in one update.
struct Need {
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsAny() const { return reach_m > 0 || flips; }

  float reach_m;     // Proposals of up to this length; 0 for none.
  bool looks_round;  // For ways beside what blocks the straight line, and for a second route.
  bool flips;        // For ways on the other side of its bends.
  bool is_urgent;    // It is new, or has lost its best route.
};

inline constexpr int kProposalsPerPair = 2;

// For each pair of a batch, kProposalsPerPair clear ways from the listener to the source, without
// their two ends. One with no points is none.
struct Proposals {
  std::vector<std::uint32_t> starts;  // Of each one's points, and one more.
  std::vector<Vec3> points;
};

}  // namespace earshot
