#include "client/renderer/binaural_decoder.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "client/renderer/directions.h"
#include "client/renderer/kernels.h"

namespace earshot::render {
namespace {

using std::numbers::pi;
using Complex = std::complex<float>;
using Harmonics = std::array<Complex, kBusChannels>;
using EarHarmonics = std::array<Harmonics, 2>;

constexpr double kHalfLengthSeconds = 0.0015;
// Third order can follow the phase round a head up to about here. Hearing does not use it higher.
constexpr double kPhaseLimitHz = 1500;
// Under this a head hardly affects sound, and measurements mostly show their loudspeaker.
constexpr double kLowestMeasuredHz = 80;

Complex PhaseOf(Complex value) {
  const float size = std::sqrt(std::norm(value));
  return size > 0 ? value / size : Complex(1);
}

void Normalize(EarHarmonics& ears) {
  float energy = 0;
  for (const Harmonics& ear : ears) {
    for (const Complex value : ear) energy += std::norm(value);
  }
  if (!std::isnormal(energy)) {
    ears = {};
    return;
  }
  for (Harmonics& ear : ears) {
    for (Complex& value : ear) value /= std::sqrt(energy);
  }
}

// Fits each bin by least squares, which on evenly spread directions is a projection. Above the
// phase limit it fits the magnitude only (MagLS), keeping the phase that the bin below came to.
std::vector<EarHarmonics> Fit(const Hrtf& hrtf, std::size_t bin_count) {
  std::vector<BusFrame> basis(hrtf.directions.size());
  std::ranges::transform(hrtf.directions, basis.begin(),
                         [](const Direction& unit) { return SphericalHarmonics(unit, 1); });

  std::vector<EarHarmonics> fit(bin_count);
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    const double hz = static_cast<double>(bin) * hrtf.bin_hz;
    if (hz < kLowestMeasuredHz) {
      fit[bin][0][0] = fit[bin][1][0] = std::sqrt(0.5f);
      continue;
    }
    // What all directions share is the delay and phase of the measuring equipment.
    Complex common = 0;
    for (const auto& ears : hrtf.spectra) common += ears[0][bin] + ears[1][bin];
    const Complex undo = std::conj(PhaseOf(common));

    for (int ear = 0; ear < 2; ++ear) {
      for (std::size_t i = 0; i < basis.size(); ++i) {
        Complex target = hrtf.spectra[i][ear][bin] * undo;
        if (hz > kPhaseLimitHz) {
          Complex below = 0;
          for (int c = 0; c < kBusChannels; ++c) below += fit[bin - 1][ear][c] * basis[i][c];
          target = std::sqrt(std::norm(target)) * PhaseOf(below);
        }
        for (int c = 0; c < kBusChannels; ++c) fit[bin][ear][c] += target * basis[i][c];
      }
    }
    Normalize(fit[bin]);
  }
  return fit;
}

// The principal components of the fit, by orthogonal iteration. Every octave counts alike.
LaneGains MainMixes(const std::vector<EarHarmonics>& fit, double bin_hz) {
  constexpr double kHighestHz = 12'000;
  constexpr int kIterations = 100;
  const auto dot = [](const BusFrame& a, const BusFrame& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0f);
  };
  std::array<BusFrame, kBusChannels> covariance{};
  for (int i = 0; i < kBusChannels; ++i) covariance[i][i] = 1e-3f;  // For a set with fewer.
  covariance[0][0] = 1e3f;  // The pressure is kept whole, or low sounds would depend on direction.
  for (int bin = 1; bin < std::ssize(fit) && bin * bin_hz < kHighestHz; ++bin) {
    for (const Harmonics& ear : fit[bin]) {
      for (int i = 0; i < kBusChannels; ++i) {
        for (int j = 0; j < kBusChannels; ++j) {
          covariance[i][j] += (ear[i] * std::conj(ear[j])).real() / bin;
        }
      }
    }
  }
  LaneGains mixes;
  for (int lane = 0; lane < kLanes; ++lane) {
    mixes[lane] = SphericalHarmonics(SpherePoint(lane, kLanes), 1);
  }
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    for (int lane = 0; lane < kLanes; ++lane) {
      BusFrame mix;
      for (int c = 0; c < kBusChannels; ++c) mix[c] = dot(covariance[c], mixes[lane]);
      for (int earlier = 0; earlier < lane; ++earlier) {
        const float shared = dot(mix, mixes[earlier]);
        for (int c = 0; c < kBusChannels; ++c) mix[c] -= shared * mixes[earlier][c];
      }
      const float length = std::sqrt(dot(mix, mix));
      for (int c = 0; c < kBusChannels; ++c) mixes[lane][c] = mix[c] / length;
    }
  }
  return mixes;
}

// Flat over the middle half of -1 to 1.
double Tukey(double x) { return std::pow(std::cos(pi * std::max(0.0, std::abs(x) - 0.5)), 2); }

}  // namespace

BinauralDecoder::BinauralDecoder(const Hrtf& hrtf, int sample_rate_hz)
    : latency_frames_(static_cast<int>(std::lround(kHalfLengthSeconds * sample_rate_hz))) {
  const int length = 2 * latency_frames_ + 1;
  const double turns_per_frame = hrtf.bin_hz / sample_rate_hz;  // Of the first bin.
  const std::vector<EarHarmonics> fit =
      Fit(hrtf,
          std::min(hrtf.spectra[0][0].size(), static_cast<std::size_t>(0.5 / turns_per_frame) + 1));

  main_mixes_ = MainMixes(fit, hrtf.bin_hz);

  // Summing the bins at the output's own sample times also converts from the file's rate.
  for (auto& filter : filters_) filter.resize(length);
  for (int k = 0; k < length; ++k) {
    const double frame = latency_frames_ - k;
    const double scale = turns_per_frame * Tukey(frame / (latency_frames_ + 1));
    for (std::size_t bin = 0; bin < fit.size(); ++bin) {
      const double angle = 2 * pi * turns_per_frame * static_cast<double>(bin) * frame;
      const Complex wave(std::polar(bin == 0 ? scale : 2 * scale, angle));
      for (int ear = 0; ear < 2; ++ear) {
        for (int c = 0; c < kBusChannels; ++c) {
          filters_[ear][k][c] += (fit[bin][ear][c] * wave).real();
        }
      }
    }
  }
  history_.resize(length - 1 + kQuantum);
}

void BinauralDecoder::Decode(Bus& bus) {
  std::copy(history_.begin() + kQuantum, history_.end(), history_.begin());
  std::ranges::copy(bus, history_.end() - kQuantum);
  FilterBus(history_.data(), filters_[0], filters_[1], bus);
}

}  // namespace earshot::render
