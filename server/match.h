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
  Match(std::string id, std::unique_ptr<World> world, MeshStore& meshes, Telemetry& telemetry);
  ~Match();

  // Applies every entry that is sound, and reports the others.
  v1::EditReport Apply(const v1::WorldEdits& edits);

  // One packet for each listener, in order of id.
  absl::StatusOr<std::vector<EncodedPacket>> Update();

  [[nodiscard]] absl::StatusOr<v1::GetRoomMetricsResponse> Metrics(ListenerId listener) const;

  [[nodiscard]] const std::set<ListenerId>& listeners() const { return listeners_; }

 private:
  absl::Status Set(const v1::MaterialTable& message);
  absl::Status Set(const v1::MeshInstance& message);
  absl::Status Set(const v1::Source& message);
  absl::Status Set(const v1::Listener& message);

  const std::string id_;
  const std::unique_ptr<World> world_;
  MeshStore& meshes_;
  Telemetry& telemetry_;
  std::set<SourceId> sources_;
  std::set<ListenerId> listeners_;
  std::uint64_t updates_ = 0;
};

}  // namespace earshot
