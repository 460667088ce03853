#pragma once

#include "engine/physics/diffraction.h"
#include "engine/physics/scattering.h"
#include "engine/stages/routes.h"

namespace earshot {

// Moves the ends of a pair's diffracted paths, and leaves their bends where they are. That takes no
// rays. The loss follows the detour, and the strain grows by what this may get wrong.
EARSHOT_HOST_DEVICE inline void Stretch(Vec3 listener, Vec3 source, Routes& routes) {
  const Vec3 old_listener = routes.ends[0], old_source = routes.ends[1];
  const float old_straight_m = Length(old_source - old_listener);
  const float straight_m = Length(source - listener);
  routes.ends[0] = listener;
  routes.ends[1] = source;
  for (int i = 0; i < routes.path_count; ++i) {
    DiffractedPath& path = routes.paths[i];
    const float first_m = Length(path.first_bend - listener);
    const float last_m = Length(path.last_bend - source);
    const float more_m = first_m + last_m - Length(path.first_bend - old_listener) -
                         Length(path.last_bend - old_source);
    const float distance_m = Max(path.distance_m + more_m, straight_m);
    const float detour_m = distance_m - straight_m;
    const float old_detour_m = Max(path.distance_m - old_straight_m, 0.0f);
    path.energy = Pack(Unpack(path.energy) * PassedByEdge(detour_m) / PassedByEdge(old_detour_m) *
                       (Spreading(distance_m) / Spreading(path.distance_m)));
    path.distance_m = distance_m;
    if (i > 0) continue;

    const float listener_m = Length(listener - old_listener),
                source_m = Length(source - old_source);
    // The bends at the ends turn, the detour changes, and the line sweeps across what hides it.
    const float turn = listener_m / (first_m + 0.1f) + source_m / (last_m + 0.1f);
    const float change = std::fabs(detour_m - old_detour_m) / (detour_m + 0.01f);
    const float sweep = (listener_m + source_m) / std::sqrt(detour_m * distance_m + 0.01f);
    routes.strain += turn + 2 * (change + sweep);
  }
}

}  // namespace earshot
