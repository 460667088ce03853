#include "client/renderer/reverb_network.h"

#include <algorithm>
#include <cmath>

#include "client/renderer/prefetch.h"

namespace earshot::render {
namespace {

constexpr float kHadamardScale = 0.25f;

struct Delays {
  // The lines add up to a second, enough modes for long tails not to ring. The shortest must hold
  // a quantum at the lowest sample rate.
  double length_ms;
  // Each tap first passes the input, and later what has gone round. The sum is level from the
  // start because taps are about as dense at each time as lines are longer than it.
  double tap_ms;
  double diffusion_ms;
};

// A stretch of tail in a low band holds so few cycles that its energy depends on the luck of the
// noise. The taps and the signs, a bit for each line, were searched for: in mono, stereo and
// binaural, the first 100 ms and the decay to -35 dB are near to an exponential in every octave.
// The reverb's tests hold any others to the same.
constexpr std::array<Delays, kLineCount> kDelays = {{
    {93.27, 8.12, 3.17},
    {61.52, 77.06, 1.67},
    {43.81, 18.08, 4.75},
    {83.69, 30.19, 2.06},
    {35.48, 0.00, 4.23},
    {65.79, 60.46, 3.65},
    {52.83, 21.75, 2.73},
    {71.60, 4.58, 0.85},
    {32.25, 43.25, 0.50},
    {47.38, 1.40, 2.38},
    {77.54, 25.15, 0.27},
    {41.19, 67.65, 1.46},
    {69.81, 38.15, 4.60},
    {80.73, 51.50, 1.15},
    {57.29, 12.10, 3.88},
    {89.85, 37.00, 3.08},
}};
constexpr unsigned kInputSigns = 0x0e0b;
constexpr unsigned kFeedbackSigns = 0x57ce;
constexpr unsigned kTapSigns = 0x57c3;
constexpr unsigned kDiffusionSigns = 0x6224;
constexpr unsigned kOutputSigns = 0x378a;

}  // namespace

NetworkShape::NetworkShape(int sample_rate_hz) : sample_rate_hz(sample_rate_hz) {
  const auto frames = [&](double ms) {
    return static_cast<int>(std::lround(ms * sample_rate_hz / 1000));
  };
  for (int i = 0; i < kLineCount; ++i) {
    const auto sign = [i](unsigned signs) { return (signs >> i & 1) == 0 ? 1.0f : -1.0f; };
    lines[i] = {.length = frames(kDelays[i].length_ms),
                .tap = frames(kDelays[i].tap_ms),
                .diffusion = frames(kDelays[i].diffusion_ms),
                .input_sign = sign(kInputSigns),
                .feedback_sign = sign(kFeedbackSigns),
                .tap_sign = sign(kTapSigns),
                .diffusion_sign = sign(kDiffusionSigns),
                .output_sign = sign(kOutputSigns)};
  }
}

ReverbNetwork::ReverbNetwork(const NetworkShape& shape, float decay_s,
                             std::pmr::memory_resource* memory)
    : shape_(&shape), samples_(memory) {
  const auto decay = [&](int frames) {
    return std::pow(1e-3f, frames / (decay_s * shape.sample_rate_hz));
  };
  int size = 0;
  for (int i = 0; i < kLineCount; ++i) {
    const NetworkShape::Line& line = shape.lines[i];
    starts_[i] = size;
    size += line.length + kQuantum;
    gains_.feedback[i] = kHadamardScale * line.feedback_sign * decay(line.length);
    gains_.input[i] = line.input_sign;
    gains_.output[i] = line.tap_sign * decay(line.tap);
  }
  samples_.resize(size);
}

void ReverbNetwork::Process(const Block& input, LineBlocks& output, const ReverbNetwork& next) {
  std::array<float*, kLineCount> lines;
  Upcoming upcoming;
  for (int i = 0; i < kLineCount; ++i) {
    float* line = &samples_[starts_[i]];
    const int length = shape_->lines[i].length;
    lines[i] = line + places_[i];
    upcoming.Add(&next.samples_[starts_[i] + next.places_[i]], kQuantum);
    if (places_[i] + kQuantum > length)
      std::copy_n(line, places_[i] + kQuantum - length, line + length);
  }
  RunNetwork(lines, upcoming, gains_, input, output);
  for (int i = 0; i < kLineCount; ++i) {
    const int length = shape_->lines[i].length;
    places_[i] += kQuantum;
    if (places_[i] < length) continue;
    places_[i] -= length;
    std::copy_n(&samples_[starts_[i] + length], places_[i], &samples_[starts_[i]]);
  }
}

Diffuser::Diffuser(const NetworkShape& shape, std::pmr::memory_resource* memory) : shape_(&shape) {
  for (const NetworkShape::Line& line : shape.lines) {
    taps_.emplace_back(memory, line.tap + kQuantum);
    rings_.emplace_back(memory, line.diffusion + kQuantum);
  }
}

void Diffuser::Process(LineBlocks& signal) {
  LineMix in;
  LineMix out;
  for (int i = 0; i < kLineCount; ++i) {
    std::ranges::copy(signal[i], taps_[i].Next());
    taps_[i].Commit();
    in.lines[i] = taps_[i].Read(shape_->lines[i].tap + kQuantum);
    in.gains[i] = kHadamardScale;
    in.outputs[i] = rings_[i].Next();
    Prefetch(in.lines[i], kQuantum);
    Prefetch(in.outputs[i], kQuantum);
  }
  MixLines(in);
  for (int i = 0; i < kLineCount; ++i) {
    rings_[i].Commit();
    out.lines[i] = rings_[i].Read(shape_->lines[i].diffusion + kQuantum);
    out.gains[i] = kHadamardScale * shape_->lines[i].diffusion_sign;
    out.outputs[i] = signal[i].data();
  }
  MixLines(out);
}

}  // namespace earshot::render
