#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "packet/packet.h"
#include "packet/query.h"
#include "packet/scene.h"

// The nouns that the gRPC API adds to packet/, as plain types. Free of protobuf.
namespace earshot {

// The SHA-256 of a mesh's bytes, as 64 lower-case hex digits.
using MeshHash = std::string;

struct MeshInstance {
  InstanceId id = 0;
  MeshHash mesh;
  Transform transform;
  InstanceTraits traits;
};

struct ListenerPose {
  Listener listener;
  // If given, must be finite and not zero. Directions in packets stay in world space.
  std::optional<std::array<double, 3>> forward;
};

// Changes that reach the same update. Removals come first; every other entry adds or replaces.
//
// A clocked world never waits for a mesh to be built. If one is not ready for the world's unit,
// `removed_instances`, `materials` and `instances` apply together once it is, as do later ones.
struct WorldEdits {
  std::vector<InstanceId> removed_instances;
  std::vector<SourceId> removed_sources;
  std::vector<ListenerId> removed_listeners;
  std::optional<MaterialTable> materials;
  std::optional<Atmosphere> atmosphere;
  std::vector<MeshInstance> instances;
  std::vector<Source> sources;
  std::vector<ListenerPose> listeners;
  std::vector<CapsuleId> removed_capsules;
  std::vector<VolumeId> removed_volumes;
  std::vector<Capsule> capsules;
  std::vector<Volume> volumes;
  std::map<std::string, Directivity> directivities;  // For these sources, or later ones, to name.
  Tick tick = 0;                                     // Comes back in packets. 0 means no change.
};

// One listener's compact packets from one update or direct pass, to relay one by one.
struct Datagrams {
  ListenerId listener = 0;
  std::vector<std::string> datagrams;
};

enum class PacketForm : std::uint8_t {
  kPlain,      // A Packet for each update.
  kPlainFast,  // And one for each direct pass.
  kCompact,    // Datagrams, for both.
};

struct EditReport {
  // Packets of this update and later ones include the edits.
  std::uint64_t first_update = 0;
  // One error for each entry that was refused, naming it. The other entries stand.
  std::vector<absl::Status> refusals;
};

struct WorldConfig {
  // Up to 64 of A-Z, a-z, 0-9, '.', '_' and '-'. If empty, a random one is drawn.
  std::string id;
  TraceSettings trace;
  // Updates once for each step that is asked for, instead of by the server's clock.
  bool lock_step = false;
  Space space;
  // Tells this world from another game's of the same id, and has the form of one. Creating a world
  // replaces one that has its id and its owner. Empty: none.
  std::string owner;
};

}  // namespace earshot
