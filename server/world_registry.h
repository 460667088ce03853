#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/api_types.h"
#include "server/live_world.h"
#include "server/server.h"

namespace earshot {

// A server's worlds, by tenant and id. Thread-safe. Only Create() and the destructor are slow.
class WorldRegistry {
 public:
  WorldRegistry(const ServerOptions& options, MeshStore& meshes, Compute& compute,
                Telemetry& telemetry);

  // Waits for updates in progress.
  ~WorldRegistry();

  // Returns the new world's id.
  absl::StatusOr<std::string> Create(const Tenant& tenant, WorldConfig config);

  // With an `owner`, a world that has another is not found.
  absl::StatusOr<std::shared_ptr<LiveWorld>> Find(const Tenant& tenant, const std::string& id,
                                                  const std::optional<std::string>& owner = {});
  absl::Status Delete(const Tenant& tenant, const std::string& id,
                      const std::optional<std::string>& owner);

  // Closes every world with Unavailable, and refuses every later call with the same.
  void Stop();

 private:
  using Key = std::pair<Tenant, std::string>;

  absl::StatusOr<std::shared_ptr<LiveWorld>> FindLocked(
      const Key& key, const std::optional<std::string>& owner) const;
  void DeleteLocked(const Key& key);
  void Retire(std::shared_ptr<LiveWorld> world, const absl::Status& why);

  const Backend backend_;
  const std::size_t device_budget_bytes_;
  const LiveWorld::Periods periods_;
  MeshStore& meshes_;
  Compute& compute_;
  Telemetry& telemetry_;

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<LiveWorld>> worlds_;
  std::vector<std::shared_ptr<LiveWorld>> retired_;  // Closed, but their threads not yet joined.
  absl::Status stopped_;                             // OK while serving.
};

}  // namespace earshot
