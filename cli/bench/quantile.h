#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace earshot {

inline double Quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

}  // namespace earshot
