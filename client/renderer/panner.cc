#include "client/renderer/panner.h"

#include <algorithm>
#include <cmath>

#include "client/renderer/directions.h"

namespace earshot::render {

Panner::Panner(OutputLayout layout) : layout_(layout) { SetHead({}); }

void Panner::SetHead(const HeadOrientation& head) {
  const Direction forward = UnitOrZero(head.forward);
  const Direction left = UnitOrZero(Cross(UnitOrZero(head.up), forward));
  if (left == Direction{}) return;
  forward_ = forward;
  left_ = left;
  up_ = Cross(forward, left);
}

BusFrame Panner::Pan(const Direction& direction, float gain) const {
  if (layout_ == OutputLayout::kMono) return {{gain}};
  Direction local =
      UnitOrZero({Dot(direction, forward_), Dot(direction, left_), Dot(direction, up_)});
  if (local == Direction{}) local = {1, 0, 0};
  if (layout_ == OutputLayout::kBinaural) return SphericalHarmonics(local, gain);
  // Constant power, and smooth as a source passes through either side.
  const float scale = gain / std::sqrt(2 + 2 * local[1] * local[1]);
  return {{(1 + local[1]) * scale, (1 - local[1]) * scale}};
}

BusFrame Panner::PanDiffuse(const Direction& direction, float gain, int index) const {
  BusFrame gains = Pan(direction, gain);
  // Panning alone would leave two loudspeakers strongly correlated.
  if (layout_ == OutputLayout::kStereo && index % 2 == 1) gains[1] = -gains[1];
  return gains;
}

int Panner::bus_channels() const {
  return layout_ == OutputLayout::kBinaural ? kBusChannels : level_channels();
}

}  // namespace earshot::render
