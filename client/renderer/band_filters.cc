#include "client/renderer/band_filters.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <numeric>
#include <span>

namespace earshot::render {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;

// 1 / Q. A little resonance makes a shelf steep enough to do nearly all its work between two band
// centres, so that each can be tuned almost alone.
constexpr float kShelfDamping = 0.9f;
// A shelf's zeros lie above its midpoint, and its poles below, by the square root of its spread.
// Its step in energy is the fourth power of the spread, so this is 24 dB.
constexpr float kMaxSpread = 4;
constexpr float kEnergyRange = 1e-8f;
constexpr int kMaxRefinements = 8;
constexpr float kTolerance = 0.01f;

double Warp(double frequency_hz, int sample_rate_hz) {
  return std::tan(pi * frequency_hz / sample_rate_hz);
}

// A polynomial in s. Under the bilinear transform, s = d / (d + 2).
struct Quadratic {
  double s2, s1, s0;

  [[nodiscard]] double Lead() const { return s2 + s1 + s0; }
  [[nodiscard]] double D1() const { return (2 * s1 + 4 * s0) / Lead(); }
  [[nodiscard]] double D0() const { return 4 * s0 / Lead(); }
};

// Multiplies `gain` by the factor that a Section leaves out.
Section<float> Bilinear(const Quadratic& zeros, const Quadratic& poles, double& gain) {
  gain *= zeros.Lead() / poles.Lead();
  return {.keep = static_cast<float>(1 - poles.D1()),
          .c1 = static_cast<float>(zeros.D1() - poles.D1()),
          .a2 = static_cast<float>(poles.D0()),
          .c2 = static_cast<float>(zeros.D0() - poles.D0())};
}

Quadratic Resonance(float corner_squared) {
  return {1, kShelfDamping * std::sqrt(corner_squared), corner_squared};
}

// Squared, and warped for the bilinear transform.
BandValues WarpedCentres(int sample_rate_hz) {
  BandValues centres;
  for (int band = 0; band < kBandCount; ++band) {
    const double hz = std::min<double>(kBandCentresHz[band], 0.45 * sample_rate_hz);
    centres[band] = static_cast<float>(std::pow(Warp(hz, sample_rate_hz), 2));
  }
  return centres;
}

float ResonanceEnergy(float corner_squared, float frequency_squared) {
  const float real = corner_squared - frequency_squared;
  return real * real + kShelfDamping * kShelfDamping * corner_squared * frequency_squared;
}

// Multiplies `energy` by that of a light equalizer's shelf, at the squares of some frequencies.
void ApplyLightShelf(int index, float midpoint, float spread, const BandValues& squares,
                     BandValues& energy) {
  const float zero = midpoint * midpoint * spread;
  const float pole = midpoint * midpoint / spread;
  for (int band = 0; band < kBandCount; ++band) {
    energy[band] *= index + 1 < kLightShelfCount ? (squares[band] + zero) / (squares[band] + pole)
                                                 : ResonanceEnergy(zero, squares[band]) /
                                                       ResonanceEnergy(pole, squares[band]);
  }
}

}  // namespace

int UsableBands(int sample_rate_hz) {
  return static_cast<int>(
      std::ranges::count_if(kBandCentresHz, [&](int hz) { return 2 * hz <= sample_rate_hz; }));
}

EqualizerDesigner::EqualizerDesigner(int sample_rate_hz)
    : band_count_(UsableBands(sample_rate_hz)), centres_(WarpedCentres(sample_rate_hz)) {
  for (int i = 0; i < kShelfCount; ++i) midpoints_[i] = std::sqrt(centres_[i] * centres_[i + 1]);
}

BandValues EqualizerDesigner::EnergyAtCentres(const Shelves& spreads) const {
  BandValues energy;
  energy.fill(1);
  for (int i = 0; i < kShelfCount; ++i) {
    const float zero = midpoints_[i] * spreads[i];
    const float pole = midpoints_[i] / spreads[i];
    for (int band = 0; band < kBandCount; ++band) {
      energy[band] *= ResonanceEnergy(zero, centres_[band]) / ResonanceEnergy(pole, centres_[band]);
    }
  }
  return energy;
}

