#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/connection/connection.h"
#include "client/connection/link.h"

namespace earshot {

// A player's own connection to the server, which looks after itself. It waits for the server, the
// world and the listener to exist, and to come back, so its waits only ever fail with
// DeadlineExceeded. Renew() returns at once, and its token also serves for later connections.
// Thread-safe.
class ReconnectingListener : public ListenerStream {
 public:
  // Returns at once. Fails only with InvalidArgument, naming the option.
  static absl::StatusOr<std::unique_ptr<ReconnectingListener>> Create(
      const LinkOptions& link, const std::string& world, ListenerId listener,
      const ListenOptions& options = {.form = PacketForm::kCompact});

  // It is live from the first packet of each connection. While live, `why` tells of a failed
  // renewal.
  [[nodiscard]] virtual LinkStatus status() const = 0;
};

}  // namespace earshot
