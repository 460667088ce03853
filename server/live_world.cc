#include "server/live_world.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/cpu_meter.h"

namespace earshot {
namespace {

// A DriveWorld stream limits its own share, so only a flood of separate calls gets this far.
constexpr std::size_t kMaxJobs = 16'384;
// A query keeps the world's own pairs warm for the next.
constexpr std::chrono::seconds kQueryKeepsAwake(2);
// Requests may take this long of an update, and beyond that half of its time.
constexpr std::chrono::milliseconds kFreeInterruption(20);
// A larger query may take long enough to need direct passes of its own.
constexpr std::size_t kMaxPairsInPass = 256;
constexpr double kLockStepSeconds = 0.1;

bool HasGeometry(const v1::WorldEdits& edits) {
  return !edits.instances().empty() || !edits.removed_instance_ids().empty() ||
         edits.has_materials();
}

// Materials go with the instances, because a new table may suit only the new meshes.
v1::WorldEdits TakeGeometry(v1::WorldEdits& edits) {
  v1::WorldEdits geometry;
  geometry.mutable_removed_instance_ids()->Swap(edits.mutable_removed_instance_ids());
  geometry.mutable_instances()->Swap(edits.mutable_instances());
  geometry.set_allocated_materials(edits.release_materials());
  return geometry;
}

}  // namespace

LiveWorld::LiveWorld(Tenant tenant, const WorldConfig& config, std::unique_ptr<Match> match,
                     Periods periods, MeshStore& meshes, Compute& compute, Telemetry& telemetry)
    : tenant_(std::move(tenant)),
      id_(config.id),
      owner_(config.owner),
      periods_(config.lock_step ? std::nullopt : std::optional(periods)),
      metres_per_unit_(config.space.metres_per_unit),
      meshes_(meshes),
      compute_(compute),
      telemetry_(telemetry),
      readers_(id_),
      match_(std::move(match)),
      thread_([this] { Run(); }) {}

template <typename Result, typename Work>
LiveWorld::Job LiveWorld::MakeJob(Meshes awaited, Work work, Done<Result> done) {
  return {std::move(awaited),
          [work = std::move(work), done = std::move(done)](const absl::Status& status) mutable {
            done(status.ok() ? absl::StatusOr<Result>(work()) : status);
          }};
}

void LiveWorld::Post(Job job) {
  std::unique_lock lock(mutex_);
  absl::Status refusal = closed_;
  if (jobs_.size() >= kMaxJobs) {
    refusal.Update(absl::ResourceExhaustedError(
        absl::StrCat("world '", id_, "' already has ", kMaxJobs, " requests waiting")));
  }
  if (!refusal.ok()) {
    lock.unlock();
    return job.run(refusal);
  }
  jobs_.push_back(std::move(job));
  has_news_ = true;
  lock.unlock();
  wake_.notify_one();
}

void LiveWorld::Wake() {
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  wake_.notify_one();
}

// Needs `mutex_`. Held geometry comes first, being older.
std::vector<LiveWorld::Job> LiveWorld::TakeReadyJobs(Busy busy) {
  has_news_ = false;
  std::vector<Job> ready;
  for (std::deque<Job>* queue : {&held_, &jobs_}) {
    for (; !queue->empty() && queue->front().ready(); queue->pop_front()) {
      if (queue->front().may_interrupt < busy) break;
      ready.push_back(std::move(queue->front()));
    }
  }
  return ready;
}

void LiveWorld::RunJobs(std::vector<Job>& jobs) {
  is_in_job_ = true;
  for (Job& job : jobs) std::exchange(job, {}).run(absl::OkStatus());
  is_in_job_ = false;
}

LiveWorld::Meshes LiveWorld::OrderMeshes(const v1::WorldEdits& edits) {
  std::set<MeshHash> hashes;
  for (const v1::MeshInstance& instance : edits.instances()) hashes.insert(instance.mesh_hash());
  return meshes_.Order(tenant_, hashes, metres_per_unit_,
                       [weak = weak_from_this()](const MeshOrder&) {
                         if (const std::shared_ptr<LiveWorld> world = weak.lock()) world->Wake();
                       });
}

void LiveWorld::Edit(v1::WorldEdits edits, Done<EditOutput> done) {
  const Meshes meshes = OrderMeshes(edits);
  auto work = [this, edits = std::move(edits), meshes, done]() mutable {
    return ApplyOrHold(std::move(edits), meshes, done);
  };
  Post(MakeJob(periods_ ? nullptr : meshes, std::move(work), std::move(done)));
}

EditOutput LiveWorld::ApplyOrHold(v1::WorldEdits edits, const Meshes& meshes,
                                  const Done<EditOutput>& done) {
  if (!HasGeometry(edits) || (held_.empty() && meshes->ready())) return {Apply(edits, *meshes)};
  v1::WorldEdits geometry = TakeGeometry(edits);
  const std::size_t bytes = geometry.SpaceUsedLong();
  auto work = [this, geometry = std::move(geometry), meshes, bytes] {
    return EditOutput{Apply(geometry, *meshes), EditOutput::Part::kGeometry, bytes};
  };
  held_.push_back(MakeJob(meshes, std::move(work), done));
  return {Apply(edits, *meshes), EditOutput::Part::kAllButGeometry, bytes};
}

void LiveWorld::Step(v1::WorldEdits edits, Done<StepOutput> done) {
  if (periods_) {
    return done(absl::FailedPreconditionError(absl::StrCat(
        "world '", id_, "' runs by the clock; only a lock-step world can be stepped")));
  }
  const Meshes meshes = OrderMeshes(edits);
  auto work = [this, edits = std::move(edits), meshes]() -> absl::StatusOr<StepOutput> {
    v1::EditReport report = Apply(edits, *meshes);
    report.set_applied_requests(1);
    Demand everyone;
    everyone.Add({});
    absl::StatusOr<std::vector<EncodedPacket>> packets = UpdateAndPublish(everyone, {});
    if (!packets.ok()) return packets.status();
    return StepOutput{.report = std::move(report), .packets = *std::move(packets)};
  };
  Post(MakeJob(meshes, std::move(work), std::move(done)));
}

void LiveWorld::Ask(Query query, std::function<bool()> is_cancelled,
                    Done<v1::QueryWorldResponse> done) {
  const bool is_small = PairsIn(query, listener_count_) <= kMaxPairsInPass;
  auto work = [this, query = std::move(query),
               is_cancelled = std::move(is_cancelled)]() -> absl::StatusOr<v1::QueryWorldResponse> {
    if (is_cancelled()) return absl::CancelledError("the query was given up before its turn");
    if (!periods_) return match_->Ask(query, {});
    queried_until_ = Clock::now() + kQueryKeepsAwake;
    if (has_slept_ && !match_->listeners().empty()) UpdateAndPublish({}, {}).IgnoreError();
    return match_->Ask(query, [this] { PassIfDue(); });
  };
  Job job = MakeJob(nullptr, std::move(work), std::move(done));
  job.may_interrupt = is_small ? Busy::kPassing : Busy::kUpdating;
  Post(std::move(job));
}

void LiveWorld::Metrics(ListenerId listener, Done<v1::GetRoomMetricsResponse> done) {
  Job job =
      MakeJob(nullptr, [this, listener] { return match_->Metrics(listener); }, std::move(done));
  job.may_interrupt = Busy::kNo;
  Post(std::move(job));
}

absl::Status LiveWorld::Subscribe(Subscriber* subscriber, const Interest& interest) {
  absl::Status status = readers_.Add(subscriber, interest);
  Wake();
  return status;
}

void LiveWorld::Close(const absl::Status& why) {
  const std::lock_guard lock(mutex_);
  closed_.Update(why);
  readers_.Close(why);
  wake_.notify_one();
}

void LiveWorld::Run() {
  Clock::time_point due = Clock::now();
  bool ticking = false;
  std::unique_lock lock(mutex_);
  while (closed_.ok()) {
    if (!ticking) due = std::max(due, Clock::now());
    const std::shared_ptr<const Demand> demand = readers_.demand();
    ticking =
        periods_ && listener_count_ > 0 && (!demand->empty() || Clock::now() < queried_until_);
    has_slept_ |= !ticking;
    const bool tick = ticking && Clock::now() >= due;
    const bool passing = ticking && !has_slept_ && demand->WantsPasses();
    const bool pass = passing && Clock::now() >= pass_due_;
    // Requests that arrive from here on wait for the next round, so they cannot starve the clock.
    std::vector<Job> jobs = TakeReadyJobs(Busy::kNo);
    if (!tick && !pass && jobs.empty()) {
      const Clock::time_point next = passing ? std::min(due, pass_due_) : due;
      ticking ? static_cast<void>(wake_.wait_until(lock, next)) : wake_.wait(lock);
      continue;
    }
    lock.unlock();
    compute_.Run([&] {
      RunJobs(jobs);
      busy_since_ = Clock::now();
      interrupted_ = {};
      if (tick) {
        // A failure is logged and counted; the next may succeed.
        UpdateAndPublish({}, [this] {
          Interrupt(Busy::kUpdating);
          PassIfDue();
        }).IgnoreError();
      } else if (pass) {
        PassAndPublish();
      }
    });
    if (tick) {
      due += periods_->update;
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
  for (const Job& job : std::exchange(held_, {})) job.run(why);
  for (const Job& job : jobs) job.run(why);
  match_.reset();
  stopped_ = true;
}

bool LiveWorld::WantsInterrupt() const {
  return has_news_.load(std::memory_order_relaxed) &&
         2 * interrupted_ < Clock::now() - busy_since_ + 2 * kFreeInterruption;
}

void LiveWorld::Interrupt(Busy busy) {
  if (!WantsInterrupt()) return;
  const Clock::time_point start = Clock::now();
  std::unique_lock lock(mutex_);
  std::vector<Job> jobs = TakeReadyJobs(busy);
  lock.unlock();
  RunJobs(jobs);
  interrupted_ += Clock::now() - start;
}

v1::EditReport LiveWorld::Apply(const v1::WorldEdits& edits, const MeshOrder& meshes) {
  v1::EditReport report = match_->Apply(edits, meshes);
  listener_count_ = match_->listeners().size();
  readers_.SetListeners(match_->listeners());
  return report;
}

// `demand` is what is wanted besides the subscribers' packets.
absl::StatusOr<std::vector<EncodedPacket>> LiveWorld::UpdateAndPublish(Demand demand,
                                                                       const Pause& pause) {
  demand.Merge(*readers_.demand());
  update_start_ = Clock::now();
  if (has_slept_ || !periods_) update_age_.Forget(), direct_age_.Forget();
  // What was traced before a sleep is too old to pass on.
  if (std::exchange(has_slept_, false)) pass_due_ = Clock::time_point::max();
  absl::StatusOr<std::vector<EncodedPacket>> packets = match_->Update(demand, pause);
  last_update_took_ = Clock::now() - update_start_;
  if (packets.ok()) {
    const CpuMeter::Serving serving;
    for (const EncodedPacket& packet : *packets) readers_.Publish(packet);
    readers_.Flush();
    update_age_.Replace(update_start_);
  }
  PassAndPublish();
  return packets;
}

// An update ends with a pass, so one that is due near the update's likely end waits for that.
void LiveWorld::PassIfDue() {
  const Clock::time_point now = Clock::now();
  if (has_slept_ || is_passing_ || now < pass_due_) return;
  if (std::chrono::abs(update_start_ + last_update_took_ - now) > periods_->direct_pass / 4) {
    PassAndPublish();
  }
}

void LiveWorld::PassAndPublish() {
  const Clock::time_point start = Clock::now();
  if (periods_) pass_due_ = start + periods_->direct_pass;
  const Demand newcomers = readers_.TakeNewcomers();
  const std::shared_ptr<const Demand> demand = readers_.demand();
  if (!demand->WantsPasses()) return direct_age_.Forget();
  const double now_s = periods_ ? std::chrono::duration<double>(start.time_since_epoch()).count()
                                : kLockStepSeconds * static_cast<double>(match_->updates());
  // Within a job, the jobs behind it must wait.
  const bool may_pause = periods_ && !is_in_job_;
  is_passing_ = true;
  match_->PassDirect(
      *demand, newcomers, now_s, [this](const EncodedPacket& packet) { readers_.Publish(packet); },
      [&] { return may_pause && WantsInterrupt(); }, [this] { Interrupt(Busy::kPassing); });
  is_passing_ = false;
  const CpuMeter::Serving serving;
  readers_.Flush();
  direct_age_.Replace(start);
  has_news_ = true;  // A job may have been too large for the pass.
  // Passes grow dearer as an update grows older, so they must not be let take all its time.
  const Clock::time_point end = Clock::now();
  if (periods_) pass_due_ = std::max(pass_due_, end + (end - start));
}

}  // namespace earshot
