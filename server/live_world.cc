#include "server/live_world.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"

namespace earshot {
namespace {

// A DriveWorld stream limits its own share, so only a flood of separate calls gets this far.
constexpr std::size_t kMaxJobs = 16'384;

}  // namespace

LiveWorld::LiveWorld(std::string id, std::unique_ptr<Match> match,
                     std::optional<Clock::duration> period, Compute& compute, Telemetry& telemetry)
    : id_(std::move(id)),
      period_(period),
      compute_(compute),
      telemetry_(telemetry),
      match_(std::move(match)),
      thread_([this] { Run(); }) {}

template <typename Result, typename Work>
void LiveWorld::Post(Work work, Done<Result> done) {
  std::unique_lock lock(mutex_);
  absl::Status refusal = closed_;
  if (jobs_.size() >= kMaxJobs) {
    refusal.Update(absl::ResourceExhaustedError(
        absl::StrCat("world '", id_, "' already has ", kMaxJobs, " requests waiting")));
  }
  if (!refusal.ok()) {
    lock.unlock();
    return done(refusal);
  }
  jobs_.emplace_back([work = std::move(work), done = std::move(done)](const absl::Status& status) {
    done(status.ok() ? absl::StatusOr<Result>(work()) : status);
  });
  wake_.notify_one();
}

void LiveWorld::Edit(v1::WorldEdits edits, Done<v1::EditReport> done) {
  Post([this, edits = std::move(edits)] { return Apply(edits); }, std::move(done));
}

void LiveWorld::Step(v1::WorldEdits edits, Done<StepOutput> done) {
  if (period_) {
    return done(absl::FailedPreconditionError(absl::StrCat(
        "world '", id_, "' runs by the clock; only a lock-step world can be stepped")));
  }
  Post(
      [this, edits = std::move(edits)]() -> absl::StatusOr<StepOutput> {
        v1::EditReport report = Apply(edits);
        report.set_applied_requests(1);
        absl::StatusOr<std::vector<EncodedPacket>> packets = UpdateAndPublish();
        if (!packets.ok()) return packets.status();
        return StepOutput{.report = std::move(report), .packets = *std::move(packets)};
      },
      std::move(done));
}

void LiveWorld::Metrics(ListenerId listener, Done<v1::GetRoomMetricsResponse> done) {
  Post([this, listener] { return match_->Metrics(listener); }, std::move(done));
}

absl::Status LiveWorld::Subscribe(Subscriber* subscriber, const Interest& interest) {
  const std::lock_guard lock(mutex_);
  if (!closed_.ok()) return closed_;
  if (interest.listener && !listeners_.contains(*interest.listener)) {
    return NoSuchListener(*interest.listener);
  }
  subscribers_[subscriber] = interest;
  wake_.notify_one();
  return absl::OkStatus();
}

void LiveWorld::Unsubscribe(Subscriber* subscriber) {
  const std::lock_guard lock(mutex_);
  subscribers_.erase(subscriber);
}

void LiveWorld::Close(const absl::Status& why) {
  const std::lock_guard lock(mutex_);
  closed_.Update(why);
  for (const auto& [subscriber, interest] : subscribers_) subscriber->OnEnd(closed_);
  subscribers_.clear();
  wake_.notify_one();
}

void LiveWorld::Run() {
  Clock::time_point due = Clock::now();
  bool ticking = false;
  std::unique_lock lock(mutex_);
  while (closed_.ok()) {
    if (!ticking) due = std::max(due, Clock::now());
    ticking = WantsTicks();
    const bool tick = ticking && Clock::now() >= due;
    if (!tick && jobs_.empty()) {
      ticking ? static_cast<void>(wake_.wait_until(lock, due)) : wake_.wait(lock);
      continue;
    }
    // Requests that arrive from here on wait for the next round, so they cannot starve the clock.
    std::deque<Job> jobs = std::exchange(jobs_, {});
    lock.unlock();
    compute_.Run([&] {
      for (; !jobs.empty(); jobs.pop_front()) jobs.front()(absl::OkStatus());
      if (tick) UpdateAndPublish().IgnoreError();  // Logged and counted; the next may succeed.
    });
    if (tick) {
      due += *period_;
      if (const Clock::time_point now = Clock::now(); now > due) {
        telemetry_.late_updates.Increment();
        due = now;  // Missed updates are not made up for.
      }
    }
    lock.lock();
  }
  const std::deque<Job> jobs = std::exchange(jobs_, {});
  const absl::Status why = closed_;
  lock.unlock();
  for (const Job& job : jobs) job(why);
  match_.reset();
  stopped_ = true;
}

bool LiveWorld::WantsTicks() const {
  return period_ && !listeners_.empty() &&
         std::ranges::any_of(subscribers_, [](const auto& entry) { return entry.second.packets; });
}

absl::Status LiveWorld::NoSuchListener(ListenerId listener) const {
  return absl::NotFoundError(absl::StrCat("world '", id_, "' has no listener ", listener));
}

v1::EditReport LiveWorld::Apply(const v1::WorldEdits& edits) {
  v1::EditReport report = match_->Apply(edits);
  const std::lock_guard lock(mutex_);
  if (listeners_ == match_->listeners()) return report;
  for (const ListenerId id : std::exchange(listeners_, match_->listeners())) {
    if (listeners_.contains(id)) continue;
    for (const auto& [subscriber, interest] : subscribers_) {
      subscriber->OnListenerLeft(id);
      if (interest.listener == id) subscriber->OnEnd(NoSuchListener(id));
    }
    std::erase_if(subscribers_, [&](const auto& entry) { return entry.second.listener == id; });
  }
  return report;
}

absl::StatusOr<std::vector<EncodedPacket>> LiveWorld::UpdateAndPublish() {
  absl::StatusOr<std::vector<EncodedPacket>> packets = match_->Update();
  if (!packets.ok()) return packets;
  const std::lock_guard lock(mutex_);
  for (const auto& [subscriber, interest] : subscribers_) {
    if (!interest.packets) continue;
    std::span<const EncodedPacket> wanted = *packets;
    if (interest.listener) {
      wanted = std::ranges::equal_range(wanted, *interest.listener, {}, &EncodedPacket::listener);
    }
    subscriber->OnPackets(wanted);
  }
  return packets;
}

}  // namespace earshot
