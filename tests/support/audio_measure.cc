#include "tests/support/audio_measure.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <limits>
#include <memory>
#include <numbers>

#include "kiss_fftr.h"

namespace earshot::audio {
namespace {

using std::numbers::sqrt2;

// The spectrum of a signal followed by at least half a second of silence.
class Spectrum {
 public:
  Spectrum(std::span<const float> signal, int sample_rate_hz)
      : size_(std::bit_ceil(signal.size() + sample_rate_hz / 2)),
        bin_hz_(sample_rate_hz / static_cast<double>(size_)),
        bins_(size_ / 2 + 1) {
    std::vector<float> padded(size_);
    std::ranges::copy(signal, padded.begin());
    kiss_fftr(Plan(false).get(), padded.data(), bins_.data());
  }

  // Scales each bin by gain(frequency_hz).
  template <typename Gain>
  void Filter(Gain gain) {
    for (std::size_t i = 0; i < bins_.size(); ++i) {
      const auto scale = static_cast<float>(gain(static_cast<double>(i) * bin_hz_));
      bins_[i] = {bins_[i].r * scale, bins_[i].i * scale};
    }
  }

  [[nodiscard]] double Energy() const {
    double sum = 0;
    for (std::size_t i = 0; i < bins_.size(); ++i) {
      const double sides = i == 0 || i + 1 == bins_.size() ? 1 : 2;
      sum += sides * std::norm(std::complex<double>(bins_[i].r, bins_[i].i));
    }
    return sum / static_cast<double>(size_);
  }

  [[nodiscard]] std::vector<float> Signal() const {
    std::vector<float> signal(size_);
    kiss_fftri(Plan(true).get(), bins_.data(), signal.data());
    for (float& sample : signal) sample /= static_cast<float>(size_);
    return signal;
  }

 private:
  [[nodiscard]] std::unique_ptr<kiss_fftr_state, void (*)(void*)> Plan(bool inverse) const {
    return {kiss_fftr_alloc(static_cast<int>(size_), inverse, nullptr, nullptr), &kiss_fftr_free};
  }

  std::size_t size_;
  double bin_hz_;
  std::vector<kiss_fft_cpx> bins_;
};

}  // namespace

double Decibels(double energy_ratio) { return 10 * std::log10(energy_ratio); }

std::vector<float> Channel(std::span<const float> frames, int channel, int channel_count) {
  std::vector<float> samples;
  for (std::size_t i = channel; i < frames.size(); i += channel_count) samples.push_back(frames[i]);
  return samples;
}

double Energy(std::span<const float> signal) {
  double sum = 0;
  for (const double sample : signal) sum += sample * sample;
  return sum;
}

double EnergyBetween(std::span<const float> signal, int sample_rate_hz, double low_hz,
                     double high_hz) {
  Spectrum spectrum(signal, sample_rate_hz);
  spectrum.Filter([&](double hz) { return hz >= low_hz && hz < high_hz ? 1 : 0; });
  return spectrum.Energy();
}

double BandEnergy(std::span<const float> response, int sample_rate_hz, double centre_hz) {
  const double nyquist_hz = sample_rate_hz / 2.0;
  const double low_hz = centre_hz / sqrt2;
  const double high_hz = std::min(centre_hz * sqrt2, nyquist_hz);
  return EnergyBetween(response, sample_rate_hz, low_hz, high_hz) * nyquist_hz / (high_hz - low_hz);
}

double EnergyAt(std::span<const float> response, int sample_rate_hz, double frequency_hz) {
  const auto turn = std::polar(1.0, 2 * std::numbers::pi * frequency_hz / sample_rate_hz);
  std::complex<double> sum = 0;
  for (const double sample : response) sum = sum * turn + sample;
  return std::norm(sum);
}

std::vector<float> OctaveBand(std::span<const float> signal, int sample_rate_hz, double centre_hz) {
  Spectrum spectrum(signal, sample_rate_hz);
  spectrum.Filter([&](double hz) {
    if (hz == 0) return 0.0;
    return 1 / std::sqrt(1 + std::pow(sqrt2 * (hz / centre_hz - centre_hz / hz), 8));
  });
  std::vector<float> filtered = spectrum.Signal();
  filtered.resize(signal.size());
  return filtered;
}

double T30(std::span<const float> response, int sample_rate_hz) {
  const double total = Energy(response);
  double remaining = total;
  double count = 0, sum_t = 0, sum_db = 0, sum_tt = 0, sum_t_db = 0;
  for (const double sample : response) {
    const double db = Decibels(remaining / total);
    if (!(db >= -35)) break;
    if (db <= -5) {
      const double t = count++ / sample_rate_hz;
      sum_t += t;
      sum_db += db;
      sum_tt += t * t;
      sum_t_db += t * db;
    }
    remaining -= sample * sample;
  }
  if (count < 2) return std::numeric_limits<double>::quiet_NaN();
  return -60 * (count * sum_tt - sum_t * sum_t) / (count * sum_t_db - sum_t * sum_db);
}

double C80(std::span<const float> response, int sample_rate_hz, std::size_t arrival) {
  const std::size_t split = std::min(response.size(), arrival + sample_rate_hz * 80 / 1000);
  return Decibels(Energy(response.first(split)) / Energy(response.subspan(split)));
}

double Correlation(std::span<const float> a, std::span<const float> b, int lag) {
  if (lag < 0) return Correlation(b, a, -lag);
  double sum = 0;
  for (std::size_t i = 0; i + lag < b.size(); ++i) sum += static_cast<double>(a[i]) * b[i + lag];
  return sum / std::sqrt(Energy(a) * Energy(b));
}

}  // namespace earshot::audio
