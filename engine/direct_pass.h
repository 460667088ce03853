#pragma once

#include <span>
#include <vector>

#include "engine/pipeline/pipeline.h"
#include "engine/roster.h"

namespace earshot {

// What an update found, and for whom.
struct Outcome {
  std::vector<Pose> listeners;  // These three are in order of id.
  std::vector<Pose> sources;
  std::vector<Packet> packets;  // Muted sources are in them.
  std::vector<Body> bodies;
};

// Gives the packets of `outcome` the straight paths of newer poses, on the host. A path that has
// gone behind an edge, or come out from one, is exchanged for the path round that edge.
//
// `packets` gets one for each of `listeners` that was in the update, with those of `sources` that
// were. Whoever has since begun a new life is left out, and whoever has jumped out of sight keeps
// only straight paths. Both lists are in order of id. `frame` has the newest capsules.
void PassDirect(const HostScene& scene, const Frame& frame, const Outcome& outcome,
                std::span<const Pose> listeners, std::span<const Pose> sources,
                std::vector<Packet>& packets);

}  // namespace earshot
