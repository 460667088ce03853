#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "server/interest.h"
#include "server/outbox.h"

namespace earshot {

// A stream's view of a world. Calls come from any thread, must be quick, and must not call back
// into the world.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  virtual void OnPackets(std::span<const EncodedPacket> packets) = 0;
  virtual void OnListenerLeft(ListenerId listener) = 0;
  virtual void OnEnd(const absl::Status& why) = 0;
};

// The streams that follow one world. Thread-safe, and several threads may publish at once.
class Readers {
 public:
  explicit Readers(std::string world) : world_(std::move(world)) {}

  // Fails with NotFound if the listener is unknown. On success, `subscriber` must stay alive until
  // Remove() has returned.
  absl::Status Add(Subscriber* subscriber, const Interest& interest);
  void Remove(Subscriber* subscriber);
  // Ends every subscription, present and future, with `why`.
  void Close(const absl::Status& why);
  // Ends the subscriptions to those that have left.
  void SetListeners(const std::set<ListenerId>& listeners);

  [[nodiscard]] std::shared_ptr<const Demand> demand() const;
  // Those who have come for compact packets since the last call.
  Demand TakeNewcomers();

  // Goes at once to those who follow its listener alone. Those who follow all get it at Flush(),
  // with the others, which is cheaper to send and to read.
  void Publish(const EncodedPacket& packet);
  void Flush();

 private:
  [[nodiscard]] absl::Status NoSuchListener(ListenerId listener) const;
  void Recount();

  const std::string world_;
  std::mutex batch_mutex_;  // Guards `batch_` while `mutex_` is shared.
  std::vector<EncodedPacket> batch_;
  mutable std::shared_mutex mutex_;  // Guards all below.
  std::vector<std::pair<Subscriber*, Interest>> subscribers_;
  std::shared_ptr<const Demand> demand_ = std::make_shared<Demand>();
  Demand newcomers_;
  std::set<ListenerId> listeners_;
  absl::Status closed_;  // OK while open.
};

}  // namespace earshot
