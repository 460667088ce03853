#pragma once

#include <string>

#include "absl/status/status.h"

namespace earshot {

// How to reach a server safely, and who is calling. The default suits a server that has nothing
// set.
struct Access {
  std::string credential;  // A game server's secret, or a player's token.

  bool tls = false;      // Any of the next four implies it.
  std::string tls_ca;    // PEM text of the authorities to trust. Empty: the system's.
  std::string tls_cert;  // PEM text, for mutual TLS, with the next.
  std::string tls_key;
  std::string tls_name;  // In the server's certificate. Empty: the address's host.

  // Something else encrypts the connection. Without this or TLS, a credential is only sent to
  // loopback or to a Unix socket.
  bool tls_proxy = false;

  [[nodiscard]] bool uses_tls() const {
    return tls || !tls_ca.empty() || !tls_cert.empty() || !tls_key.empty() || !tls_name.empty();
  }
};

// Both fail with InvalidArgument, and never quote a credential or a key.
absl::Status CheckCredentialText(const std::string& credential);
absl::Status CheckAccess(const std::string& address, const Access& access);

}  // namespace earshot
