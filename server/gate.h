#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/player_token.h"
#include "server/server.h"

namespace grpc {
class ServerContextBase;
}

namespace earshot {

struct Caller {
  Tenant tenant;
  Expiry expiry = kNever;
  std::optional<Seat> seat;  // A player's. It reaches nothing else of the tenant's.
};

// Tells who is calling, from a call's metadata. Thread-safe.
class Gate {
 public:
  // Fails, naming the flags, unless the options' credentials, keys and TLS are sound and go
  // together.
  static absl::Status Check(const ServerOptions& options);

  // With no credentials, it takes everyone for a game server of the default tenant.
  explicit Gate(const ServerOptions& options);

  [[nodiscard]] bool is_open() const { return callers_.empty(); }

  // Unauthenticated for a credential that is missing, unknown, forged or expired.
  [[nodiscard]] absl::StatusOr<Caller> AdmitAnyone(const grpc::ServerContextBase& call) const;
  // The same, and PermissionDenied for a player.
  [[nodiscard]] absl::StatusOr<Caller> AdmitGame(const grpc::ServerContextBase& call) const;

  // A lifetime of zero is the default. The token is empty if the gate is open, and ends no later
  // than `limit`.
  [[nodiscard]] absl::StatusOr<std::string> Issue(const Seat& seat, std::chrono::seconds lifetime,
                                                  Expiry limit) const;

 private:
  [[nodiscard]] absl::StatusOr<Caller> Identify(const std::string& credential) const;

  // By the secret's SHA-256, so that the time of a search says nothing about any secret.
  std::map<std::string, Caller> callers_;
  const std::vector<std::string> token_keys_;
};

}  // namespace earshot
