#include "client/mixer/shelves.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "packet/usable.h"

namespace earshot::mixer {
namespace {

using namespace usable;

constexpr float kLeastShelfGain = 1e-3f;  // OpenAL Soft goes no lower.

// The fourth power of how far a band is into a shelf.
constexpr float IntoShelf(float ratio) { return ratio * ratio * ratio * ratio; }
constexpr float IntoHigh(int band) {
  return IntoShelf(static_cast<float>(kBandCentresHz[band]) / EfxReverb{}.hf_reference_hz);
}
constexpr float IntoLow(int band) {
  return IntoShelf(EfxReverb{}.lf_reference_hz / static_cast<float>(kBandCentresHz[band]));
}

float Shelf(float gain, float into) {
  const float energy = std::max(gain * gain, kLeastShelfGain * kLeastShelfGain);
  return (1 + energy * into) / (1 + into / energy);
}

// The share of a slight shelf's stated decibels that a band gets.
constexpr float Reach(float into) { return 2 * into / (1 + into); }

// Multiplies and divides each of the values by ever smaller factors, while that lessens `cost`.
template <typename Cost>
void Search(std::initializer_list<float*> values, float factor, const Cost& cost) {
  float least = cost();
  while (factor > 1.01f) {
    for (bool has_moved = true; std::exchange(has_moved, false);) {
      for (float* value : values) {
        const float before = *value;
        for (const float step : {1 / factor, factor}) {
          *value = before * step;
          if (const float now = cost(); now < least) {
            least = now;
            has_moved = true;
            break;
          }
          *value = before;
        }
      }
    }
    factor = std::sqrt(factor);
  }
}

}  // namespace

BandValues Response(const EfxFilter& filter) {
  BandValues energy;
  for (int band = 0; band < kBandCount; ++band) {
    energy[band] = filter.gain * filter.gain * Shelf(filter.gain_hf, IntoHigh(band)) *
                   Shelf(filter.gain_lf, IntoLow(band));
  }
  return energy;
}

EfxFilter FitFilter(const BandValues& energy) {
  const float peak = Peak(energy);
  if (peak < kMinEnergy) return {};
  BandValues wanted;
  BandValues weights;
  for (int band = 0; band < kBandCount; ++band) {
    const float share = std::max(energy[band] / peak, 1e-8f);
    wanted[band] = std::log(share);
    weights[band] = std::pow(share, 0.4f) * (band == 0 ? 0.25f : 1);
  }
  EfxFilter filter = {.gain = 1};
  Search({&filter.gain_hf, &filter.gain_lf}, 4, [&] {
    if (std::max(filter.gain_hf, filter.gain_lf) > 1 ||
        std::min(filter.gain_hf, filter.gain_lf) < kLeastShelfGain) {
      return INFINITY;
    }
    const BandValues response = Response(filter);
    float sum = 0;
    float squares = 0;
    for (int band = 0; band < kBandCount; ++band) {
      const float error = std::log(response[band]) - wanted[band];
      sum += weights[band] * error;
      squares += weights[band] * error * error;
    }
    return squares - sum * sum / Sum(weights);
  });
  // Pink noise comes out as loud as it should.
  filter.gain = std::sqrt(Sum(energy) / Sum(Response(filter)));
  return filter;
}

BandValues DecayTimes(const EfxReverb& reverb) {
  BandValues decay_s;
  for (int band = 0; band < kBandCount; ++band) {
    const float loss = 1 + Reach(IntoLow(band)) * (1 / reverb.decay_lf_ratio - 1) +
                       Reach(IntoHigh(band)) * (1 / reverb.decay_hf_ratio - 1);
    decay_s[band] = reverb.decay_time_s / std::max(loss, 0.01f);
  }
  return decay_s;
}

void FitDecay(const BandValues& decay_s, EfxReverb& reverb) {
  // At a ratio of 2 the far end of a shelf would never die away.
  constexpr float kMaxRatio = 1.5f;
  constexpr BandValues kWeights = {0.25f, 0.5f, 1, 2, 2, 1, 1, 0.25f};
  reverb.decay_time_s = Clamp(std::sqrt(decay_s[3] * decay_s[4]), 0.1f, 20);
  reverb.decay_hf_ratio = reverb.decay_lf_ratio = 1;
  Search({&reverb.decay_hf_ratio, &reverb.decay_lf_ratio, &reverb.decay_time_s}, 1.3f, [&] {
    const auto [least, most] = std::minmax(reverb.decay_hf_ratio, reverb.decay_lf_ratio);
    if (least < 0.1f || most > kMaxRatio || reverb.decay_time_s < 0.1f ||
        reverb.decay_time_s > 20) {
      return INFINITY;
    }
    const BandValues fitted_s = DecayTimes(reverb);
    float squares = 0;
    for (int band = 0; band < kBandCount; ++band) {
      const float error = std::log(fitted_s[band] / decay_s[band]);
      squares += kWeights[band] * error * error;
    }
    return squares;
  });
}

}  // namespace earshot::mixer
