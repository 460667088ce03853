#pragma once

#include "absl/status/status.h"
#include "client/connection/link.h"
#include "client/connection/rpc.h"

namespace earshot {

// One game's hold on a world id, over any number of connections. Not thread-safe.
class WorldClaim {
 public:
  // Draws an id and an owner, if `config` lacks them.
  explicit WorldClaim(WorldConfig config);

  // Leaves an empty world of this id on the server, in place of any that this claim left there.
  // AlreadyExists if it is another game's, and InvalidArgument if the config is bad.
  absl::Status Renew(const rpc::Stub& stub);

  // Deletes the world if it is ours.
  void Release(const LinkOptions& link) const;

  [[nodiscard]] const WorldConfig& config() const { return config_; }

 private:
  WorldConfig config_;
  bool may_exist_ = false;
};

}  // namespace earshot
