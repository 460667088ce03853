#pragma once

#include "packet/scene.h"

namespace earshot {

float SpeedOfSound(const Atmosphere& atmosphere);

// ISO 9613-1 at the exact band centres and 101.325 kPa. Zero if the atmosphere does not absorb.
BandValues AirLossDbPerMetre(const Atmosphere& atmosphere);

}  // namespace earshot
