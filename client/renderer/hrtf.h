#pragma once

#include <array>
#include <complex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "packet/packet.h"

namespace earshot::render {

// A head's response to sound from directions spread evenly over the sphere.
struct Hrtf {
  using Spectrum = std::vector<std::complex<float>>;

  double bin_hz = 0;
  std::vector<Direction> directions;             // Head space: x forward, y left, z up.
  std::vector<std::array<Spectrum, 2>> spectra;  // For each direction, left then right.
};

// Each direction takes the file's nearest measurement. An empty path selects the built-in one.
absl::StatusOr<Hrtf> LoadHrtf(const std::string& path);

}  // namespace earshot::render
