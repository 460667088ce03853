#pragma once

#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "client/connection/rpc.h"

namespace earshot {

// One game's hold on a world id, over any number of connections. The server knows no owners, so the
// game marks its world with a directivity whose name nobody else would choose. Not thread-safe.
class WorldClaim {
 public:
  // Draws an id if `config` has none.
  explicit WorldClaim(WorldConfig config);

  // Leaves an empty world of this id on the server, in place of any that this claim left there.
  // AlreadyExists if it is another game's, and InvalidArgument if the config is bad.
  absl::Status Renew(rpc::Stub& stub, const std::stop_token& stop);

  // The first edit to make after Renew(). Call Marked() once it has been applied.
  [[nodiscard]] WorldEdits Mark() const;
  void Marked() { may_be_unmarked_ = false; }

  // Deletes the world if it is ours, which the caller may know from a stream that was still open.
  void Release(const std::string& address, bool is_surely_ours);

  [[nodiscard]] const WorldConfig& config() const { return config_; }

 private:
  // NotFound if there is no such world.
  absl::StatusOr<bool> IsOurs(rpc::Stub& stub, grpc::ClientContext& context) const;

  WorldConfig config_;
  const std::string mark_;
  bool may_exist_ = false;
  bool may_be_unmarked_ = false;
};

}  // namespace earshot
