#pragma once

#include <optional>
#include <set>
#include <utility>

#include "packet/packet.h"
#include "proto/api_types.h"

namespace earshot {

// What a subscriber wants to be sent.
struct Interest {
  bool packets = true;
  std::optional<ListenerId> listener;  // Unset means all.
  PacketForm form = PacketForm::kPlain;
};

// What any of several subscribers wants.
class Demand {
 public:
  void Add(const Interest& interest) {
    if (interest.packets) wanted_.emplace(interest.form, interest.listener);
  }

  void Merge(const Demand& more) { wanted_.insert(more.wanted_.begin(), more.wanted_.end()); }

  [[nodiscard]] bool empty() const { return wanted_.empty(); }
  [[nodiscard]] bool WantsPasses() const {
    return !empty() && wanted_.rbegin()->first != PacketForm::kPlain;
  }
  [[nodiscard]] bool Wants(PacketForm form, ListenerId listener) const {
    return wanted_.contains({form, std::nullopt}) || wanted_.contains({form, listener});
  }

 private:
  std::set<std::pair<PacketForm, std::optional<ListenerId>>> wanted_;
};

}  // namespace earshot
