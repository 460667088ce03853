#include "client/renderer/panner.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/renderer/directions.h"
#include "client/renderer/kernels.h"

namespace earshot::render {

Panner::Panner(const RendererOptions& options) : layout_(options.layout) {
  const auto at = [](int channel, float degrees_left) {
    const float angle = degrees_left * std::numbers::pi_v<float> / 180;
    return Speaker{channel, std::cos(angle), std::sin(angle)};
  };
  switch (layout_) {
    case OutputLayout::kMono:
      break;
    case OutputLayout::kStereo:
      bus_channels_ = 2;
      break;
    case OutputLayout::kSurround51:
      bus_channels_ = 6;
      ring_ = {at(2, 0), at(0, 30), at(4, 110), at(5, -110), at(1, -30)};
      break;
    case OutputLayout::kSurround71:
      bus_channels_ = 8;
      ring_ = {at(2, 0), at(0, 30), at(6, 90), at(4, 150), at(5, -150), at(7, -90), at(1, -30)};
      break;
    case OutputLayout::kAmbisonics:
      bus_channels_ = (options.ambisonic_order + 1) * (options.ambisonic_order + 1);
      break;
    case OutputLayout::kBinaural:
      bus_channels_ = kBusChannels;
      break;
  }
  if (layout_ == OutputLayout::kStereo || layout_ == OutputLayout::kBinaural) {
    centre_gains_[0] = centre_gains_[1] = std::sqrt(0.5f);
  }
  if (!ring_.empty()) centre_gains_ = PanRound({0, 0, 1});
  SetHead({});
}

void Panner::SetHead(const HeadOrientation& head) {
  const Direction forward = UnitOrZero(head.forward);
  const Direction left = UnitOrZero(Cross(UnitOrZero(head.up), forward));
  if (left != Direction{}) head_ = {forward, left, Cross(forward, left)};
}

// Between the two loudspeakers on either side, and spreading to all as it leaves their plane.
BusFrame Panner::PanRound(const Direction& unit) const {
  const float level = std::sqrt(unit[0] * unit[0] + unit[1] * unit[1]);
  const float even = (1 - level) / std::sqrt(static_cast<float>(ring_.size()));
  BusFrame gains{};
  for (const Speaker& speaker : ring_) gains[speaker.channel] = even;
  const Speaker* before = &ring_.back();
  for (const Speaker& after : ring_) {
    const float to_before = unit[0] * after.left - unit[1] * after.forward;
    const float to_after = unit[1] * before->forward - unit[0] * before->left;
    if (to_before >= 0 && to_after >= 0 && to_before + to_after > 1e-6f) {
      const float scale = level / std::sqrt(to_before * to_before + to_after * to_after);
      gains[before->channel] += scale * to_before;
      gains[after.channel] += scale * to_after;
      break;
    }
    before = &after;
  }
  return gains;
}

// Constant power, and smooth as a source passes through either side.
void Panner::PanPlainly(const LaneAims& aims, LaneGains& gains) const {
  Lanes left = aims.gain;
  Lanes right{};
  if (layout_ == OutputLayout::kStereo) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const float side = InHeadSpace(head_, aims, lane)[1];
      const float scale = aims.gain[lane] / std::sqrt(2 + 2 * side * side);
      left[lane] = (1 + side) * scale;
      right[lane] = (1 - side) * scale;
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) gains[lane] = {{left[lane], right[lane]}};
}

void Panner::Pan(const LaneAims& aims, LaneGains& gains) const {
  if (is_ambisonic()) {
    EncodeHarmonics(head_, aims, gains);
    return;
  }
  if (ring_.empty()) {
    PanPlainly(aims, gains);
    return;
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    BusFrame& frame = gains[lane];
    frame = PanRound(InHeadSpace(head_, aims, lane));
    float energy = 0;
    for (int c = 0; c < kLanes; ++c) energy += frame[c] * frame[c];
    const float scale = aims.gain[lane] / std::sqrt(energy);
    for (float& gain : frame) gain *= scale;
  }
}

void Panner::AddCentre(const float* centre, Bus& output) const {
  if (std::all_of(centre, centre + kQuantum, [](float sample) { return sample == 0; })) return;
  for (int t = 0; t < kQuantum; ++t) {
    for (int c = 0; c < kBusChannels; ++c) output[t][c] += centre[t] * centre_gains_[c];
  }
}

void Panner::PanDiffuse(const LaneAims& aims, LaneGains& gains) const {
  Pan(aims, gains);
  // Panning alone would leave two loudspeakers strongly correlated.
  if (layout_ != OutputLayout::kStereo) return;
  for (int lane = 1; lane < kLanes; lane += 2) gains[lane][1] = -gains[lane][1];
}

}  // namespace earshot::render
