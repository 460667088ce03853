#pragma once

#include <cstdint>
#include <vector>

#include "packet/packet.h"
#include "packet/scene.h"

namespace earshot {

// A path as a source of its own, in free field, for a mixer to play with no roll-off.
struct ImageSource {
  std::uint32_t id = 0;  // The path's: the same while it lasts, and 0 for the straight one.
  PathKind kind = PathKind::kDirect;
  Position position{};  // In the world's units and axes, as far away as the path is long.
  float delay_s = 0;
  BandValues gains{};  // Amplitudes, with 1 for the source at 1 m. They include the distance.
};

// One for each of the source's paths, in order of delay.
std::vector<ImageSource> ToImageSources(const Packet& packet, const HeardSource& source,
                                        const Position& listener, const Space& space = {});

// Where a sound seems to be that arrives from `direction` after `delay_s`.
Position ApparentPosition(const Packet& packet, const Direction& direction, float delay_s,
                          const Position& listener, const Space& space);

}  // namespace earshot
