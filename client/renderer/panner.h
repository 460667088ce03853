#pragma once

#include "client/renderer/block.h"
#include "client/renderer/renderer.h"

namespace earshot::render {

// Places sounds on the bus, which holds the output channels themselves in mono and stereo, and
// ambisonics in head space for binaural.
class Panner {
 public:
  explicit Panner(OutputLayout layout);

  // Ignores an orientation that does not define three axes.
  void SetHead(const HeadOrientation& head);

  // `direction` is in the default Space, and of any length. Zero is taken as straight ahead.
  [[nodiscard]] BusFrame Pan(const Direction& direction, float gain) const;

  // For the `index`th of many unrelated signals that together surround the listener.
  [[nodiscard]] BusFrame PanDiffuse(const Direction& direction, float gain, int index) const;

  [[nodiscard]] int bus_channels() const;

  // The energies of this many channels, from the first, add up to a sound's level.
  [[nodiscard]] int level_channels() const { return layout_ == OutputLayout::kStereo ? 2 : 1; }

 private:
  OutputLayout layout_;
  Direction forward_{};
  Direction left_{};
  Direction up_{};
};

}  // namespace earshot::render
