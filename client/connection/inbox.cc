#include "client/connection/inbox.h"

#include <algorithm>
#include <utility>

#include "proto/convert.h"

namespace earshot {
namespace {

// Callers say "for ever" with milliseconds::max(), which would overflow the clock.
constexpr std::chrono::milliseconds kLongestWait = std::chrono::years(1);

}  // namespace

void Inbox::Add(Packet packet) {
  const std::lock_guard lock(mutex_);
  const ListenerId listener = packet.listener;
  packets_[listener] = std::move(packet);
  changed_.notify_all();
}

void Inbox::Add(const v1::EditReport& report) {
  const std::lock_guard lock(mutex_);
  MergeReport(report, report_);
  changed_.notify_all();
}

void Inbox::Close(absl::Status why) {
  const std::lock_guard lock(mutex_);
  closed_ = why.ok() ? absl::UnavailableError("the server ended the stream") : std::move(why);
  changed_.notify_all();
}

template <typename Predicate>
absl::Status Inbox::Await(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds timeout,
                          const char* timeout_message, Predicate ready) {
  changed_.wait_for(lock, std::min(timeout, kLongestWait),
                    [&] { return ready() || !closed_.ok(); });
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
