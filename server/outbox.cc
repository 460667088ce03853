#include "server/outbox.h"

#include <utility>

#include "proto/convert.h"

namespace earshot {

bool Outbox::Add(const EncodedPacket& packet) {
  const bool added = packets_.insert_or_assign(packet.listener, packet.bytes).second;
  if (added) line_.push_back(packet.listener);
  return !added;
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
