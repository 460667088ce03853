#pragma once

#include <cstdint>
#include <memory>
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

// The same, again and again. The first pass after an update copies its packets. While nothing but
// poses and capsules change, the others touch only the loudest sources of each.
class DirectPasses {
 public:
  DirectPasses();
  ~DirectPasses();

  // `pass` counts from 0 after each update. Gives up if a pause empties `outcome`. The result is
  // valid until the next call.
  std::span<Packet> Run(const HostScene& scene, const Frame& frame, const Outcome& outcome,
                        std::span<const Pose> listeners, std::span<const Pose> sources,
                        std::uint32_t pass, const PassHooks& hooks);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace earshot
