#include "client/connection/world_claim.h"

#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/connection/redial.h"
#include "proto/grpc_status.h"

namespace earshot {
namespace {

std::string RandomName() {
  std::random_device random;
  std::string name;
  for (int i = 0; i < 4; ++i) absl::StrAppend(&name, absl::Hex(random(), absl::kZeroPad8));
  return name;
}

}  // namespace

WorldClaim::WorldClaim(WorldConfig config)
    : config_(std::move(config)), mark_("host-" + RandomName()) {
  if (config_.id.empty()) config_.id = RandomName();
}

WorldEdits WorldClaim::Mark() const {
  return {.directivities = {{mark_, {std::vector<BandValues>(2)}}}};
}

// Offers a source that names the mark. Another game's world refuses it, and so is left as it was.
absl::StatusOr<bool> WorldClaim::IsOurs(rpc::Stub& stub, grpc::ClientContext& context) const {
  v1::DriveWorldRequest request = rpc::DriveRequest(config_.id, {.receive_packets = false});
  *request.mutable_edits() =
      ToProto(WorldEdits{.sources = {{.directivity = mark_, .forward = {1, 0, 0}, .muted = true}}});
  const auto stream = stub.DriveWorld(&context);
  stream->WriteLast(request, {});
  bool is_marked = true;
  for (v1::DriveWorldResponse response; stream->Read(&response);) {
    for (const v1::Refusal& refusal : response.report().refusals()) {
      if (refusal.code() == grpc::NOT_FOUND) is_marked = false;
    }
  }
  if (const grpc::Status status = stream->Finish(); !status.ok()) return FromGrpc(status);
  return is_marked || may_be_unmarked_;
}

// A world that outlived its connection is replaced rather than mended. That also drops whatever
// the old connection may yet deliver.
absl::Status WorldClaim::Renew(rpc::Stub& stub, const std::stop_token& stop) {
  StoppableContext asking(stop);
  if (const absl::StatusOr<bool> is_ours = IsOurs(stub, asking); is_ours.ok()) {
    if (!*is_ours) {
      may_exist_ = false;
      return absl::AlreadyExistsError(absl::StrCat(
          "world '", config_.id, "' belongs to another game, or to an earlier run of this one"));
    }
    StoppableContext deleting(stop);
    if (absl::Status status = rpc::DeleteWorld(stub, deleting, config_.id); !status.ok()) {
      return status;
    }
  } else if (!absl::IsNotFound(is_ours.status())) {
    return is_ours.status();
  }

  grpc::ClientContext creating;  // Not stoppable, or the world might appear after Release().
  rpc::SetTimeout(creating, kDialTimeout);
  const absl::Status status = rpc::CreateWorld(stub, creating, config_).status();
  if (status.ok() || absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
    may_exist_ = may_be_unmarked_ = true;
  }
  // The next attempt finds out whose it is.
  return absl::IsAlreadyExists(status) ? absl::AbortedError(status.message()) : status;
}

void WorldClaim::Release(const std::string& address, bool is_surely_ours) {
  if (!may_exist_) return;
  const std::unique_ptr<rpc::Stub> stub = rpc::NewStub(address);
  grpc::ClientContext asking;
  rpc::SetTimeout(asking, kDialTimeout);
  if (!is_surely_ours && !IsOurs(*stub, asking).value_or(false)) return;
  grpc::ClientContext deleting;
  rpc::SetTimeout(deleting, kDialTimeout);
  rpc::DeleteWorld(*stub, deleting, config_.id).IgnoreError();
}

}  // namespace earshot
