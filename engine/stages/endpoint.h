#pragma once

#include <cstdint>

#include "engine/math/bands.h"
#include "engine/math/vec3.h"
#include "packet/scene.h"

namespace earshot {

// A longer move in one update is a teleport.
inline constexpr float kMaxStepMetres = 5;
// The longest average, in updates. What has been still for this long is not traced again.
inline constexpr std::uint32_t kMemoryUpdates = 48;

// How a source radiates.
struct Beam {
  // The energy sent toward the unit vector `direction`, against that of an even source.
  [[nodiscard]] EARSHOT_HOST_DEVICE Bands Toward(Vec3 direction) const {
    if (rows == nullptr) return Splat(1);
    const float at = std::acos(Clamp(Dot(direction, forward), -1.0f, 1.0f)) *
                     (static_cast<float>(row_count - 1) / kPi);
    const std::uint32_t row = Min(static_cast<std::uint32_t>(at), row_count - 2);
    const float share = Min(at - static_cast<float>(row), 1.0f);
    return rows[row] * (1 - share) + rows[row + 1] * share;
  }

  const Bands* rows;  // From 0 to 180 degrees; null for an even source.
  std::uint32_t row_count;
  Vec3 forward;
};

// What a listener has of the open air.
struct Sky {
  Vec3 toward;   // The sum of energy times direction, over the rays that escape in the end.
  float energy;  // Of those rays.
  float openness;
};

// What becomes of a sound made where a listener stands, apart from the air's absorption.
struct Enclosure {
  BandValues hits;      // Its energy, summed over every surface that it meets after the first.
  BandValues moment_m;  // The same, times the distance since the first.
  float volume_m3;      // In plain view.
};

// A listener or a source in one update.
struct Endpoint {
  Vec3 position;
  // Since the last update, with something added for turning and for what moves nearby. Infinite if
  // it has no usable past.
  float moved_m;
  std::uint32_t previous;  // Its index in the last update, or kNone.
  float loudness;          // A source's energy at 1 m, or a listener's noise floor, over 0 dB SPL.
  std::uint64_t seed;      // From its id and the update, so that others' coming and going is moot.
  // Since it moved, or anything else happened that could change what it hears or how it is heard.
  std::uint32_t calm_updates;
  std::uint32_t is_needed;  // Some pair of its own is traced in this update.

  // Of a source.
  OwnerId owner;
  Beam beam;
  float radius_m;
  float range_m;
  Vec3 side;

  // Of a listener.
  float stir;  // How much of its sound has met a sudden change in this update.
  Sky sky;
  Enclosure enclosure;
};

}  // namespace earshot
