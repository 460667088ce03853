#pragma once

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "packet/packet.h"

namespace earshot {

// Puts one listener's datagrams together into what that listener hears now, whichever of them are
// lost, repeated or out of order. Its memory is bounded. Not thread-safe.
class Receiver {
 public:
  Receiver();
  Receiver(Receiver&&) noexcept;
  Receiver& operator=(Receiver&&) noexcept;
  ~Receiver();

  // Takes a datagram from a Sender, or a one-shot. `now_s` is from any clock that does not go back.
  // Bytes that are damaged (InvalidArgument) or of a later version (Unimplemented) change nothing.
  absl::Status Receive(std::string_view bytes, double now_s);

  // Brings packet() up to date, with what has come and with what has aged. False if there was
  // nothing to do, so that it is as it was.
  bool Refresh(double now_s);

  // For the renderer, and for StateOf().
  [[nodiscard]] const Packet& packet() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace earshot
