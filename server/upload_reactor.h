#pragma once

#include <grpcpp/support/server_callback.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "earshot/v1/service.pb.h"
#include "engine/validate.h"
#include "proto/mesh_codec.h"
#include "server/calls.h"
#include "server/compute.h"
#include "server/mesh_store.h"
#include "server/throttle.h"

namespace earshot {

// One call of UploadMesh. It deletes itself.
class UploadReactor final : public grpc::ServerReadReactor<v1::UploadMeshRequest> {
 public:
  UploadReactor(absl::StatusOr<Caller> caller, v1::UploadMeshResponse* response, Throttle& throttle,
                MeshStore& meshes, Telemetry& telemetry)
      : response_(response), throttle_(throttle), meshes_(meshes), telemetry_(telemetry) {
    caller = throttle.PassStream(std::move(caller), place_);
    if (caller.ok()) {
      tenant_ = caller->tenant;
      StartRead(&request_);
    } else {
      Conclude(this, caller.status(), telemetry_);
    }
  }

 private:
  void OnReadDone(bool ok) override {
    if (!ok) return Store();
    const absl::Status status = CatchOutOfMemory([&] { return Append(); });
    status.ok() ? StartRead(&request_) : Conclude(this, status, telemetry_);
  }

  void OnDone() override { delete this; }

  // The declared size is only ever a limit: memory grows with the bytes that arrive.
  absl::Status Append() {
    if (hash_.empty()) {
      if (absl::Status status = ValidateMeshHash(request_.mesh_hash()); !status.ok()) return status;
      hash_ = request_.mesh_hash();
      size_ = request_.size_bytes();
      metres_per_unit_ = UnitOf(request_);
      if (absl::Status status = ValidateUnit(metres_per_unit_); !status.ok()) return status;
      if (absl::Status status = FindRoom(); !status.ok()) return status;
    }
    if (request_.chunk().size() > size_ - bytes_.size()) {
      return absl::InvalidArgumentError(
          absl::StrCat("the chunks hold more than size_bytes, which is ", size_));
    }
    const std::size_t grown = bytes_.size() + request_.chunk().size();
    if (absl::Status status = memory_->Resize(grown); !status.ok()) return status;
    bytes_ += request_.chunk();
    telemetry_.mesh_bytes_received.Increment(static_cast<double>(request_.chunk().size()));
    return absl::OkStatus();
  }

  absl::Status FindRoom() {
    if (size_ > kMaxMeshBytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("size_bytes is ", size_, "; the limit is ", kMaxMeshBytes));
    }
    const absl::StatusOr<Share> memory = throttle_.StartUpload(size_);
    if (!memory.ok()) return memory.status();
    memory_ = *memory;
    return meshes_.CheckRoom({tenant_, hash_}, size_, metres_per_unit_);
  }

  [[nodiscard]] absl::Status CheckComplete() const {
    if (hash_.empty()) return absl::InvalidArgumentError("the upload has no request");
    if (bytes_.size() != size_) {
      return absl::InvalidArgumentError(
          absl::StrCat("the upload ended after ", bytes_.size(), " of its ", size_, " bytes"));
    }
    return absl::OkStatus();
  }

  void Store() {
    if (const absl::Status status = CheckComplete(); !status.ok()) {
      return Conclude(this, status, telemetry_);
    }
    meshes_.Add({tenant_, hash_}, std::move(bytes_), metres_per_unit_,
                [this](const MeshResult& mesh) {
                  memory_.reset();  // Before the client can start its next.
                  if (mesh.ok()) response_->set_triangle_count((*mesh)->triangle_count());
                  Conclude(this, mesh.status(), telemetry_);
                });
  }

  v1::UploadMeshResponse* const response_;
  Throttle& throttle_;
  MeshStore& meshes_;
  Telemetry& telemetry_;
  v1::UploadMeshRequest request_;
  Tenant tenant_;
  MeshHash hash_;
  std::uint64_t size_ = 0;
  double metres_per_unit_ = 1;
  StreamPlace place_;
  Share memory_;
  std::string bytes_;
};

}  // namespace earshot
