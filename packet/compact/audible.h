#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "packet/compact/sound.h"
#include "packet/packet.h"

namespace earshot::compact {

// One source of a packet that may be malformed, and how much of it the listener can hear.
struct Audible {
  Audible() = default;
  Audible(const Packet& packet, const HeardSource& source)
      : paths(PathsWithin(packet, source)), late(source.has_late ? &source.late : nullptr) {
    const auto found = std::ranges::find(paths, 0u, &Path::id);
    if (found != paths.end()) straight = &*found;
    // A level that is not a number is too low.
    const float above_db = Clamp(source.level_db - packet.noise_floor_db, -300, 300);
    floor = std::max(std::exp2(-above_db * 0.33219281f), kMinEnergy);
  }

  [[nodiscard]] bool Hears(const BandValues& usable_energy) const {
    return Peak(usable_energy) >= floor;
  }

  [[nodiscard]] BandValues StraightEnergy() const {
    return straight == nullptr ? BandValues{} : UsableEnergy(straight->energy);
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
