#include "client/renderer/reverb_tuning.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>
#include <vector>

#include "client/renderer/fft.h"
#include "client/renderer/kernels.h"

namespace earshot::render {
namespace {

using std::numbers::sqrt2;
using Spectrum = std::vector<std::complex<float>>;

// At least this much of each response is measured. The rest follows from its decay time.
constexpr float kMeasuredSeconds = 0.6f;
// The slower of two mixed decays outlasts the other, so it gets less than its linear share.
constexpr float kSlowShareExponent = 1.7f;
constexpr int kRefinements = 6;
// A band that its neighbour drowns out is turned down no further than this.
constexpr float kLeastAmplitude = 0.4f;

// Gives the networks' responses about equal energies.
float SendScale(int decay) { return 1 / std::sqrt(DecaySeconds(decay)); }

Block ImpulseAt(int frame) { return {{frame == 0 ? 1.0f : 0.0f}}; }

// With an empty band at either end, so that every band has two neighbours.
std::array<Spectrum, kBandCount + 2> BandSpectra(const BandSplitter& splitter, Fft& fft) {
  std::array<std::vector<float>, kBandCount + 2> responses;
  SplitterState state{};
  for (int frame = 0; frame < fft.size(); frame += kQuantum) {
    BandBlocks bands;
    SplitBands(splitter, state, ImpulseAt(frame).data(), {}, bands);
    for (int band = 0; band < kBandCount; ++band) {
      responses[band + 1].insert(responses[band + 1].end(), bands[band].begin(), bands[band].end());
    }
  }
  std::array<Spectrum, kBandCount + 2> spectra;
  std::ranges::transform(responses, spectra.begin(),
                         [&](const std::vector<float>& signal) { return fft.Transform(signal); });
  return spectra;
}

// One network's energy gain in each bin.
std::vector<float> NetworkEnergy(const NetworkShape& shape, int decay,
                                 std::span<const std::array<float, kLineCount>> channel_gains,
                                 Fft& fft) {
  const float decay_frames = DecaySeconds(decay) * shape.sample_rate_hz;
  ReverbNetwork network(shape, DecaySeconds(decay), std::pmr::new_delete_resource());
  Diffuser diffuser(shape, std::pmr::new_delete_resource());
  std::vector<std::vector<float>> responses(channel_gains.size());
  int frame = 0;
  for (; frame < fft.size() && frame < decay_frames; frame += kQuantum) {
    LineBlocks lines{};
    network.Process(ImpulseAt(frame), lines, network);
    diffuser.Process(lines);
    for (std::size_t channel = 0; channel < responses.size(); ++channel) {
      Block sum{};
      for (int line = 0; line < kLineCount; ++line) {
        const float gain = channel_gains[channel][line] * SendScale(decay);
        AddScaled(lines[line].data(), gain, gain, sum);
      }
      responses[channel].insert(responses[channel].end(), sum.begin(), sum.end());
    }
  }

  const float measured_share = 1 - std::pow(1e-6f, frame / decay_frames);
  std::vector<float> energy(fft.size() / 2 + 1);
  for (const std::vector<float>& response : responses) {
    const Spectrum bins = fft.Transform(response);
    for (std::size_t i = 0; i < bins.size(); ++i) energy[i] += std::norm(bins[i]) / measured_share;
  }
  return energy;
}

// A place among the fixed decay times.
float DecayIndex(float decay_s) {
  const float share =
      std::log(decay_s / kMinDecaySeconds) / std::log(kMaxDecaySeconds / kMinDecaySeconds);
  return std::clamp(share, 0.0f, 1.0f) * (kDecayCount - 1);
}

}  // namespace

float DecaySeconds(int index) {
  return kMinDecaySeconds *
         std::pow(kMaxDecaySeconds / kMinDecaySeconds, index / (kDecayCount - 1.0f));
}

ReverbTuning::ReverbTuning(const NetworkShape& shape, const BandSplitter& splitter,
                           std::span<const std::array<float, kLineCount>> channel_gains)
    : band_count_(UsableBands(shape.sample_rate_hz)) {
  Fft fft(static_cast<int>(kMeasuredSeconds * shape.sample_rate_hz));
  const auto spectra = BandSpectra(splitter, fft);
  for (int decay = 0; decay < kDecayCount; ++decay) {
    const std::vector<float> energy = NetworkEnergy(shape, decay, channel_gains, fft);
    for (int band = 0; band < band_count_; ++band) {
      const double centre = 1.0 * kBandCentresHz[band] * fft.size() / shape.sample_rate_hz;
      const int begin = static_cast<int>(std::ceil(centre / sqrt2));
      const int end = std::min(static_cast<int>(std::ceil(centre * sqrt2)), fft.size() / 2);
      for (int i = 0; i < 3; ++i) {
        for (int j = 0; j <= i; ++j) {
          float sum = 0;
          for (int bin = begin; bin < end; ++bin) {
            const std::complex<float> a = spectra[band + i][bin];
            const std::complex<float> b = spectra[band + j][bin];
            sum += energy[bin] * (a.real() * b.real() + a.imag() * b.imag());
          }
          overlaps_[decay][band][i][j] = overlaps_[decay][band][j][i] = sum / (end - begin);
        }
      }
    }
  }
}

// A neighbour's longer tail leaks into a band and outlasts it. The band's own decay is shortened so
// that the two together are kMatchedDb down at the right time.
BandValues ReverbTuning::OwnDecays(const Slope& slope) const {
  constexpr float kMatchedDb = 28;  // A line fitted from -5 to -35 dB follows this level closely.
  constexpr float kAnalysisLeak = 0.03f;  // Through the octave filter of whoever measures it.
  constexpr float kMostSpeedUp = 1.22f;   // With more, the neighbour's slope takes over the fit.
  const auto left_after = [](float db) { return std::pow(10.0f, -db / 10); };

  BandValues own_s = slope.decay_s;
  std::array<int, kBandCount> longest_first{};
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::sort(longest_first, std::greater(), [&](int band) { return slope.decay_s[band]; });
  for (const int band : longest_first) {
    if (band >= band_count_ || slope.energy[band] == 0) continue;
    const float decay_s = slope.decay_s[band];
    const Overlap& overlap = overlaps_[std::lround(DecayIndex(decay_s))][band];
    float own_left = left_after(kMatchedDb);
    for (const int side : {-1, 1}) {
      const int other = band + side;
      if (other < 0 || other == band_count_ || own_s[other] <= decay_s) continue;
      const float leaked =
          slope.energy[other] * (overlap[1 + side][1 + side] / overlap[1][1] + kAnalysisLeak);
      own_left -= leaked / (slope.energy[band] + leaked) *
                  (left_after(kMatchedDb * decay_s / own_s[other]) - left_after(kMatchedDb));
    }
    const float speed_up = own_left > 0 ? -10 * std::log10(own_left) / kMatchedDb : kMostSpeedUp;
    own_s[band] /= std::min(speed_up, kMostSpeedUp);
  }
  return own_s;
}

void ReverbTuning::AddSends(const Slope& slope, const BandValues& gain, BandSends& sends) const {
  const BandValues own_s = OwnDecays(slope);
  std::array<int, kBandCount> fast{};
  BandValues slow_share{};
  std::array<Overlap, kBandCount> overlaps{};
  BandValues alone{};  // The amplitude that a band would need without its neighbours.
  std::array<float, kBandCount + 2> amplitudes{};
  for (int band = 0; band < band_count_; ++band) {
    const float index = DecayIndex(own_s[band]);
    fast[band] = std::min(static_cast<int>(index), kDecayCount - 2);
    slow_share[band] = std::pow(index - fast[band], kSlowShareExponent);
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        overlaps[band][i][j] = std::lerp(overlaps_[fast[band]][band][i][j],
                                         overlaps_[fast[band] + 1][band][i][j], slow_share[band]);
      }
    }
    amplitudes[band + 1] = alone[band] = std::sqrt(slope.energy[band] / overlaps[band][1][1]);
  }

  for (int pass = 0; pass < kRefinements; ++pass) {
    for (int band = 0; band < band_count_; ++band) {
      float energy = 0;
      for (int i = 0; i < 3; ++i) {
        for (int j = 0; j < 3; ++j) {
          energy += overlaps[band][i][j] * amplitudes[band + i] * amplitudes[band + j];
        }
      }
      if (!std::isnormal(energy) || energy < 0) continue;
      amplitudes[band + 1] =
          std::clamp(amplitudes[band + 1] * std::sqrt(slope.energy[band] / energy),
                     kLeastAmplitude * alone[band], 2 * alone[band]);
    }
  }

  for (int band = 0; band < band_count_; ++band) {
    const float amplitude = amplitudes[band + 1] * gain[band];
    const float slow = amplitude * slow_share[band];
    sends[fast[band]][band] += (amplitude - slow) * SendScale(fast[band]);
    sends[fast[band] + 1][band] += slow * SendScale(fast[band] + 1);
  }
}

