#include "server/readers.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace earshot {

absl::Status Readers::Add(Subscriber* subscriber, const Interest& interest) {
  const std::lock_guard lock(mutex_);
  if (!closed_.ok()) return closed_;
  if (interest.listener && !listeners_.contains(*interest.listener)) {
    return NoSuchListener(*interest.listener);
  }
  subscribers_.emplace_back(subscriber, interest);
  if (interest.form == PacketForm::kCompact) newcomers_.Add(interest);
  Recount();
  return absl::OkStatus();
}

void Readers::Remove(Subscriber* subscriber) {
  const std::lock_guard lock(mutex_);
  std::erase_if(subscribers_, [&](const auto& entry) { return entry.first == subscriber; });
  Recount();
}

void Readers::Close(const absl::Status& why) {
  const std::lock_guard lock(mutex_);
  closed_.Update(why);
  for (const auto& [subscriber, interest] : subscribers_) subscriber->OnEnd(closed_);
  subscribers_.clear();
  Recount();
}

void Readers::SetListeners(const std::set<ListenerId>& listeners) {
  const std::lock_guard lock(mutex_);
  if (listeners_ == listeners) return;
  for (const ListenerId id : std::exchange(listeners_, listeners)) {
    if (listeners_.contains(id)) continue;
    for (const auto& [subscriber, interest] : subscribers_) {
      subscriber->OnListenerLeft(id);
      if (interest.listener == id) subscriber->OnEnd(NoSuchListener(id));
    }
    std::erase_if(subscribers_, [&](const auto& entry) { return entry.second.listener == id; });
  }
  Recount();
}

std::shared_ptr<const Demand> Readers::demand() const {
  const std::shared_lock lock(mutex_);
  return demand_;
}

Demand Readers::TakeNewcomers() {
  const std::lock_guard lock(mutex_);
  return std::exchange(newcomers_, {});
}

void Readers::Publish(const EncodedPacket& packet) {
  const std::shared_lock lock(mutex_);
  bool is_batched = false;
  for (const auto& [subscriber, interest] : subscribers_) {
    if (!interest.packets || interest.form != packet.form) continue;
    if (interest.listener == packet.listener) subscriber->OnPackets({&packet, 1});
    is_batched |= !interest.listener;
  }
  if (!is_batched) return;
  const std::lock_guard batch_lock(batch_mutex_);
  batch_.push_back(packet);
}

void Readers::Flush() {
  const std::lock_guard lock(mutex_);
  std::vector<EncodedPacket> batch = std::exchange(batch_, {});
  std::erase_if(batch, [&](const auto& packet) { return !listeners_.contains(packet.listener); });
  std::ranges::sort(batch, {}, [](const auto& p) { return std::tuple(p.form, p.listener); });
  for (const auto& [subscriber, interest] : subscribers_) {
    if (!interest.packets || interest.listener) continue;
    const auto wanted = std::ranges::equal_range(batch, interest.form, {}, &EncodedPacket::form);
    if (!wanted.empty()) subscriber->OnPackets(wanted);
  }
}

absl::Status Readers::NoSuchListener(ListenerId listener) const {
  return absl::NotFoundError(absl::StrCat("world '", world_, "' has no listener ", listener));
}

// Needs `mutex_`.
void Readers::Recount() {
  const auto demand = std::make_shared<Demand>();
  for (const auto& [subscriber, interest] : subscribers_) demand->Add(interest);
  demand_ = demand;
}

}  // namespace earshot
