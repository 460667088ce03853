#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "earshot/v1/scene.pb.h"
#include "packet/packet.h"
#include "proto/api_types.h"

namespace earshot {

// Callers say "for ever" with milliseconds::max(), which would overflow the clock.
inline constexpr std::chrono::milliseconds kLongestWait = std::chrono::years(1);

// A stream that the server ends with OK has still ended.
inline absl::Status WhyEnded(absl::Status status) {
  return status.ok() ? absl::UnavailableError("the server ended the stream") : std::move(status);
}

// Holds what a stream has received until the application asks for it: each listener's newest
// packet or its latest datagrams, and the reports merged into one. Thread-safe.
class Inbox {
 public:
  void Add(Packet packet);
  void Add(Datagrams datagrams);
  void Add(const v1::EditReport& report);

  // Marks the end of the stream. What has already arrived can still be taken.
  void Close(absl::Status why);

  // The waits fail with the reason given to Close(), or else with DeadlineExceeded.
  absl::StatusOr<std::vector<Packet>> TakePackets(std::chrono::milliseconds timeout);
  absl::StatusOr<std::vector<Datagrams>> TakeDatagrams(std::chrono::milliseconds timeout);
  absl::StatusOr<EditReport> AwaitApplied(std::uint64_t requests,
                                          std::chrono::milliseconds timeout);
  absl::Status AwaitClose();

  EditReport TakeReport();

 private:
  template <typename Predicate>
  absl::Status Await(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds timeout,
                     const char* timeout_message, Predicate ready);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<ListenerId, Packet> packets_;
  std::map<ListenerId, std::deque<std::string>> datagrams_;
  v1::EditReport report_;
  absl::Status closed_;  // OK while the stream is open.
};

// What was taken from the inbox of a stream that has one listener.
template <typename T>
absl::StatusOr<T> OnlyOne(absl::StatusOr<std::vector<T>> taken) {
  if (!taken.ok()) return taken.status();
  return std::move(taken->front());
}

}  // namespace earshot