Equalizer EqualizerDesigner::Design(const BandValues& energy) const {
  const float strongest = std::ranges::max(energy);
  BandValues target;
  for (int band = 0; band < kBandCount; ++band) {
    target[band] = std::max(energy[band] / strongest, kEnergyRange);
  }

  // Each shelf takes up what is still missing from the step between its two bands. Steep steps
  // close together can never all be met, and then the shelves would go on to fight each other.
  Shelves spreads;
  spreads.fill(1);
  BandValues missing = target;
  float least_range = std::numeric_limits<float>::infinity();
  for (int pass = 0; pass < kMaxRefinements && least_range > 1 + kTolerance; ++pass) {
    Shelves tried = spreads;
    for (int i = 0; i + 1 < band_count_; ++i) {
      const float step = missing[i] / missing[i + 1];
      tried[i] = std::clamp(tried[i] * std::sqrt(std::sqrt(step)), 1 / kMaxSpread, kMaxSpread);
    }
    BandValues left = EnergyAtCentres(tried);
    for (int band = 0; band < kBandCount; ++band) left[band] = target[band] / left[band];
    const auto [least, most] = std::ranges::minmax(std::span(left).first(band_count_));
    if (pass > 0 && most > least * least_range) break;
    least_range = most / least;
    spreads = tried;
    missing = left;
  }

  // Where a shape is too steep to meet, the strong bands matter most.
  double weighted = 0;
  double weights = 0;
  for (int band = 0; band < band_count_; ++band) {
    const double weight = std::sqrt(target[band]);
    weighted += weight / missing[band];
    weights += weight;
  }
  double gain = std::sqrt(strongest * weights / weighted);
  Equalizer equalizer;
  for (int i = 0; i < kShelfCount; ++i) {
    equalizer.shelves[i] = Bilinear(Resonance(midpoints_[i] * spreads[i]),
                                    Resonance(midpoints_[i] / spreads[i]), gain);
  }
  equalizer.gain = static_cast<float>(gain);
  return equalizer;
}

// The logarithm of a shelf's energy is nearly in proportion to that of its spread, so a fit is
// least squares.
LightEqualizerDesigner::LightEqualizerDesigner(int sample_rate_hz)
    : centres_(WarpedCentres(sample_rate_hz)) {
  constexpr std::array<double, kLightShelfCount> kMidpointsHz = {250, 1000, 3000, 5700};
  constexpr int kUnknowns = kLightShelfCount + 1;
  constexpr double kRidge = 0.003;  // Keeps neighbouring shelves from working against each other.
  std::fill_n(usable_.begin(), UsableBands(sample_rate_hz), 1.0f);

  // The normal equations, with a right-hand side for each band.
  std::array<std::array<double, kUnknowns + kBandCount>, kUnknowns> rows{};
  for (int i = 0; i < kUnknowns; ++i) {
    if (i < kLightShelfCount) {
      const double hz = std::min(kMidpointsHz[i], 0.4 * sample_rate_hz);
      midpoints_[i] = static_cast<float>(Warp(hz, sample_rate_hz));
      rows[i][i] = kRidge;
    }
    constexpr float kSmall = 1.01f;
    BandValues energy;
    energy.fill(i < kLightShelfCount ? 1 : kSmall * kSmall);
    if (i < kLightShelfCount) ApplyLightShelf(i, midpoints_[i], kSmall, centres_, energy);
    for (int band = 0; band < kBandCount; ++band) {
      rows[i][kUnknowns + band] = usable_[band] * std::log(energy[band]) / std::log(kSmall);
    }
  }
  for (auto& row : rows) {
    for (int j = 0; j < kUnknowns; ++j) {
      row[j] += std::inner_product(row.begin() + kUnknowns, row.end(), &rows[j][kUnknowns], 0.0);
    }
  }
  for (int pivot = 0; pivot < kUnknowns; ++pivot) {
    for (int i = 0; i < kUnknowns; ++i) {
      const double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
      for (std::size_t j = 0; j < rows[i].size(); ++j) rows[i][j] -= factor * rows[pivot][j];
    }
  }
  for (int i = 0; i < kUnknowns; ++i) {
    for (int band = 0; band < kBandCount; ++band) {
      corrections_[band][i] = static_cast<float>(rows[i][kUnknowns + band] / rows[i][i]);
    }
  }
}

