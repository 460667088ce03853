#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/compute.h"
#include "server/match.h"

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

// What a subscriber wants to be sent.
struct Interest {
  bool packets = true;
  std::optional<ListenerId> listener;  // Unset means all.
};

struct StepOutput {
  v1::EditReport report;
  std::vector<EncodedPacket> packets;
};

// Runs one Match: takes requests from the network in order, keeps the clock, and hands packets to
// subscribers. Its thread sleeps unless there is a request, or a listener that someone is reading.
//
// Thread-safe, and only Join() waits for the match. Each `done` is called exactly once: on the
// world's thread, or at once if the request is turned away.
class LiveWorld {
 public:
  using Clock = std::chrono::steady_clock;
  template <typename Result>
  using Done = std::function<void(absl::StatusOr<Result>)>;

  // With no `period` the world is lock-step.
  LiveWorld(std::string id, std::unique_ptr<Match> match, std::optional<Clock::duration> period,
            Compute& compute, Telemetry& telemetry);

  void Edit(v1::WorldEdits edits, Done<v1::EditReport> done);
  void Step(v1::WorldEdits edits, Done<StepOutput> done);
  void Metrics(ListenerId listener, Done<v1::GetRoomMetricsResponse> done);

  // Fails with NotFound if the listener is unknown. On success, `subscriber` must stay alive until
  // Unsubscribe() has returned.
  absl::Status Subscribe(Subscriber* subscriber, const Interest& interest);
  void Unsubscribe(Subscriber* subscriber);

  // Ends every subscription and request, present and future, with `why`. The thread then frees
  // the match and stops. The owner must call this and Join() before letting go.
  void Close(const absl::Status& why);
  [[nodiscard]] bool stopped() const { return stopped_; }
  void Join() { thread_.join(); }

 private:
  // Gets OK when its turn has come, or the reason why it never will.
  using Job = std::function<void(const absl::Status&)>;

  template <typename Result, typename Work>
  void Post(Work work, Done<Result> done);
  void Run();
  [[nodiscard]] bool WantsTicks() const;
  [[nodiscard]] absl::Status NoSuchListener(ListenerId listener) const;
  v1::EditReport Apply(const v1::WorldEdits& edits);
  absl::StatusOr<std::vector<EncodedPacket>> UpdateAndPublish();

  const std::string id_;
  const std::optional<Clock::duration> period_;
  Compute& compute_;
  Telemetry& telemetry_;
  std::unique_ptr<Match> match_;  // For the world's thread only.

  std::mutex mutex_;  // Guards the four members after `wake_`.
  std::condition_variable wake_;
  std::deque<Job> jobs_;
  std::map<Subscriber*, Interest> subscribers_;
  std::set<ListenerId> listeners_;
  absl::Status closed_;  // OK while open.

  std::atomic<bool> stopped_ = false;
  std::thread thread_;
};

}  // namespace earshot
