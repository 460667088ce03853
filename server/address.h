#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace earshot {

struct ListenAddress {
  std::string host;  // Numeric; in brackets if IPv6.
  int port = 0;
  std::string socket_path;  // Of a Unix socket, in place of those two.
  bool is_local = true;     // Only this machine can reach it.

  [[nodiscard]] std::string ToString() const;
};

// Turns HOST:PORT into one numeric address, IPv4 if the host has both kinds, so that what is
// checked is what gets bound. Fails, saying why, if it is malformed.
absl::StatusOr<ListenAddress> ResolveAddress(const std::string& text);

// The same, or unix:PATH.
absl::StatusOr<ListenAddress> ResolveAddressOrSocket(const std::string& text);

// Fails, saying why, if the address is taken or is not this machine's. Neither gRPC nor the HTTP
// library tells its caller that, and gRPC would take a running server's Unix socket.
absl::Status CheckFree(const ListenAddress& address);

}  // namespace earshot
