#include "server/mesh_store.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "proto/mesh_codec.h"
#include "server/compute.h"
#include "server/mesh_file.h"

namespace earshot {
namespace {

// With two, one large build does not hold up every small one.
constexpr int kMinBuilders = 2;
constexpr int kMaxBuilders = 16;

absl::Status NotUploaded(const MeshHash& hash) {
  return absl::NotFoundError(absl::StrCat("mesh ", hash, " has not been uploaded"));
}

}  // namespace

MeshStore::MeshStore(const ServerOptions& options, int thread_count, Telemetry& telemetry)
    : directory_(options.data_dir),
      build_(options.build_mesh),
      telemetry_(telemetry),
      background_(std::clamp(thread_count, kMinBuilders, kMaxBuilders)) {}

void MeshStore::Add(Tenant tenant, MeshHash hash, std::string bytes, double metres_per_unit,
                    std::function<void(const MeshResult&)> done) {
  background_.Post([this, key = Key{std::move(tenant), std::move(hash), metres_per_unit},
                    bytes = std::move(bytes), done = std::move(done)]() mutable {
    done(CatchOutOfMemory([&] { return Store(key, std::move(bytes)); }));
  });
}

std::shared_ptr<const MeshOrder> MeshStore::Order(const Tenant& tenant,
                                                  const std::set<MeshHash>& hashes,
                                                  double metres_per_unit,
                                                  std::function<void(const MeshOrder&)> on_ready) {
  const auto order = std::make_shared<MeshOrder>();
  order->on_ready_ = std::move(on_ready);
  std::unique_lock lock(mutex_);
  for (const MeshHash& hash : hashes) {
    const Key key{tenant, hash, metres_per_unit};
    MeshResult& result = order->results_[hash];
    if (const auto built = built_.find(key); built != built_.end()) {
      result = built->second;
    } else if (const absl::Status status = ValidateMeshHash(hash); !status.ok()) {
      result = status;
    } else if (directory_.empty() && !uploads_.contains({tenant, hash})) {
      result = NotUploaded(hash);
    } else {
      std::vector<std::shared_ptr<MeshOrder>>& waiting = loading_[key];
      if (waiting.empty()) {
        background_.Post(
            [this, key] { Deliver(key, CatchOutOfMemory([&] { return Load(key); })); });
      }
      waiting.push_back(order);
      ++order->awaited_;
    }
  }
  const bool ready = order->ready();
  lock.unlock();
  if (ready) order->on_ready_(*order);
  return order;
}

MeshResult MeshStore::Store(const Key& key, std::string&& bytes) {
  const MeshHash& hash = key.hash;
  if (const MeshHash actual = HashMesh(bytes); actual != hash) {
    return absl::InvalidArgumentError(
        absl::StrCat("the mesh's bytes hash to ", actual, ", not to the declared ", hash));
  }
  if (const std::lock_guard lock(mutex_); built_.contains(key)) return built_.at(key);
  MeshResult mesh = Build(key, bytes);
  if (!mesh.ok()) return mesh;
  if (directory_.empty()) {
    const std::lock_guard lock(mutex_);
    uploads_.try_emplace({key.tenant, hash}, std::move(bytes));
  } else if (absl::Status status =
                 WriteMeshFile(MeshDirectoryOf(directory_, key.tenant), hash, bytes);
             !status.ok()) {
    telemetry_.Warn(status.message());
    return status;
  }
  return Keep(key, *mesh);
}

MeshResult MeshStore::Load(const Key& key) {
  const MeshHash& hash = key.hash;
  MeshResult mesh;
  if (directory_.empty()) {
    std::unique_lock lock(mutex_);
    const std::string& bytes = uploads_.at({key.tenant, hash});
    lock.unlock();
    mesh = Build(key, bytes);
  } else if (const absl::StatusOr<std::string> bytes =
                 ReadMeshFile(MeshDirectoryOf(directory_, key.tenant), hash);
             bytes.ok()) {
    mesh = Build(key, *bytes);
  } else if (absl::IsNotFound(bytes.status())) {
    return NotUploaded(hash);
  } else {
    telemetry_.Warn(bytes.status().message());
    return bytes.status();
  }
  if (!mesh.ok()) return mesh;
  return Keep(key, *mesh);
}

MeshResult MeshStore::Build(const Key& key, const std::string& bytes) const {
  absl::StatusOr<MeshData> data = DecodeMesh(bytes, kMaxMaterials);
  if (!data.ok()) return data.status();
  return build_(*std::move(data), key.metres_per_unit);
}

std::shared_ptr<const Mesh> MeshStore::Keep(const Key& key,
                                            const std::shared_ptr<const Mesh>& mesh) {
  const std::lock_guard lock(mutex_);
  // If two threads built the same mesh at once, the first one's is shared.
  const auto [entry, added] = built_.try_emplace(key, mesh);
  if (added) {
    telemetry_.meshes.Increment();
    telemetry_.Info(absl::StrCat("mesh ", LogName(key.tenant, key.hash),
                                 " is ready: ", mesh->triangle_count(), " triangles, in units of ",
                                 key.metres_per_unit, " m"));
  }
  return entry->second;
}

void MeshStore::Deliver(const Key& key, const MeshResult& result) {
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<MeshOrder>> orders = std::move(loading_.extract(key).mapped());
  lock.unlock();
  // Each delivery has its own entry of an order, and the last to count down has seen them all.
  for (const std::shared_ptr<MeshOrder>& order : orders) {
    order->results_.at(key.hash) = result;
    if (--order->awaited_ == 0) order->on_ready_(*order);
  }
}

}  // namespace earshot
