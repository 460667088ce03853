#pragma once

#include <cmath>
#include <cstddef>
#include <string>

namespace earshot {

// One series of a page in Prometheus's text format, such as `name{label="value"}`. NaN if the page
// does not have it.
inline double MetricIn(const std::string& page, const std::string& series) {
  const std::size_t at = page.find("\n" + series + " ");
  return at == std::string::npos ? NAN : std::stod(page.substr(at + series.size() + 2));
}

}  // namespace earshot
