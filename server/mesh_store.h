#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/mesh.h"
#include "proto/api_types.h"
#include "server/telemetry.h"

namespace earshot {

// Built meshes by content hash, shared by all worlds and held until the server stops.
// Thread-safe. Calls may read, write and build for seconds, so none is for a network thread.
class MeshStore {
 public:
  // `directory` has passed PrepareMeshDirectory(), or is empty to keep meshes in memory only.
  MeshStore(std::filesystem::path directory, Telemetry& telemetry);

  // Checks `bytes` against `hash`, builds the mesh and stores it.
  absl::StatusOr<std::shared_ptr<const Mesh>> Add(const MeshHash& hash, std::string_view bytes);

  // Loads the mesh from disk if need be. NotFound if it was never added, DataLoss if its file is
  // damaged, and InvalidArgument if `hash` is malformed.
  absl::StatusOr<std::shared_ptr<const Mesh>> Get(const MeshHash& hash);

 private:
  std::shared_ptr<const Mesh> Find(const MeshHash& hash);
  std::shared_ptr<const Mesh> Keep(const MeshHash& hash, const std::shared_ptr<const Mesh>& mesh);

  const std::filesystem::path directory_;
  Telemetry& telemetry_;
  std::mutex mutex_;  // Never held while building.
  std::map<MeshHash, std::shared_ptr<const Mesh>> meshes_;
};

}  // namespace earshot
