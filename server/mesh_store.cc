#include "server/mesh_store.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/mesh_codec.h"
#include "server/mesh_file.h"

namespace earshot {
namespace {

absl::StatusOr<std::shared_ptr<const Mesh>> Build(std::string_view bytes) {
  absl::StatusOr<MeshData> data = DecodeMesh(bytes, kMaxMaterials);
  if (!data.ok()) return data.status();
  return Mesh::Create(*std::move(data));
}

}  // namespace

MeshStore::MeshStore(std::filesystem::path directory, Telemetry& telemetry)
    : directory_(std::move(directory)), telemetry_(telemetry) {}

absl::StatusOr<std::shared_ptr<const Mesh>> MeshStore::Add(const MeshHash& hash,
                                                           std::string_view bytes) {
  if (const MeshHash actual = HashMesh(bytes); actual != hash) {
    return absl::InvalidArgumentError(
        absl::StrCat("the mesh's bytes hash to ", actual, ", not to the declared ", hash));
  }
  if (std::shared_ptr<const Mesh> known = Find(hash)) return known;
  absl::StatusOr<std::shared_ptr<const Mesh>> mesh = Build(bytes);
  if (!mesh.ok()) return mesh;
  if (!directory_.empty()) {
    if (absl::Status status = WriteMeshFile(directory_, hash, bytes); !status.ok()) {
      telemetry_.Warn(status.message());
      return status;
    }
  }
  return Keep(hash, *mesh);
}

absl::StatusOr<std::shared_ptr<const Mesh>> MeshStore::Get(const MeshHash& hash) {
  if (absl::Status status = ValidateMeshHash(hash); !status.ok()) return status;
  if (std::shared_ptr<const Mesh> known = Find(hash)) return known;
  if (!directory_.empty()) {
    const absl::StatusOr<std::string> bytes = ReadMeshFile(directory_, hash);
    if (bytes.ok()) {
      absl::StatusOr<std::shared_ptr<const Mesh>> mesh = Build(*bytes);
      if (!mesh.ok()) return mesh;
      return Keep(hash, *mesh);
    }
    if (!absl::IsNotFound(bytes.status())) {
      telemetry_.Warn(bytes.status().message());
      return bytes.status();
    }
  }
  return absl::NotFoundError(absl::StrCat("mesh ", hash, " has not been uploaded"));
}

std::shared_ptr<const Mesh> MeshStore::Find(const MeshHash& hash) {
  const std::lock_guard lock(mutex_);
  const auto found = meshes_.find(hash);
  return found == meshes_.end() ? nullptr : found->second;
}

std::shared_ptr<const Mesh> MeshStore::Keep(const MeshHash& hash,
                                            const std::shared_ptr<const Mesh>& mesh) {
  const std::lock_guard lock(mutex_);
  // If two threads built the same mesh at once, the first one's is shared.
  const auto [entry, added] = meshes_.try_emplace(hash, mesh);
  if (added) {
    telemetry_.meshes.Increment();
    telemetry_.Info(
        absl::StrCat("mesh ", hash, " is ready: ", entry->second->triangle_count(), " triangles"));
  }
  return entry->second;
}

}  // namespace earshot
