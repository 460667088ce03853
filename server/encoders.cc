#include "server/encoders.h"

#include <oneapi/tbb/parallel_for.h>

#include <memory>
#include <random>
#include <string>
#include <utility>

#include "proto/packet_codec.h"
#include "server/cpu_meter.h"

namespace earshot {
namespace {

EncodedPacket InPlain(const Packet& packet, PacketForm form) {
  auto bytes = std::make_shared<std::string>();
  EncodePacket(packet, bytes.get());
  return {packet.listener, std::move(bytes), form};
}

}  // namespace

void Encoders::Set(const Listener& listener) {
  if (!streams_.contains(listener.id)) {
    streams_.emplace(listener.id, Stream{Sender(std::random_device()())});
  }
  streams_.at(listener.id).bits_per_second = listener.bits_per_second;
}

std::vector<EncodedPacket> Encoders::EncodeUpdate(std::span<const Packet> packets,
                                                  const Demand& demand) const {
  std::vector<const Packet*> wanted;
  for (const Packet& packet : packets) {
    if (streams_.contains(packet.listener) && demand.Wants(PacketForm::kPlain, packet.listener)) {
      wanted.push_back(&packet);
    }
  }
  std::vector<EncodedPacket> encoded(wanted.size());
  tbb::parallel_for(std::size_t{0}, wanted.size(), [&](std::size_t i) {
    const CpuMeter::Serving serving;
    encoded[i] = InPlain(*wanted[i], PacketForm::kPlain);
  });
  return encoded;
}

void Encoders::BeginPass(const Demand& demand, const Demand& newcomers, double now_s) {
  now_s_ = now_s;
  for (auto& [listener, stream] : streams_) {
    stream.wants_plain = demand.Wants(PacketForm::kPlainFast, listener);
    stream.wants_compact = demand.Wants(PacketForm::kCompact, listener);
    if (newcomers.Wants(PacketForm::kCompact, listener)) stream.sender.Resend();
  }
}

SourceCounts Encoders::EncodePass(const Packet& packet, const Publisher& publish) {
  const auto found = streams_.find(packet.listener);
  if (found == streams_.end()) return {};
  Stream& stream = found->second;
  if (stream.wants_plain) publish(InPlain(packet, PacketForm::kPlainFast));
  if (!stream.wants_compact) return {};
  const Datagrams sent = {packet.listener,
                          stream.sender.Send(packet, now_s_, stream.bits_per_second)};
  if (!sent.datagrams.empty()) {
    publish({packet.listener, std::make_shared<const std::string>(EncodeDatagrams(sent)),
             PacketForm::kCompact});
  }
  return packet.pass == 0 ? stream.sender.CountSources() : SourceCounts{};
}

}  // namespace earshot
