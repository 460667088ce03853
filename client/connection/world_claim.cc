#include "client/connection/world_claim.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/connection/redial.h"
#include "proto/names.h"

namespace earshot {

WorldClaim::WorldClaim(WorldConfig config) : config_(std::move(config)) {
  if (config_.id.empty()) config_.id = RandomId();
  if (config_.owner.empty()) config_.owner = RandomId();
}

// A world that outlived its connection is replaced rather than mended. That also drops whatever
// the old connection may yet deliver.
absl::Status WorldClaim::Renew(const rpc::Stub& stub) {
  grpc::ClientContext context;  // Not stoppable, or the world might appear after Release().
  rpc::SetTimeout(context, kDialTimeout);
  absl::Status status = rpc::CreateWorld(stub, context, config_).status();
  may_exist_ |= status.ok() || absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
  if (!absl::IsAlreadyExists(status)) return status;
  may_exist_ = false;
  return absl::AlreadyExistsError(absl::StrCat(
      "world '", config_.id, "' belongs to another game, or to an earlier run of this one"));
}

void WorldClaim::Release(const LinkOptions& link) const {
  if (!may_exist_) return;
  grpc::ClientContext context;
  rpc::SetTimeout(context, kDialTimeout);
  const rpc::Stub stub = rpc::Stub(link.address, link.access).About(config_.id);
  rpc::DeleteWorld(stub, context, config_.id, config_.owner).IgnoreError();
}

}  // namespace earshot
