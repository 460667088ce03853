#include "client/renderer/reverb.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/renderer/directions.h"
#include "client/renderer/kernels.h"

namespace earshot::render {
namespace {

using std::numbers::sqrt3_v;

std::array<Direction, kLineCount> LineDirections() {
  std::array<Direction, kLineCount> directions{};
  for (int line = 0; line < kLineCount; ++line) directions[line] = SpherePoint(line, kLineCount);
  return directions;
}

}  // namespace

Reverb::Reverb(int sample_rate_hz, const Panner& panner)
    : shape_(sample_rate_hz),
      splitter_(DesignBandSplitter(sample_rate_hz)),
      directions_(LineDirections()),
      tuning_(Tune(panner)) {
  for (int line = 0; line < kLineCount; ++line) {
    bus_gains_[line / kLanes][line % kLanes] = PanLine(panner, line);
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
  return panner.PanDiffuse(directions_[line], shape_.lines[line].output_sign, line);
}

ReverbTuning Reverb::Tune(const Panner& panner) const {
  std::vector<std::array<float, kLineCount>> gains(panner.level_channels());
  for (int line = 0; line < kLineCount; ++line) {
    const BusFrame panned = PanLine(panner, line);
    for (std::size_t channel = 0; channel < gains.size(); ++channel) {
      gains[channel][line] = panned[channel];
    }
  }
  return {shape_, splitter_, gains};
}

SendGains Reverb::GainsFor(const LateReverb& late) const {
  SendGains gains = {.bands = tuning_.SendsFor(late)};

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
