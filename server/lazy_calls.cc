#include "server/lazy_calls.h"

#include <chrono>
#include <utility>

namespace earshot {
namespace {

// About as long as a large match's direct pass. A new call may wait this long.
constexpr std::chrono::milliseconds kNap(8);

// On a copy, since an event may destroy its owner.
bool Handle(void* tag, bool ok) { return LazyEvent(*static_cast<LazyEvent*>(tag))(ok); }

}  // namespace

LazyCalls::LazyCalls(std::unique_ptr<grpc::ServerCompletionQueue> queue)
    : queue_(std::move(queue)), thread_([this] { Run(); }) {}

void LazyCalls::Stop() {
  if (!thread_.joinable()) return;
  {
    std::unique_lock lock(mutex_);
    is_open_ = false;
    ended_.wait(lock, [&] { return calls_ == 0; });
  }
  queue_->Shutdown();
  thread_.join();
}

void LazyCalls::Start(Request request, Serve serve) {
  request_ = std::move(request);
  serve_ = std::move(serve);
  on_call_ = [this](bool ok) {
    std::unique_ptr<LazyCall> call = std::move(next_);
    if (ok) {
      serve_(std::move(call));
      Await();
    } else {  // The server is stopping.
      EndCall();
    }
    return false;
  };
  Await();
}

void LazyCalls::Await() {
  const std::lock_guard lock(mutex_);
  if (!is_open_) return;
  ++calls_;
  next_ = std::make_unique<LazyCall>(*this);
  next_->context.AsyncNotifyWhenDone(&next_->on_done);
  request_(*next_, queue_.get(), &on_call_);
}

void LazyCalls::EndCall() {
  const std::lock_guard lock(mutex_);
  if (--calls_ == 0) ended_.notify_one();
}

void LazyCalls::Hurry() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_hurried_, true)) hurry_.notify_one();
}

void LazyCalls::Run() {
  void* tag = nullptr;
  bool ok = false;
  while (queue_->Next(&tag, &ok)) {
    if (!Handle(tag, ok)) continue;
    std::unique_lock lock(mutex_);
    hurry_.wait_for(lock, kNap, [&] { return is_hurried_; });
    is_hurried_ = false;
    lock.unlock();
    while (queue_->AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
           grpc::CompletionQueue::GOT_EVENT) {
      Handle(tag, ok);
    }
  }
}

LazyReactor::LazyReactor(std::unique_ptr<LazyCall> call) : call_(std::move(call)) {
  on_sent_ = [this](bool /*ok*/) {
    Release();
    return false;
  };
  on_written_ = [this](bool ok) {
    OnWriteDone(ok);
    Release();
    return true;
  };
  call_->on_done = [this](bool /*ok*/) {
    if (call_->context.IsCancelled()) OnCancel();
    Release();
    return false;
  };
}

void LazyReactor::StartSendInitialMetadata() {
  ++awaited_;
  call_->writer.SendInitialMetadata(&on_sent_);
}

void LazyReactor::StartWrite(const grpc::ByteBuffer* message, grpc::WriteOptions options) {
  ++awaited_;
  call_->writer.Write(*message, options, &on_written_);
}

void LazyReactor::Finish(const grpc::Status& status) { call_->writer.Finish(status, &on_sent_); }

void LazyReactor::Release() {
  if (--awaited_ > 0) return;
  LazyCalls& owner = call_->owner;
  OnDone();  // May destroy this.
  owner.EndCall();
}

}  // namespace earshot
