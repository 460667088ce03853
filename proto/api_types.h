#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "packet/packet.h"
#include "packet/scene.h"

// The nouns that the gRPC API adds to packet/, as plain types. Free of protobuf.
namespace earshot {

// The SHA-256 of a mesh's bytes, as 64 lower-case hex digits.
using MeshHash = std::string;

struct MeshInstance {
  InstanceId id = 0;
  MeshHash mesh;
  Transform transform;
};

struct ListenerPose {
  Listener listener;
  // If given, must be finite and not zero. Directions in packets stay in world space.
  std::optional<std::array<double, 3>> forward;
};

// Changes that reach the same update. Removals come first; every other entry adds or replaces.
struct WorldEdits {
  std::vector<InstanceId> removed_instances;
  std::vector<SourceId> removed_sources;
  std::vector<ListenerId> removed_listeners;
  std::optional<MaterialTable> materials;
  std::optional<Atmosphere> atmosphere;
  std::vector<MeshInstance> instances;
  std::vector<Source> sources;
  std::vector<ListenerPose> listeners;
};

struct EditReport {
  // Packets of this update and later ones include the edits.
  std::uint64_t first_update = 0;
  // One error for each entry that was refused, naming it. The other entries stand.
  std::vector<absl::Status> refusals;
};

struct WorldConfig {
  // Up to 64 of A-Z, a-z, 0-9, '.', '_' and '-'. If empty, the server picks one.
  std::string id;
  TraceSettings trace;
  // Updates once for each step that is asked for, instead of by the server's clock.
  bool lock_step = false;
};

}  // namespace earshot
