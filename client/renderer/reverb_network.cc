#include "client/renderer/reverb_network.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "client/renderer/prefetch.h"

namespace earshot::render {
namespace {

// The lines add up to a second, enough modes for long tails not to ring. The shortest must hold a
// quantum at the lowest sample rate.
constexpr double kShortestLineSeconds = 0.030;
constexpr double kLongestLineSeconds = 0.095;
constexpr double kDiffusionSeconds = 0.005;
constexpr float kHadamardScale = 0.25f;

constexpr unsigned kSeed = 3832;

// A stretch of tail in a low band holds so few cycles that its energy depends on the luck of the
// noise. These signs, a bit for each line, were searched for: in mono and stereo, the first 70 ms
// and the decay to -35 dB are near to an exponential in every octave. The reverb's tests hold any
// others to the same.
constexpr unsigned kInputSigns = 0x78d8;
constexpr unsigned kFeedbackSigns = 0x57ce;
constexpr unsigned kTapSigns = 0x5dd9;
constexpr unsigned kDiffusionSigns = 0xeadf;
constexpr unsigned kOutputSigns = 0x378a;

// The standard fixes the generator's output, but not that of its distributions or of std::shuffle.
class Dice {
 public:
  // One value from each of kLineCount equal parts of 0 to 1, in order.
  std::array<double, kLineCount> Spread() {
    std::array<double, kLineCount> values{};
    for (int i = 0; i < kLineCount; ++i) {
      values[i] = (i + static_cast<double>(generator_()) / 0x1p32) / kLineCount;
    }
    return values;
  }

  std::array<double, kLineCount> Shuffled() {
    std::array<double, kLineCount> values = Spread();
    for (int i = kLineCount - 1; i > 0; --i) std::swap(values[i], values[generator_() % (i + 1)]);
    return values;
  }

 private:
  std::mt19937 generator_{kSeed};
};

// Each tap first passes the input, and later what has gone round. The sum is level from the start
// if taps are as dense at each time as lines are longer than it: evenly dense up to the shortest
// line, then thinning out linearly. This is that distribution's quantile.
double TapSeconds(double share) {
  constexpr double kRange = kLongestLineSeconds - kShortestLineSeconds;
  constexpr double kMean = kShortestLineSeconds + kRange / 2;
  if (share * kMean < kShortestLineSeconds) return share * kMean;
  return kLongestLineSeconds - std::sqrt(2 * kRange * kMean * (1 - share));
}

}  // namespace

NetworkShape::NetworkShape(int sample_rate_hz) : sample_rate_hz(sample_rate_hz) {
  const auto frames = [&](double s) { return static_cast<int>(std::lround(s * sample_rate_hz)); };
  Dice dice;
  const auto lengths = dice.Shuffled();
  const auto taps = dice.Shuffled();
  const auto diffusions = dice.Shuffled();
  const double first_tap = std::ranges::min(taps);
  for (int i = 0; i < kLineCount; ++i) {
    const auto sign = [i](unsigned signs) { return (signs >> i & 1) == 0 ? 1.0f : -1.0f; };
    lines[i] = {.length = frames(std::lerp(kShortestLineSeconds, kLongestLineSeconds, lengths[i])),
                .tap = frames(TapSeconds(taps[i] - first_tap)),
                .diffusion = frames(kDiffusionSeconds * diffusions[i]),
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
