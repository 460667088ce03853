#pragma once

#include <cmath>
#include <numeric>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "packet/scene.h"

namespace earshot {

// Fails with InvalidArgument, naming the axis, unless all three are unit vectors at right angles.
inline absl::Status CheckAxes(const Space& space) {
  constexpr double kTolerance = 1e-4;
  constexpr const char* kNames[] = {"right", "up", "forward"};
  const Vector axes[] = {space.right, space.up, space.forward};
  const auto dot = [&](int i, int j) {
    return std::inner_product(axes[i].begin(), axes[i].end(), axes[j].begin(), 0.0);
  };
  for (int i = 0; i < 3; ++i) {
    const double length = std::sqrt(dot(i, i));
    if (!(std::fabs(length - 1) <= kTolerance)) {
      return absl::InvalidArgumentError(absl::StrCat("the space's ", kNames[i], " has length ",
                                                     length, ", but must be a unit vector"));
    }
    for (int j = 0; j < i; ++j) {
      if (std::fabs(dot(i, j)) <= kTolerance) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("the space's ", kNames[j], " and ", kNames[i], " must be at right angles"));
    }
  }
  return absl::OkStatus();
}

}  // namespace earshot
