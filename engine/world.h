#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/backend.h"
#include "engine/mesh.h"
#include "engine/stats.h"
#include "packet/packet.h"
#include "packet/scene.h"

namespace earshot {

inline constexpr std::size_t kMaxListeners = 256;
inline constexpr std::size_t kMaxSources = 4096;
inline constexpr std::size_t kMaxInstances = 65'536;
inline constexpr std::size_t kMaxCapsules = 4096;
inline constexpr std::size_t kMaxVolumes = 256;
inline constexpr std::size_t kMaxDirectivities = 256;
inline constexpr double kMaxPositionMetres = 1e7;

struct WorldOptions {
  TraceSettings trace;
  Backend backend = Backend::kEmbree;
  // What one world may allocate on a GPU. Going past it counts as a device fault.
  std::size_t device_budget_bytes = kDefaultDeviceBudgetBytes;
  Space space;
  // Spreads the filling of caches over updates, so that none is late. Otherwise an update waits for
  // all that it needs, which takes a second or so on a new level.
  bool spreads_fills = false;
};

// One match: geometry and poses in, a packet per listener out.
//
// Not thread-safe; different worlds may be used at once. Setters are cheap and take effect at the
// next Update(). One that fails changes nothing: InvalidArgument names the id and the field,
// NotFound the unknown id, and ResourceExhausted the limit.
class World {
 public:
  static absl::StatusOr<std::unique_ptr<World>> Create(const WorldOptions& options);

  ~World();

  // Each Set adds or replaces.
  absl::Status SetInstance(InstanceId id, const std::shared_ptr<const Mesh>& mesh,
                           const Transform& transform = {}, const InstanceTraits& traits = {});
  absl::Status RemoveInstance(InstanceId id);
  absl::Status SetCapsule(const Capsule& capsule);
  absl::Status RemoveCapsule(CapsuleId id);
  absl::Status SetVolume(const Volume& volume);
  absl::Status RemoveVolume(VolumeId id);
  // For sources to name. It may take the place of a built-in one.
  absl::Status SetDirectivity(const std::string& name, const Directivity& directivity);
  absl::Status SetMaterials(MaterialTable materials);
  absl::Status SetAtmosphere(const Atmosphere& atmosphere);
  absl::Status SetSource(const Source& source);
  absl::Status RemoveSource(SourceId id);
  absl::Status SetListener(const Listener& listener);
  absl::Status RemoveListener(ListenerId id);

  // Traces every pair, on the calling thread's TBB arena, and blocks until done. On the CPU, equal
  // calls give equal bits at any thread count. Fails with ResourceExhausted if memory runs out; the
  // world stays usable.
  absl::Status Update();

  // The last update's results, in order of listener id. Valid until the next Update().
  [[nodiscard]] std::span<const Packet> packets() const;
  [[nodiscard]] const UpdateStats& stats() const;

  // One entry for each of the sources in that listener's last packet, in the same order. Fails
  // with NotFound if the listener was not in the last update.
  [[nodiscard]] absl::StatusOr<std::vector<RoomMetrics>> Metrics(ListenerId listener) const;

 private:
  struct State;

  explicit World(const WorldOptions& options);

  std::unique_ptr<State> state_;
};

}  // namespace earshot
