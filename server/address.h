#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace earshot {

struct ListenAddress {
  std::string host;  // Numeric; in brackets if IPv6.
  int port = 0;

  [[nodiscard]] std::string ToString() const;
};

// Turns HOST:PORT into the one numeric address to bind, IPv4 if the host has both kinds, so that
// what is checked here is what gets bound. Fails, saying why, if it is malformed, taken, not this
// machine's, or beyond loopback on a network that is not trusted.
absl::StatusOr<ListenAddress> ResolveListenAddress(const std::string& text, bool trusted_network);

}  // namespace earshot
