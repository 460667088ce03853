#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "earshot/v1/service.pb.h"
#include "engine/world.h"
#include "server/mesh_store.h"
#include "server/outbox.h"
#include "server/telemetry.h"

namespace earshot {

// An engine World in the API's terms: messages in, encoded packets out. Not thread-safe. Works on
// the calling thread's TBB arena.
class Match {
 public:
  Match(std::string id, std::unique_ptr<World> world, Telemetry& telemetry);
  ~Match();

  // Applies every entry that is sound, and reports the others. `meshes` has those of the edits'
  // instances, and is ready if there are any.
  v1::EditReport Apply(const v1::WorldEdits& edits, const MeshOrder& meshes);

  // One packet for each listener, in order of id.
  absl::StatusOr<std::vector<EncodedPacket>> Update();

  [[nodiscard]] absl::StatusOr<v1::GetRoomMetricsResponse> Metrics(ListenerId listener) const;

  [[nodiscard]] const std::set<ListenerId>& listeners() const { return listeners_; }

 private:
  absl::Status Set(const MeshInstance& instance, const MeshOrder& meshes);
  absl::Status Set(const Source& source);
  absl::Status Set(const Listener& listener);

  const std::string id_;
  const std::unique_ptr<World> world_;
  Telemetry& telemetry_;
  std::set<SourceId> sources_;
  std::set<ListenerId> listeners_;
  std::uint64_t updates_ = 0;
};

}  // namespace earshot
