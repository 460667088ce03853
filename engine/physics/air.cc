#include "engine/physics/air.h"

#include <cmath>

namespace earshot {
namespace {

constexpr double kReferenceKelvin = 293.15;
constexpr double kTriplePointKelvin = 273.16;

double Kelvin(const Atmosphere& atmosphere) { return atmosphere.temperature_c + 273.15; }

}  // namespace

float SpeedOfSound(const Atmosphere& atmosphere) {
  return static_cast<float>(343.2 * std::sqrt(Kelvin(atmosphere) / kReferenceKelvin));
}

BandValues AirLossDbPerMetre(const Atmosphere& atmosphere) {
  BandValues loss{};
  if (!atmosphere.absorbs) return loss;

  const double kelvin = Kelvin(atmosphere);
  const double warmth = kelvin / kReferenceKelvin;
  const double vapour_percent =
      atmosphere.humidity_percent *
      std::pow(10, 4.6151 - 6.8346 * std::pow(kTriplePointKelvin / kelvin, 1.261));
  // The relaxation frequencies of the two gases.
  const double oxygen_hz =
      24 + 4.04e4 * vapour_percent * (0.02 + vapour_percent) / (0.391 + vapour_percent);
  const double nitrogen_hz =
      (9 + 280 * vapour_percent * std::exp(-4.170 * (1 / std::cbrt(warmth) - 1))) /
      std::sqrt(warmth);

  for (int band = 0; band < kBandCount; ++band) {
    const double hz_squared = std::pow(1000 * std::pow(10, 0.3 * (band - 4)), 2);
    const double oxygen =
        0.01275 * std::exp(-2239.1 / kelvin) / (oxygen_hz + hz_squared / oxygen_hz);
    const double nitrogen =
        0.1068 * std::exp(-3352.0 / kelvin) / (nitrogen_hz + hz_squared / nitrogen_hz);
    loss[band] = static_cast<float>(
        8.686 * hz_squared *
        (1.84e-11 * std::sqrt(warmth) + std::pow(warmth, -2.5) * (oxygen + nitrogen)));
  }
  return loss;
}

}  // namespace earshot
