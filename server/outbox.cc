#include "server/outbox.h"

#include <cstddef>
#include <utility>

#include "proto/convert.h"

namespace earshot {

bool Outbox::Add(const EncodedPacket& packet) {
  constexpr std::size_t kMaxJoinedBytes = 16'384;
  const auto [entry, is_new] = packets_.try_emplace(packet.listener, packet.bytes);
  SharedBytes& waiting = entry->second;
  if (is_new) {
    line_.push_back(packet.listener);
  } else if (packet.form == PacketForm::kCompact && waiting->size() < kMaxJoinedBytes) {
    // Two serialized messages end to end are one, with the repeated fields of both.
    waiting = std::make_shared<const std::string>(*waiting + *packet.bytes);
  } else {
    waiting = packet.bytes;
    return true;
  }
  return false;
}

void Outbox::Add(const v1::EditReport& report) {
  if (!report_) report_.emplace();
  MergeReport(report, *report_);
}

void Outbox::Drop(ListenerId listener) {
  if (packets_.erase(listener) > 0) std::erase(line_, listener);
}

SharedBytes Outbox::TakeReport() {
  if (!report_) return nullptr;
  v1::DriveWorldResponse response;
  *response.mutable_report() = *std::exchange(report_, std::nullopt);
  return std::make_shared<const std::string>(response.SerializeAsString());
}

SharedBytes Outbox::TakePacket() {
  if (line_.empty()) return nullptr;
  SharedBytes bytes = std::move(packets_.extract(line_.front()).mapped());
  line_.pop_front();
  return bytes;
}

}  // namespace earshot
