#include "client/connection/query_desk.h"

#include <grpcpp/alarm.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/grpc_status.h"

namespace earshot {
namespace {

constexpr std::size_t kMaxOpenQueries = 256;

absl::Status Dropped() { return absl::UnavailableError("the connection to the server was lost"); }

}  // namespace

// In the queue first as its alarm, which goes off at the deadline or is cancelled to let the call
// start, and then as the call.
struct QueryDesk::Call {
  v1::QueryWorldRequest request;
  Tick after = 0;
  std::promise<Answer> answer;
  std::list<Call>::iterator self;
  grpc::Alarm alarm;
  bool is_dropped = false;
  std::shared_ptr<rpc::Stub> stub;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<v1::QueryWorldResponse>> reader;
  v1::QueryWorldResponse response;
  grpc::Status status;
};

QueryDesk::QueryDesk() : thread_([this] { Run(); }) {}

QueryDesk::~QueryDesk() {
  Drop();
  queue_.Shutdown();
}

std::future<QueryDesk::Answer> QueryDesk::Refuse(absl::Status why) {
  std::promise<Answer> answer;
  answer.set_value(std::move(why));
  return answer.get_future();
}

std::future<QueryDesk::Answer> QueryDesk::Ask(v1::QueryWorldRequest request, Tick after,
                                              std::chrono::milliseconds timeout) {
  const std::lock_guard lock(mutex_);
  if (!stub_) return Refuse(Dropped());
  if (calls_.size() >= kMaxOpenQueries) {
    return Refuse(absl::ResourceExhaustedError(
        absl::StrCat(kMaxOpenQueries, " queries are already waiting for the server")));
  }
  Call& call = calls_.emplace_front();
  call.self = calls_.begin();
  call.request = std::move(request);
  call.after = after;
  const gpr_timespec deadline =
      gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                   gpr_time_from_millis(std::min(timeout, kLongestWait).count(), GPR_TIMESPAN));
  call.context.set_deadline(deadline);
  call.alarm.Set(&queue_, deadline, &call);
  if (after <= applied_) call.alarm.Cancel();
  return call.answer.get_future();
}

void QueryDesk::Advance(const std::shared_ptr<rpc::Stub>& stub, Tick tick) {
  const std::lock_guard lock(mutex_);
  stub_ = stub;
  for (Call& call : calls_) {
    if (call.after > applied_ && call.after <= tick) call.alarm.Cancel();
  }
  applied_ = tick;
}

void QueryDesk::Drop() {
  const std::lock_guard lock(mutex_);
  stub_.reset();
  for (Call& call : calls_) {
    call.is_dropped = true;
    call.reader ? call.context.TryCancel() : call.alarm.Cancel();
  }
}

void QueryDesk::Run() {
  void* tag = nullptr;
  for (bool went_off = false; queue_.Next(&tag, &went_off);) {
    Call& call = *static_cast<Call*>(tag);
    std::unique_lock lock(mutex_);
    if (!call.reader && !call.is_dropped && !went_off) {
      call.stub = stub_;
      call.reader =
          call.stub->For(call.context).AsyncQueryWorld(&call.context, call.request, &queue_);
      call.reader->Finish(&call.response, &call.status, &call);
      continue;
    }
    std::list<Call> done;
    done.splice(done.end(), calls_, call.self);
    lock.unlock();
    if (call.reader && call.status.ok()) {
      call.answer.set_value(rpc::Hearings(call.response));
    } else if (call.is_dropped) {
      call.answer.set_value(Dropped());
    } else if (!call.reader || call.status.error_code() == grpc::DEADLINE_EXCEEDED) {
      call.answer.set_value(absl::DeadlineExceededError("the query was not answered in time"));
    } else {
      call.answer.set_value(FromGrpc(call.status));
    }
  }
}

}  // namespace earshot
