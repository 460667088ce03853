#include "client/connection/inbox.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

#include "client/connection/connection.h"
#include "proto/convert.h"

namespace earshot {
namespace {

// Listeners come and go, so an application that never reads would otherwise keep them all.
constexpr std::size_t kMaxListeners = 512;

template <typename Map>
auto& EntryFor(Map& map, ListenerId listener) {
  if (map.size() >= kMaxListeners && !map.contains(listener)) map.erase(map.begin());
  return map[listener];
}

}  // namespace

void Inbox::Add(Packet packet) {
  const std::lock_guard lock(mutex_);
  const ListenerId listener = packet.listener;
  EntryFor(packets_, listener) = std::move(packet);
  changed_.notify_all();
}

void Inbox::Add(Datagrams datagrams) {
  if (datagrams.datagrams.empty()) return;
  const std::lock_guard lock(mutex_);
  std::deque<std::string>& queue = EntryFor(datagrams_, datagrams.listener);
  std::ranges::move(datagrams.datagrams, std::back_inserter(queue));
  while (queue.size() > kMaxQueuedDatagrams) queue.pop_front();
  changed_.notify_all();
}

void Inbox::Add(const v1::EditReport& report) {
  const std::lock_guard lock(mutex_);
  MergeReport(report, report_);
  changed_.notify_all();
}

void Inbox::Close(absl::Status why) {
  const std::lock_guard lock(mutex_);
  closed_ = WhyEnded(std::move(why));
  changed_.notify_all();
}

template <typename Predicate>
absl::Status Inbox::Await(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds timeout,
                          const char* timeout_message, Predicate ready) {
  // Even a wait of no time sleeps for the kernel's timer slack.
  if (timeout.count() > 0) {
    changed_.wait_for(lock, std::min(timeout, kLongestWait),
                      [&] { return ready() || !closed_.ok(); });
  }
  if (ready()) return absl::OkStatus();
  return closed_.ok() ? absl::DeadlineExceededError(timeout_message) : closed_;
}

absl::StatusOr<std::vector<Packet>> Inbox::TakePackets(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  absl::Status status =
      Await(lock, timeout, "no packet arrived in time", [&] { return !packets_.empty(); });
  if (!status.ok()) return status;
  std::vector<Packet> packets;
  packets.reserve(packets_.size());
  for (auto& [listener, packet] : packets_) packets.push_back(std::move(packet));
  packets_.clear();
  return packets;
}

absl::StatusOr<std::vector<Datagrams>> Inbox::TakeDatagrams(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  absl::Status status =
      Await(lock, timeout, "no datagram arrived in time", [&] { return !datagrams_.empty(); });
  if (!status.ok()) return status;
  std::vector<Datagrams> taken;
  taken.reserve(datagrams_.size());
  for (auto& [listener, queue] : datagrams_) {
    taken.push_back(
        {listener, {std::move_iterator(queue.begin()), std::move_iterator(queue.end())}});
  }
  datagrams_.clear();
  return taken;
}

absl::StatusOr<EditReport> Inbox::AwaitApplied(std::uint64_t requests,
                                               std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  absl::Status status = Await(lock, timeout, "the server did not apply the edits in time",
                              [&] { return report_.applied_requests() >= requests; });
  if (!status.ok()) return status;
  lock.unlock();
  return TakeReport();
}

absl::Status Inbox::AwaitClose() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !closed_.ok(); });
  return closed_;
}

EditReport Inbox::TakeReport() {
  const std::lock_guard lock(mutex_);
  EditReport report = FromProto(report_);
  report_.clear_refusals();
  report_.clear_omitted_refusals();
  return report;
}

}  // namespace earshot
