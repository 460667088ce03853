#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/mesh.h"
#include "proto/api_types.h"
#include "server/background.h"
#include "server/server.h"
#include "server/telemetry.h"

namespace earshot {

using MeshResult = absl::StatusOr<std::shared_ptr<const Mesh>>;

// Some meshes that have been asked for, and may still be loading or building. Thread-safe.
class MeshOrder {
 public:
  [[nodiscard]] bool ready() const { return awaited_ == 0; }

  // Only once ready, and for a hash that was asked for. NotFound if it was never added, DataLoss if
  // its file is damaged, and InvalidArgument if it is malformed or the mesh does not suit the unit.
  [[nodiscard]] const MeshResult& at(const MeshHash& hash) const { return results_.at(hash); }

 private:
  friend class MeshStore;

  std::map<MeshHash, MeshResult> results_;
  std::atomic<std::size_t> awaited_ = 0;
  std::function<void(const MeshOrder&)> on_ready_;
};

// Meshes by content hash, built once for each unit of length, shared by a tenant's worlds and held
// until the server stops. Tenants share nothing, or the time of an answer would tell one what
// another has. Thread-safe, and no call waits for a disk or a build. Each callback is called once,
// at once or on a background thread, unless the store is destroyed first.
class MeshStore {
 public:
  // The options' `data_dir` is empty, or each tenant's folder in it passes PrepareMeshDirectory()
  // before the first call.
  MeshStore(const ServerOptions& options, int thread_count, Telemetry& telemetry);

  // Checks `bytes` against `hash`, builds the mesh and stores it. The unit must be valid.
  void Add(Tenant tenant, MeshHash hash, std::string bytes, double metres_per_unit,
           std::function<void(const MeshResult&)> done);

  // Loads and builds those that need it. The unit must be valid.
  std::shared_ptr<const MeshOrder> Order(const Tenant& tenant, const std::set<MeshHash>& hashes,
                                         double metres_per_unit,
                                         std::function<void(const MeshOrder&)> on_ready);

 private:
  struct Key {
    auto operator<=>(const Key&) const = default;

    Tenant tenant;
    MeshHash hash;
    double metres_per_unit = 1;
  };

  MeshResult Store(const Key& key, std::string&& bytes);
  MeshResult Load(const Key& key);
  [[nodiscard]] MeshResult Build(const Key& key, const std::string& bytes) const;
  std::shared_ptr<const Mesh> Keep(const Key& key, const std::shared_ptr<const Mesh>& mesh);
  void Deliver(const Key& key, const MeshResult& result);

  const std::filesystem::path directory_;
  const MeshBuilder build_;
  Telemetry& telemetry_;

  std::mutex mutex_;  // Guards the three maps. Never held while building, or calling back.
  std::map<Key, std::shared_ptr<const Mesh>> built_;
  std::map<Key, std::vector<std::shared_ptr<MeshOrder>>> loading_;
  // With no directory, what was uploaded, to build for other units. An entry never changes.
  std::map<std::pair<Tenant, MeshHash>, std::string> uploads_;

  Background background_;  // Last, so that its work ends first.
};

}  // namespace earshot