// The networks play one noise, so the amplitudes x and y of two slopes would add, and be 3 dB too
// loud where they cross. Their energies should add instead. sqrt(x^2 + y^2) is within 0.6 dB of
// x + y - sqrt(x y) / 2, and the last term is a third slope, at the mean of the two rates.
BandSends ReverbTuning::SendsFor(const LateReverb& late) const {
  BandSends sends{};
  BandValues gain;
  gain.fill(1);
  if (IsZero(late.slow_energy)) {
    AddSends({late.energy, late.decay_s}, gain, sends);
    return sends;
  }

  constexpr std::array kWeights = {1.0f, 1.0f, -0.5f};
  std::array<Slope, 3> slopes = {{{{}, late.decay_s}, {late.slow_energy, late.slow_decay_s}}};
  auto& [fast, slow, between] = slopes;
  for (int band = 0; band < kBandCount; ++band) {
    fast.energy[band] = late.energy[band] - slow.energy[band];
    between.decay_s[band] = 2 / (1 / fast.decay_s[band] + 1 / slow.decay_s[band]);
    std::array<float, 3> start{};  // An amplitude a that decays in T has the energy a^2 T.
    for (int i = 0; i < 2; ++i)
      start[i] = std::sqrt(slopes[i].energy[band] / slopes[i].decay_s[band]);
    between.energy[band] = start[0] * start[1] * between.decay_s[band];
    start[2] = std::sqrt(start[0] * start[1]);
    float energy = 0;
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        energy += kWeights[i] * start[i] * kWeights[j] * start[j] * 2 /
                  (1 / slopes[i].decay_s[band] + 1 / slopes[j].decay_s[band]);
      }
    }
    gain[band] = std::isnormal(energy) ? std::sqrt(late.energy[band] / energy) : 0;
  }
  for (int i = 0; i < 3; ++i) {
    BandValues weighted = gain;
    for (float& value : weighted) value *= kWeights[i];
    AddSends(slopes[i], weighted, sends);
  }
  return sends;
}

}  // namespace earshot::render
