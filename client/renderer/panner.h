#pragma once

#include <array>
#include <vector>

#include "client/renderer/block.h"
#include "client/renderer/renderer.h"

namespace earshot::render {

// Places sounds on the bus, which holds ambisonics (N3D, in head space) for the binaural and
// ambisonic layouts, and otherwise the output channels themselves.
class Panner {
 public:
  explicit Panner(const RendererOptions& options);

  // Ignores an orientation that does not define three axes.
  void SetHead(const HeadOrientation& head);

  void Pan(const LaneAims& aims, LaneGains& gains) const;

  // For unrelated signals that together make a diffuse sound.
  void PanDiffuse(const LaneAims& aims, LaneGains& gains) const;

  // Adds a sound with no direction to the output channels.
  void AddCentre(const float* centre, Bus& output) const;

  [[nodiscard]] int bus_channels() const { return bus_channels_; }

  // The energies of this many channels, from the first, add up to a sound's level.
  [[nodiscard]] int level_channels() const { return is_ambisonic() ? 1 : bus_channels_; }

 private:
  struct Speaker {
    int channel = 0;
    float forward = 0;
    float left = 0;
  };

  [[nodiscard]] bool is_ambisonic() const {
    return layout_ == OutputLayout::kBinaural || layout_ == OutputLayout::kAmbisonics;
  }
  void PanPlainly(const LaneAims& aims, LaneGains& gains) const;  // In mono and stereo.
  [[nodiscard]] BusFrame PanRound(const Direction& unit) const;

  OutputLayout layout_;
  int bus_channels_ = 1;
  BusFrame centre_gains_ = {{1}};
  std::vector<Speaker> ring_;        // Anticlockwise, seen from above.
  std::array<Direction, 3> head_{};  // Forward, left and up.
};

}  // namespace earshot::render
