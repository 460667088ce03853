#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "client/connection/access.h"

// What the two streams that reconnect by themselves have in common.
namespace earshot {

struct LinkOptions {
  std::string address;  // HOST:PORT or unix:PATH. A name is looked up again at each attempt.
  // A quiet server is pinged every second, and given up if it does not answer in this time: from
  // 0.1 s to an hour.
  std::chrono::milliseconds silence_limit = std::chrono::seconds(5);
  Access access;
};

enum class LinkState : std::uint8_t {
  kConnecting,  // At first, and again after each loss.
  kLive,
  kFailed,  // For good: trying again would not help.
};

struct LinkStatus {
  LinkState state = LinkState::kConnecting;
  absl::Status why;               // What ended the last attempt; while live, a failed renewal.
  std::uint64_t connections = 0;  // How many times it has gone live.
};

}  // namespace earshot
