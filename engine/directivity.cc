#include "engine/directivity.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace earshot {
namespace {

constexpr int kSteps = 36;
constexpr double kFloorDb = -30;  // No real source has a perfect null.
constexpr double kSpeedMetresPerSecond = 343.2;

// `energy` gives a share of what leaves on the axis, from an angle and a wavenumber.
template <typename Energy>
Directivity Tabulate(const Energy& energy) {
  Directivity directivity;
  for (int step = 0; step <= kSteps; ++step) {
    BandValues& row = directivity.gains_db.emplace_back();
    for (int band = 0; band < kBandCount; ++band) {
      const double per_m = 2 * std::numbers::pi * kBandCentresHz[band] / kSpeedMetresPerSecond;
      const double share = energy(std::numbers::pi * step / kSteps, per_m);
      row[band] = static_cast<float>(std::max(10 * std::log10(share), kFloorDb));
    }
  }
  return directivity;
}

// The pressure is 1 - g + g cos(angle) in every band.
Directivity FirstOrder(double gradient) {
  return Tabulate([&](double angle, double /*wavenumber_per_m*/) {
    return std::pow(1 - gradient + gradient * std::cos(angle), 2);
  });
}

// The energy of a piston in a wall, (2 J1(x) / x)^2, averaged over an octave to fill its nulls.
double Piston(double x) {
  if (x == 0) return 1;
  constexpr int kTones = 9;
  double sum = 0;
  for (int tone = 0; tone < kTones; ++tone) {
    const double tone_x = x * std::exp2((tone + 0.5) / kTones - 0.5);
    sum += std::pow(2 * std::cyl_bessel_j(1, tone_x) / tone_x, 2);
  }
  return sum / kTones;
}

// A piston on the front of a body. The sizes, and the shape of the body's shadow, are estimates.
struct Radiator {
  double mouth_radius_m;
  // The beam narrows no further once the mouth's circumference is this many wavelengths, as a
  // tweeter or a horn's flare takes over.
  double max_ka;
  double body_radius_m;

  double operator()(double angle, double wavenumber_per_m) const {
    const double ka = std::min(wavenumber_per_m * mouth_radius_m, max_ka);
    const double beam = Piston(ka * std::sin(std::min(angle, std::numbers::pi / 2)));
    // Straight behind, the shadow deepens by 6 dB an octave.
    const double behind = 1 / (1 + std::pow(wavenumber_per_m * body_radius_m, 2));
    return beam * std::pow(behind, std::pow(std::sin(angle / 2), 4));
  }
};

}  // namespace

const std::map<std::string, Directivity>& BuiltInDirectivities() {
  static const std::map<std::string, Directivity> directivities = {
      {"omni", FirstOrder(0)},
      {"cardioid", FirstOrder(0.5)},
      {"dipole", FirstOrder(1)},
      {"voice", Tabulate(Radiator{.mouth_radius_m = 0.012, .max_ka = 2, .body_radius_m = 0.11})},
      {"loudspeaker",
       Tabulate(Radiator{.mouth_radius_m = 0.08, .max_ka = 2.2, .body_radius_m = 0.2})},
      {"horn", Tabulate(Radiator{.mouth_radius_m = 0.2, .max_ka = 4, .body_radius_m = 0.4})},
  };
  return directivities;
}

}  // namespace earshot
