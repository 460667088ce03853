#include "client/renderer/reverb.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "client/renderer/directions.h"
#include "client/renderer/kernels.h"

namespace earshot::render {
namespace {

using std::numbers::sqrt3_v;

constexpr float kLongestLean = 1 / sqrt3_v<float>;
// Distances between mean directions: a tail joins a beam within 9 degrees, and leaves it at 17.
constexpr float kJoinDistance = 0.15f;
constexpr float kLeaveDistance = 0.3f;
constexpr float kLeastWeight = 1e-25f;  // Even a muted tail keeps its beam.
constexpr float kTurnSeconds = 0.06f;

std::array<Direction, kLineCount> LineDirections() {
  std::array<Direction, kLineCount> directions{};
  for (int line = 0; line < kLineCount; ++line) directions[line] = SpherePoint(line, kLineCount);
  return directions;
}

float Distance(const Direction& a, const Direction& b) {
  return Length({a[0] - b[0], a[1] - b[1], a[2] - b[2]});
}

// A line heard from u has the amplitude cos a + sqrt(3) sin a (u . towards). That keeps the total
// energy, and gives an energy-weighted mean direction of length sin 2a / sqrt(3).
ComponentGains Lean(const Direction& direction) {
  const float angle = std::asin(std::min(1.0f, Length(direction) / kLongestLean)) / 2;
  const Direction towards = UnitOrZero(direction);
  ComponentGains gains = {std::cos(angle)};
  for (int axis = 0; axis < 3; ++axis) {
    gains[axis + 1] = sqrt3_v<float> * std::sin(angle) * towards[axis];
  }
  return gains;
}

}  // namespace

Reverb::Reverb(int sample_rate_hz, const Panner& panner, std::pmr::memory_resource* memory)
    : shape_(sample_rate_hz),
      splitter_(DesignBandSplitter(sample_rate_hz)),
      directions_(LineDirections()),
      tuning_(Tune(panner)),
      turn_smoothing_(1 - std::exp(-kQuantum / (kTurnSeconds * sample_rate_hz))),
      wide_gains_(PanLines(panner, {})) {
  const int component_count = panner.bus_channels() == 1 ? 1 : kComponentCount;
  for (int i = 0; i < component_count; ++i) {
    Component& component = components_.emplace_back(
        Component{std::pmr::vector<Tail>(memory), Diffuser(shape_, memory)});
    component.tails.reserve(kDecayCount);
    for (int decay = 0; decay < kDecayCount; ++decay) {
      const float decay_s = DecaySeconds(decay);
      const float ring_s = 2 * decay_s + 0.1f;
      component.tails.push_back(
          {.network = ReverbNetwork(shape_, decay_s, memory),
           .ring_quanta = static_cast<int>(ring_s * sample_rate_hz / kQuantum)});
    }
  }
}

Reverb::LineGains Reverb::PanLines(const Panner& panner, const Direction& direction) const {
  // Even directions u, each moved to u + k and made of unit length again, have a mean of length
  // 2 k / 3 up to k = 1, and 1 - 1 / (3 k^2) beyond.
  const float length = std::min(Length(direction), 0.9999f);
  const float k = length < 2.0f / 3 ? 1.5f * length : 1 / std::sqrt(3 * (1 - length));
  const Direction towards = UnitOrZero(direction);
  LineGains gains;
  for (std::size_t group = 0; group < gains.size(); ++group) {
    LaneAims aims;
    for (int lane = 0; lane < kLanes; ++lane) {
      const std::size_t line = group * kLanes + lane;
      Direction from = directions_[line];
      for (int axis = 0; axis < 3; ++axis) from[axis] += k * towards[axis];
      aims.Set(lane, from, shape_.lines[line].output_sign);
    }
    panner.PanDiffuse(aims, gains[group]);
  }
  return gains;
}

ReverbTuning Reverb::Tune(const Panner& panner) const {
  const LineGains panned = PanLines(panner, {});
  std::vector<std::array<float, kLineCount>> gains(panner.level_channels());
  for (int line = 0; line < kLineCount; ++line) {
    for (std::size_t channel = 0; channel < gains.size(); ++channel) {
      gains[channel][line] = panned[line / kLanes][line % kLanes][channel];
    }
  }
  return {shape_, splitter_, gains};
}

bool Reverb::HasStrayed(const Route& route) const {
  return route.beam != Route::kNoBeam &&
         Distance(beams_[route.beam].direction, route.direction) > kLeaveDistance;
}

Route Reverb::RouteFor(const Direction& direction, float weight, int beam) {
  if (components_.size() == 1) return {.gains = {1}};
  const float lean_error = Length(direction) - kLongestLean;
  if (lean_error <= 0) return {.gains = Lean(direction)};

  Route route = {.beam = beam, .direction = direction};
  if (beam == Route::kNoBeam || HasStrayed(route)) {
    const auto distance = [&](const Beam& other) {
      return other.is_busy ? Distance(other.direction, direction) : kJoinDistance;
    };
    auto best = std::ranges::min_element(beams_, {}, distance);
    if (distance(*best) > kJoinDistance) {
      // All are taken. A beam goes to its tails' weighted mean, so a loud tail can take one over.
      const auto error = [&](const Beam& other) {
        return distance(other) * std::sqrt(other.held_weight / (other.held_weight + weight));
      };
      best = std::ranges::min_element(beams_, {}, error);
      if (error(*best) > lean_error) return {.gains = Lean(direction)};
    }
    if (!best->is_busy) *best = {.direction = direction, .is_busy = true, .is_new = true};
    best->held_weight += std::max(weight, kLeastWeight);
    route.beam = static_cast<int>(best - beams_.begin());
  }
  route.gains[kWideComponents + route.beam] = 1;
  return route;
}

void Reverb::Pull(const Route& route, float weight) {
  if (route.beam == Route::kNoBeam) return;
  Beam& beam = beams_[route.beam];
  weight = std::max(weight, kLeastWeight);
  for (int axis = 0; axis < 3; ++axis) beam.pull[axis] += weight * route.direction[axis];
  beam.weight += weight;
}

bool Reverb::Run(Component& component, LineBlocks& lines) {
  const auto is_awake = [](const Tail& tail) { return tail.awake_quanta > 0; };
  const auto end = component.tails.end();
  auto next = std::find_if(component.tails.begin(), end, is_awake);
  if (next == end) return false;
  lines = {};
  while (next != end) {
    Tail& tail = *next;
    next = std::find_if(next + 1, end, is_awake);
    --tail.awake_quanta;
    tail.network.Process(tail.input, lines, next != end ? next->network : tail.network);
    tail.input.fill(0);
  }
  component.diffuser.Process(lines);
  return true;
}

void Reverb::Mix(const LineBlocks& lines, const LineGains& to, const Panner& panner,
                 LineGains& gains, Bus& bus) {
  for (std::size_t group = 0; group < to.size(); ++group) {
    LaneBlock signal;
    ToLanes(&lines[group * kLanes], signal);
    MixToBus(signal, gains[group], to[group], panner.bus_channels(), bus);
  }
}

void Reverb::ProcessBeam(int index, const Panner& panner, Bus& bus) {
  Beam& beam = beams_[index];
  Component& component = components_[kWideComponents + index];
  // A quarter of the time for which a network rings takes it down by 30 dB.
  beam.is_busy = beam.weight > 0 || std::ranges::any_of(component.tails, [](const Tail& tail) {
                   return 4 * tail.awake_quanta > 3 * tail.ring_quanta;
                 });
  for (int axis = 0; axis < 3 && beam.weight > 0; ++axis) {
    beam.direction[axis] +=
        turn_smoothing_ * (beam.pull[axis] / beam.weight - beam.direction[axis]);
  }
  if (beam.weight > 0) beam.held_weight = beam.weight;
  beam.pull = {};
  beam.weight = 0;
  LineBlocks lines;
  if (!Run(component, lines)) return;
  const LineGains gains = PanLines(panner, beam.direction);
  if (std::exchange(beam.is_new, false)) beam.gains = gains;
  Mix(lines, gains, panner, beam.gains, bus);
}

void Reverb::Process(const Panner& panner, Bus& bus) {
  LineBlocks heard;
  // The lean is never fed without the even part.
  if (Run(components_[0], heard)) {
    for (int axis = 0; axis < 3 && components_.size() > 1; ++axis) {
      LineBlocks lines;
      if (!Run(components_[axis + 1], lines)) continue;
      for (int line = 0; line < kLineCount; ++line) {
        const float weight = directions_[line][axis];
        AddScaled(lines[line].data(), weight, weight, heard[line]);
      }
    }
    Mix(heard, PanLines(panner, {}), panner, wide_gains_, bus);
  } else {
    wide_gains_ = PanLines(panner, {});
  }
  for (int beam = 0; beam < kBeamCount && components_.size() > 1; ++beam) {
    ProcessBeam(beam, panner, bus);
  }
}

}  // namespace earshot::render
