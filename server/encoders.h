#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "packet/compact/sender.h"
#include "server/interest.h"
#include "server/outbox.h"

namespace earshot {

using Publisher = std::function<void(const EncodedPacket&)>;

// A world's listeners, each with the state of its compact stream. A packet is encoded once in each
// form, however many read it. Not thread-safe, but for EncodePass().
class Encoders {
 public:
  void Set(const Listener& listener);
  void Remove(ListenerId listener) { streams_.erase(listener); }

  // Those of an update's `packets` that are in demand in the plain form, and whose listeners are
  // still there. Works on the calling thread's TBB arena.
  [[nodiscard]] std::vector<EncodedPacket> EncodeUpdate(std::span<const Packet> packets,
                                                        const Demand& demand) const;

  // Starts again for those whose compact packets are in `newcomers`.
  void BeginPass(const Demand& demand, const Demand& newcomers, double now_s);
  // In each form that was in demand then, unless the listener has since left. May be called for
  // different listeners at once. Counts the compact stream's sources once in each update.
  SourceCounts EncodePass(const Packet& packet, const Publisher& publish);

 private:
  struct Stream {
    Sender sender;
    std::uint32_t bits_per_second = 0;
    bool wants_plain = false;
    bool wants_compact = false;
  };

  std::map<ListenerId, Stream> streams_;
  double now_s_ = 0;
};

}  // namespace earshot
