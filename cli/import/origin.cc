#include "cli/import/origin.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace earshot {

// The median, unlike the centre of the bounds, is not drawn away by a sky box or a stray vertex.
Position ChooseOrigin(const std::vector<Position>& vertices) {
  Position origin{};
  std::vector<double> values;
  for (int axis = 0; axis < 3; ++axis) {
    values.clear();
    for (const Position& vertex : vertices) {
      if (std::isfinite(static_cast<float>(vertex[axis]))) values.push_back(vertex[axis]);
    }
    if (values.empty()) continue;
    const auto median = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, median);
    if (std::fabs(*median) > 1024) origin[axis] = std::round(*median);
  }
  return origin;
}

std::string ExactText(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

}  // namespace earshot
