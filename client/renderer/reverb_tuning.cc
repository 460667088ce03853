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
// The share of a neighbouring band that comes through the octave filter of whoever measures it.
constexpr float kAnalysisLeak = 0.05f;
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

// Three networks in a row that stand in for one decay.
struct Blend {
  std::array<int, 3> decays{};
  std::array<float, 3> weights{};  // Amplitudes that add up to 1.
  float energy = 0;                // Of the blend, if each network's is 1.
};

// The two networks on either side of `decay_s` make the slope. Their sum sags, so it would start
// too loud for its energy. The next faster one, mostly in opposite phase, makes it start as loud
// as an exponential of `start_s`.
Blend BlendFor(float decay_s, float start_s) {
  constexpr float kMostCorrection = 0.4f;
  static const float ratio = DecaySeconds(1) / DecaySeconds(0);
  // Of two unit exponentials whose times are one and two steps apart.
  static const float near_product = 2 * std::sqrt(ratio) / (1 + ratio);
  static const float far_product = 2 * ratio / (1 + ratio * ratio);

  const float index = DecayIndex(decay_s);
  const int middle = std::min(static_cast<int>(index), kDecayCount - 2);
  // The slower network outlasts the other, so it gets less than its linear share.
  const float slow = std::pow(index - middle, std::lerp(1.4f, 2.2f, index - middle));
  const float pair_energy = 1 - 2 * slow * (1 - slow) * (1 - near_product);
  const float product = std::lerp(near_product, far_product, slow);
  const auto energy_with = [&](float fast) { return pair_energy + fast * (2 * product + fast); };

  // First amplitudes, in units of the middle network's.
  const float fast_start = std::sqrt(ratio);
  const float pair_start = std::lerp(1.0f, 1 / fast_start, slow);
  const float wanted_start = std::sqrt(DecaySeconds(middle) / start_s);
  float fast = 0;
  for (int pass = 0; pass < 2 && middle > 0; ++pass) {  // Newton's method.
    const float norm = std::sqrt(energy_with(fast));
    const float excess = pair_start + fast * fast_start - wanted_start * norm;
    fast -= excess / (fast_start - wanted_start * (product + fast) / norm);
    fast = std::clamp(fast, -kMostCorrection, 0.0f);
  }
  const float sum = 1 + fast;
  return {.decays = {std::max(middle - 1, 0), middle, middle + 1},
          .weights = {fast / sum, (1 - slow) / sum, slow / sum},
          .energy = energy_with(fast) / (sum * sum)};
}

}  // namespace

float DecaySeconds(int index) {
  static const auto table = [] {
    std::array<float, kDecayCount> times{};
    for (int i = 0; i < kDecayCount; ++i) {
      times[i] = kMinDecaySeconds *
                 std::pow(kMaxDecaySeconds / kMinDecaySeconds, i / (kDecayCount - 1.0f));
    }
    return times;
  }();
  return table[index];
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

float ReverbTuning::LeakedShare(const Slope& slope, int band, int side) const {
  const Overlap& overlap = overlaps_[std::lround(DecayIndex(slope.decay_s[band]))][band];
  const float leaked =
      slope.energy[band + side] * (overlap[1 + side][1 + side] / overlap[1][1] + kAnalysisLeak);
  return leaked / (slope.energy[band] + leaked);
}

// A neighbour's shorter tail leaks into a band's start, so the band's own starts more softly.
float ReverbTuning::StartSeconds(const Slope& slope, int band) const {
  constexpr float kLeastRate = 0.7f;
  const float decay_s = slope.decay_s[band];
  float rate = 1;
  for (const int side : {-1, 1}) {
    const int other = band + side;
    if (other < 0 || other == band_count_ || slope.energy[band] == 0) continue;
    rate -= LeakedShare(slope, band, side) * (decay_s / slope.decay_s[other] - 1);
  }
  return decay_s / std::clamp(rate, kLeastRate, 1.0f);
}

// A neighbour's longer tail leaks into a band and outlasts it. The band's own decay is shortened so
// that the two together are kMatchedDb down at the right time.
BandValues ReverbTuning::OwnDecays(const Slope& slope) const {
  constexpr float kMatchedDb = 28;  // A line fitted from -5 to -35 dB follows this level closely.
  constexpr float kMostSpeedUp = 1.22f;  // With more, the neighbour's slope takes over the fit.
  const auto left_after = [](float db) { return std::pow(10.0f, -db / 10); };

  BandValues own_s = slope.decay_s;
  std::array<int, kBandCount> longest_first{};
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::sort(longest_first, std::greater(), [&](int band) { return slope.decay_s[band]; });
  for (const int band : longest_first) {
    if (band >= band_count_ || slope.energy[band] == 0) continue;
    const float decay_s = slope.decay_s[band];
    float own_left = left_after(kMatchedDb);
    for (const int side : {-1, 1}) {
      const int other = band + side;
      if (other < 0 || other == band_count_ || own_s[other] <= decay_s) continue;
      own_left -= LeakedShare(slope, band, side) *
                  (left_after(kMatchedDb * decay_s / own_s[other]) - left_after(kMatchedDb));
    }
    const float speed_up = own_left > 0 ? -10 * std::log10(own_left) / kMatchedDb : kMostSpeedUp;
    own_s[band] /= std::min(speed_up, kMostSpeedUp);
  }
  return own_s;
}

void ReverbTuning::AddSends(const Slope& slope, const BandValues& gain, BandSends& sends) const {
  const BandValues own_s = OwnDecays(slope);
  std::array<Blend, kBandCount> blends{};
  std::array<Overlap, kBandCount> overlaps{};
  BandValues alone{};  // The amplitude that a band would need without its neighbours.
  std::array<float, kBandCount + 2> amplitudes{};
  for (int band = 0; band < band_count_; ++band) {
    // A decay that has been shortened sags in its middle, which a softer start makes up for.
    const float start_s = StartSeconds(slope, band) * std::sqrt(slope.decay_s[band] / own_s[band]);
    const Blend& blend = blends[band] = BlendFor(own_s[band], start_s);
    for (int k = 0; k < 3; ++k) {
      const Overlap& overlap = overlaps_[blend.decays[k]][band];
      for (int i = 0; i < 3; ++i) {
        for (int j = 0; j < 3; ++j) {
          overlaps[band][i][j] += blend.energy * blend.weights[k] * overlap[i][j];
        }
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
    for (int k = 0; k < 3; ++k) {
      const int decay = blends[band].decays[k];
      sends[decay][band] +=
          amplitudes[band + 1] * gain[band] * blends[band].weights[k] * SendScale(decay);
    }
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
