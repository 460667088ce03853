#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "packet/compact/lanes.h"
#include "packet/compact/sound.h"
#include "packet/packet.h"

namespace earshot::compact {

// One source of a packet that may be malformed, and how much of it the listener can hear.
struct Audible {
  // Its level over the noise floor. One that is not a number is too low.
  static float AboveDb(const Packet& packet, const HeardSource& source) {
    return Clamp(source.level_db - packet.noise_floor_db, -300, 300);
  }
  static float FloorOf(float above_db) {
    return std::max(std::exp2(-above_db * 0.33219281f), kMinEnergy);
  }

  Audible() = default;
  Audible(const Packet& packet, const HeardSource& source, float its_floor)
      : paths(PathsWithin(packet, source)),
        late(source.has_late ? &source.late : nullptr),
        floor(its_floor) {
    const auto found = std::ranges::find(paths, 0u, &Path::id);
    if (found != paths.end()) straight = &*found;
  }

  [[nodiscard]] EARSHOT_INLINE bool Hears(const Floats& usable_energy) const {
    return PeakOf(usable_energy) >= floor;
  }

  [[nodiscard]] EARSHOT_INLINE Floats StraightEnergy() const {
    return straight == nullptr ? Floats{} : LoadEnergy(straight->energy);
  }

  // Null if there is none, or if it must not be revealed.
  [[nodiscard]] const Path* HeardStraight() const {
    return Hears(StraightEnergy()) ? straight : nullptr;
  }

  std::span<const Path> paths;
  const Path* straight = nullptr;
  const LateReverb* late = nullptr;
  float floor = 1;  // The gain at which it is as loud as the listener's noise floor.
};

}  // namespace earshot::compact
