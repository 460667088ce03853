#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "earshot/v1/scene.pb.h"
#include "packet/packet.h"
#include "proto/api_types.h"

namespace earshot {

// A serialized response, shared by all the streams that send it.
using SharedBytes = std::shared_ptr<const std::string>;

struct EncodedPacket {
  ListenerId listener = 0;
  SharedBytes bytes;
  PacketForm form = PacketForm::kPlain;
};

// What one stream has yet to send. However slow its reader, that is at most one report and one
// packet for each listener. Not thread-safe.
class Outbox {
 public:
  // Returns true if `packet` replaced an older one. It takes that one's place in the line, so
  // every listener gets a turn. Compact ones are joined instead, up to about a second's worth.
  bool Add(const EncodedPacket& packet);
  void Add(const v1::EditReport& report);

  // Forgets the packet of a listener that has left.
  void Drop(ListenerId listener);

  // Each returns null if there is none.
  SharedBytes TakeReport();
  SharedBytes TakePacket();
  [[nodiscard]] bool has_packet() const { return !line_.empty(); }

 private:
  std::optional<v1::EditReport> report_;
  std::map<ListenerId, SharedBytes> packets_;
  std::deque<ListenerId> line_;  // The keys of packets_, longest waiting first.
};

}  // namespace earshot
