#include "server/encoders.h"

#include <oneapi/tbb/parallel_for.h>

#include <memory>
#include <random>
#include <string>
#include <utility>

#include "proto/packet_codec.h"

namespace earshot {

void Encoders::Set(const Listener& listener) {
  if (!streams_.contains(listener.id)) {
    streams_.emplace(listener.id, Stream{Sender(std::random_device()())});
  }
  streams_.at(listener.id).bits_per_second = listener.bits_per_second;
}

void Encoders::Resend(const Demand& newcomers) {
  for (auto& [listener, stream] : streams_) {
    if (newcomers.Wants(PacketForm::kCompact, listener)) stream.sender.Resend();
  }
}

std::vector<EncodedPacket> Encoders::Encode(std::span<const Packet> packets, PacketForm form,
                                            const Demand& demand, double now_s) {
  std::vector<EncodedPacket> encoded(packets.size());
  tbb::parallel_for(std::size_t{0}, packets.size(), [&](std::size_t i) {
    const Packet& packet = packets[i];
    const auto stream = streams_.find(packet.listener);
    if (stream == streams_.end() || !demand.Wants(form, packet.listener)) return;
    std::string bytes;
    if (form == PacketForm::kCompact) {
      auto& [sender, bits_per_second] = stream->second;
      const Datagrams sent = {packet.listener, sender.Send(packet, now_s, bits_per_second)};
      if (sent.datagrams.empty()) return;
      bytes = EncodeDatagrams(sent);
    } else {
      EncodePacket(packet, &bytes);
    }
    encoded[i] = {packet.listener, std::make_shared<const std::string>(std::move(bytes)), form};
  });
  std::erase_if(encoded, [](const EncodedPacket& packet) { return packet.bytes == nullptr; });
  return encoded;
}

}  // namespace earshot
