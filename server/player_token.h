#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "packet/packet.h"
#include "server/credentials.h"

namespace earshot {

inline constexpr std::chrono::seconds kDefaultTokenLifetime(300);
inline constexpr std::chrono::seconds kMaxTokenLifetime(3600);

// The one listener that a player may hear.
struct Seat {
  bool operator==(const Seat&) const = default;

  Tenant tenant;
  std::string world;
  std::string owner;  // The world's.
  ListenerId listener = 0;
};

struct PlayerToken {
  Seat seat;
  Expiry expiry;
};

// As a JWT, with HS256.
std::string SignToken(const PlayerToken& token, const std::string& key);

// Unauthenticated unless one of the keys signed it. The caller judges its expiry.
absl::StatusOr<PlayerToken> VerifyToken(const std::string& text,
                                        const std::vector<std::string>& keys);

}  // namespace earshot
