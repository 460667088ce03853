#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <thread>

#include "server/gate.h"
#include "server/readers.h"

namespace earshot {

// Ends each stream, with Unauthenticated, when the credential that opened it expires. Thread-safe.
class Leases {
 public:
  // `stream` must stay alive until Remove() has returned. With no `stream_id` it cannot be renewed.
  void Add(Subscriber* stream, const Caller& caller, std::uint64_t stream_id);
  void Remove(Subscriber* stream);

  // Lets that stream of the player's seat run until the player's token expires, if that is later.
  // False if there is no such stream.
  bool Renew(const Caller& player, std::uint64_t stream_id);

 private:
  struct Lease {
    Caller caller;
    std::uint64_t stream_id = 0;
  };

  void Run(const std::stop_token& stop);

  std::mutex mutex_;  // Guards the two members after `sooner_`. Taken before a stream's.
  std::condition_variable_any sooner_;
  std::map<Subscriber*, Lease> leases_;
  Expiry next_check_;
  std::jthread thread_{[this](const std::stop_token& stop) { Run(stop); }};
};

}  // namespace earshot
