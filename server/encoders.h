#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "packet/compact/sender.h"
#include "server/interest.h"
#include "server/outbox.h"

namespace earshot {

// A world's listeners, each with the state of its compact stream. A packet is encoded once in each
// form, however many read it. Not thread-safe. Works on the calling thread's TBB arena.
class Encoders {
 public:
  void Set(const Listener& listener);
  void Remove(ListenerId listener) { streams_.erase(listener); }

  // Starts again for those whose compact packets are in `newcomers`.
  void Resend(const Demand& newcomers);

  // Those of `packets` that are in demand in that form, and whose listeners are still there.
  std::vector<EncodedPacket> Encode(std::span<const Packet> packets, PacketForm form,
                                    const Demand& demand, double now_s);

 private:
  struct Stream {
    Sender sender;
    std::uint32_t bits_per_second = 0;
  };

  std::map<ListenerId, Stream> streams_;
};

}  // namespace earshot
