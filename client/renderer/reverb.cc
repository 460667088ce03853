#include "client/renderer/reverb.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/renderer/directions.h"
#include "client/renderer/fft.h"
#include "client/renderer/kernels.h"

namespace earshot::render {
namespace {

using std::numbers::sqrt2;
using std::numbers::sqrt3_v;

// The slower of two mixed decays outlasts the other, so it gets less than its linear share.
constexpr float kSlowShareExponent = 1.3f;
// The share of a band's energy that its filter passes in each neighbouring octave.
constexpr float kLeak = 0.03f;
// A neighbour's longer tail leaks in too. The band's own is shortened by this power of the ratio.
constexpr float kDecayLeakExponent = 0.15f;

float DecaySeconds(int index) {
  return kMinDecaySeconds *
         std::pow(kMaxDecaySeconds / kMinDecaySeconds, index / (kDecayCount - 1.0f));
}

float DecayIndex(float decay_s) {
  const float share =
      std::log(decay_s / kMinDecaySeconds) / std::log(kMaxDecaySeconds / kMinDecaySeconds);
  return std::clamp(share, 0.0f, 1.0f) * (kDecayCount - 1);
}

// What to ask of each band so that, with its neighbours' leakage, it measures as `late` says.
LateReverb AllowForLeakage(const LateReverb& late) {
  LateReverb asked = late;
  for (int band = 0; band < kBandCount; ++band) {
    const float energy = late.energy[band];
    float longest_s = late.decay_s[band];
    for (const int other : {band - 1, band + 1}) {
      if (other < 0 || other == kBandCount) continue;
      asked.energy[band] -= kLeak * (late.energy[other] - energy);
      if (late.energy[other] > kLeak * energy) longest_s = std::max(longest_s, late.decay_s[other]);
    }
    asked.energy[band] = std::max(asked.energy[band], energy / 4);
    asked.decay_s[band] *=
        std::pow(std::max(late.decay_s[band] / longest_s, 0.5f), kDecayLeakExponent);
  }
  return asked;
}

}  // namespace

Reverb::Reverb(int sample_rate_hz, const Panner& panner)
    : shape_(sample_rate_hz), splitter_(DesignBandSplitter(sample_rate_hz)) {
  for (int line = 0; line < kLineCount; ++line) {
    directions_[line] = SpherePoint(line, kLineCount);
    bus_gains_[line / kLanes][line % kLanes] = PanLine(panner, line);
  }
  for (int decay = 0; decay < kDecayCount; ++decay) {
    unit_gains_[decay] = Calibrate(DecaySeconds(decay), panner);
  }
  const int component_count = panner.bus_channels() == 1 ? 1 : kComponentCount;
  for (int i = 0; i < component_count; ++i) {
    Component& component = components_.emplace_back(Component{.diffuser = Diffuser(shape_)});
    for (int decay = 0; decay < kDecayCount; ++decay) {
      const float decay_s = DecaySeconds(decay);
      const float ring_s = 2 * decay_s + 0.1f;
      component.tails.push_back(
          {.network = ReverbNetwork(shape_, decay_s),
           .ring_quanta = static_cast<int>(ring_s * sample_rate_hz / kQuantum)});
    }
  }
}

BusFrame Reverb::PanLine(const Panner& panner, int line) const {
  BusFrame gains = panner.PanDiffuse(directions_[line], line);
  for (float& gain : gains) gain *= shape_.lines[line].output_sign;
  return gains;
}

// In a low band the energy of a short burst of noise is several decibels from its expected value,
// so this measures the response itself: its start, from which the rest follows.
BandValues Reverb::Calibrate(float decay_s, const Panner& panner) const {
  const int rate_hz = shape_.sample_rate_hz;
  Fft fft(static_cast<int>(std::clamp(decay_s / 3, 0.15f, 0.6f) * rate_hz));
  ReverbNetwork network(shape_, decay_s);
  Diffuser diffuser(shape_);
  SplitterState state{};
  std::vector<std::vector<float>> responses(panner.level_channels());
  for (int frame = 0; frame < fft.size(); frame += kQuantum) {
    BandBlocks bands;
    SplitBands(splitter_, state, Block{{frame == 0 ? 1.0f : 0.0f}}, bands);
    Block input{};
    for (const Block& band : bands) AddScaled(band.data(), 1, 1, input);
    LineBlocks lines{};
    network.Process(input, lines);
    diffuser.Process(lines);
    for (std::size_t channel = 0; channel < responses.size(); ++channel) {
      Block sum{};
      for (int line = 0; line < kLineCount; ++line) {
        const float gain = bus_gains_[line / kLanes][line % kLanes][channel];
        AddScaled(lines[line].data(), gain, gain, sum);
      }
      responses[channel].insert(responses[channel].end(), sum.begin(), sum.end());
    }
  }

  BandValues energy{};
  const int band_count = UsableBands(rate_hz);
  for (const std::vector<float>& response : responses) {
    const auto bins = fft.Transform(response);
    for (int band = 0; band < band_count; ++band) {
      const double centre = static_cast<double>(kBandCentresHz[band]) * fft.size() / rate_hz;
      const int begin = static_cast<int>(std::ceil(centre / sqrt2));
      const int end = std::min(static_cast<int>(std::ceil(centre * sqrt2)), fft.size() / 2);
      for (int bin = begin; bin < end; ++bin) energy[band] += std::norm(bins[bin]) / (end - begin);
    }
  }
  const float measured_share = 1 - std::pow(1e-6f, fft.size() / (decay_s * rate_hz));
  BandValues gains{};
  for (int band = 0; band < band_count; ++band) {
    gains[band] = std::sqrt(measured_share / energy[band]);
  }
  return gains;
}

SendGains Reverb::GainsFor(const LateReverb& late) const {
  SendGains gains;
  const LateReverb asked = AllowForLeakage(late);
  for (int band = 0; band < kBandCount; ++band) {
    const float index = DecayIndex(asked.decay_s[band]);
    const int fast = std::min(static_cast<int>(index), kDecayCount - 2);
    const float slow_share = std::pow(index - fast, kSlowShareExponent);
    const float amplitude = std::sqrt(asked.energy[band]);
    gains.bands[fast][band] = amplitude * (1 - slow_share) * unit_gains_[fast][band];
    gains.bands[fast + 1][band] = amplitude * slow_share * unit_gains_[fast + 1][band];
  }

  // A line heard from u has the amplitude cos a + sqrt(3) sin a (u . towards). That keeps the total
  // energy, and gives an energy-weighted mean direction of length sin 2a / sqrt(3).
  const float lean = components_.size() == 1 ? 0 : std::sqrt(Dot(late.direction, late.direction));
  const float angle = std::asin(std::min(1.0f, sqrt3_v<float> * lean)) / 2;
  const Direction towards = UnitOrZero(late.direction);
  gains.components[0] = std::cos(angle);
  for (int axis = 0; axis < 3; ++axis) {
    gains.components[axis + 1] = sqrt3_v<float> * std::sin(angle) * towards[axis];
  }
  return gains;
}

Block& Reverb::Input(int decay, int component) {
  Tail& tail = components_[component].tails[decay];
  tail.awake_quanta = tail.ring_quanta;
  return tail.input;
}

void Reverb::Process(const Panner& panner, Bus& bus) {
  LineBlocks heard{};
  for (std::size_t i = 0; i < components_.size(); ++i) {
    LineBlocks lines{};
    for (Tail& tail : components_[i].tails) {
      if (tail.awake_quanta == 0) continue;
      --tail.awake_quanta;
      tail.network.Process(tail.input, lines);
      tail.input.fill(0);
    }
    components_[i].diffuser.Process(lines);
    for (int line = 0; line < kLineCount; ++line) {
      const float weight = i == 0 ? 1 : directions_[line][i - 1];
      AddScaled(lines[line].data(), weight, weight, heard[line]);
    }
  }

  for (int group = 0; group < kLineCount / kLanes; ++group) {
    LaneBlock signal;
    LaneGains gains;
    for (int lane = 0; lane < kLanes; ++lane) {
      const int line = group * kLanes + lane;
      for (int t = 0; t < kQuantum; ++t) signal[t][lane] = heard[line][t];
      gains[lane] = PanLine(panner, line);
    }
    MixToBus(signal, bus_gains_[group], gains, panner.bus_channels(), bus);
    bus_gains_[group] = gains;
  }
}

}  // namespace earshot::render