std::optional<Equalizer> LightEqualizerDesigner::Design(const BandValues& energy,
                                                        float tolerance) const {
  constexpr int kPasses = 2;
  constexpr float kMaxStep = 2;
  constexpr float kRange = 1e-6f;
  constexpr float kSteepestTop = 0.02f;
  const float scale = energy[kBandCount / 2];
  BandValues target;
  for (int band = 0; band < kBandCount; ++band) target[band] = energy[band] / scale;
  target.back() = std::max(target.back(), kSteepestTop * target[kBandCount - 2]);
  BandValues missing;  // Logarithms.
  for (int band = 0; band < kBandCount; ++band) {
    if (!(target[band] > kRange && target[band] < 1 / kRange)) return std::nullopt;
    missing[band] = std::log(target[band]);
  }

  // Each pass makes up for the last one's errors, so rough logarithms and exponentials will do.
  BandValues factors;  // The spreads, then the gain.
  factors.fill(1);
  BandValues reached;
  for (int pass = 0; pass < kPasses; ++pass) {
    BandValues steps{};
    for (int band = 0; band < kBandCount; ++band) {
      for (int i = 0; i < kBandCount; ++i) steps[i] += corrections_[band][i] * missing[band];
    }
    for (int i = 0; i < kBandCount; ++i) {
      const float step = std::min(std::max(steps[i], -kMaxStep), kMaxStep);
      const float root = (4 + step) / (4 - step);
      factors[i] *= root * root;
    }
    reached.fill(factors[kLightShelfCount] * factors[kLightShelfCount]);
    for (int i = 0; i < kLightShelfCount; ++i) {
      const float most = i + 1 < kLightShelfCount ? 2 * kMaxSpread : kMaxSpread;
      factors[i] = std::clamp(factors[i], 1 / most, most);
      ApplyLightShelf(i, midpoints_[i], factors[i], centres_, reached);
    }
    for (int band = 0; band < kBandCount; ++band) {
      missing[band] = 2 * (target[band] - reached[band]) / (target[band] + reached[band]);
    }
  }

  Equalizer equalizer = {.gain = factors[kLightShelfCount] * std::sqrt(scale), .is_light = true};
  const float most_missing = 2 * (tolerance - 1) / (tolerance + 1);
  int misses = 0;
  for (int band = 0; band < kBandCount; ++band) {
    misses += std::abs(usable_[band] * missing[band]) <= most_missing ? 0 : 1;
    equalizer.excess[band] = usable_[band] * (reached[band] - target[band]) * scale;
  }
  if (misses > 0) return std::nullopt;
  constexpr int kLast = kLightShelfCount - 1;
  double gain = equalizer.gain;
  const float square = midpoints_[kLast] * midpoints_[kLast];
  equalizer.shelves[kLast] =
      Bilinear(Resonance(square * factors[kLast]), Resonance(square / factors[kLast]), gain);
  equalizer.gain = static_cast<float>(gain);
  for (int i = 0; i < kLast; ++i) {
    const float zero = midpoints_[i] * std::sqrt(factors[i]);
    const float pole = midpoints_[i] / std::sqrt(factors[i]);
    const float loss = 2 * pole / (1 + pole);
    equalizer.shelves[i] = {.keep = 1 - loss, .c1 = 2 * zero / (1 + zero) - loss};
    equalizer.gain *= (1 + zero) / (1 + pole);
  }
  return equalizer;
}

BandSplitter DesignBandSplitter(int sample_rate_hz) {
  constexpr double kLowestHz = 22;
  const int band_count = UsableBands(sample_rate_hz);
  BandSplitter splitter;
  for (int band = 0; band < band_count; ++band) {
    const double low_hz = band == 0 ? kLowestHz : kBandCentresHz[band] / sqrt2;
    const double high_hz =
        band + 1 == band_count ? 0.49 * sample_rate_hz : kBandCentresHz[band + 1] / sqrt2;
    const double low = Warp(low_hz, sample_rate_hz);
    const double high = Warp(high_hz, sample_rate_hz);
    const double width = high - low;

    double gain = 1;
    int count = 0;
    const auto add = [&](const Quadratic& poles) {
      SetLane(splitter.sections[count++], band, Bilinear({0, width, 0}, poles, gain));
    };
    // The low-pass prototype's real pole gives one section, and each complex pair gives two.
    add({1, width, low * high});
    for (int pair = 1; 2 * pair < kBandPassSections; ++pair) {
      const std::complex<double> half = -std::polar(width / 2, pi * pair / kBandPassSections);
      const std::complex<double> offset = std::sqrt(half * half - low * high);
      for (const auto pole : {half + offset, half - offset}) {
        add({1, -2 * pole.real(), std::norm(pole)});
      }
    }
    splitter.gain[band] = static_cast<float>(gain);
  }
  return splitter;
}

}  // namespace earshot::render
