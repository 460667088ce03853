#pragma once

#include <grpcpp/completion_queue.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/byte_buffer.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

// gRPC's callback API wakes a thread to say that each write is done, which costs more than the
// write. A direct pass writes once to every player, so those calls have a queue of their own, whose
// thread sleeps through most of a pass and then takes its news all together.
namespace earshot {

// A tag in that queue. Returns true if many like it may follow, none of them urgent.
using LazyEvent = std::function<bool(bool ok)>;

class LazyCalls;

struct LazyCall {
  explicit LazyCall(LazyCalls& its_owner) : owner(its_owner) {}

  LazyCalls& owner;
  grpc::ServerContext context;
  grpc::ByteBuffer request;
  grpc::ServerAsyncWriter<grpc::ByteBuffer> writer{&context};
  LazyEvent on_done;  // For whoever takes the call to set.
};

// The calls to one method, which has one request and a stream of responses.
class LazyCalls {
 public:
  // Asks gRPC for the method's next call.
  using Request = std::function<void(LazyCall&, grpc::ServerCompletionQueue*, void* tag)>;
  using Serve = std::function<void(std::unique_ptr<LazyCall>)>;

  explicit LazyCalls(std::unique_ptr<grpc::ServerCompletionQueue> queue);
  ~LazyCalls() { Stop(); }

  // Comes once the server has started. `serve` runs on the queue's thread.
  void Start(Request request, Serve serve);
  // Comes after the server has been shut down, and before it is destroyed. Waits for the calls that
  // are still ending, since gRPC aborts if one starts an operation on a closed queue.
  void Stop();
  // Ends the thread's sleep, or forestalls its next.
  void Hurry();

 private:
  friend class LazyReactor;

  void Await();
  void EndCall();
  void Run();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  Request request_;
  Serve serve_;
  std::unique_ptr<LazyCall> next_;
  LazyEvent on_call_;

  std::mutex mutex_;  // Guards the three members after `ended_`.
  std::condition_variable hurry_;
  std::condition_variable ended_;
  int calls_ = 0;  // With the one that is awaited.
  bool is_hurried_ = false;
  bool is_open_ = true;
  std::thread thread_;
};

// Gives such a call the members of a gRPC write reactor. Reactions run on the queue's thread, which
// must also be the one that makes it.
class LazyReactor {
 public:
  explicit LazyReactor(std::unique_ptr<LazyCall> call);
  virtual ~LazyReactor() = default;

  void StartSendInitialMetadata();
  void StartWrite(const grpc::ByteBuffer* message, grpc::WriteOptions options);
  void Finish(const grpc::Status& status);
  // Something waits for OnWriteDone().
  void Hurry() { call_->owner.Hurry(); }

 private:
  virtual void OnWriteDone(bool ok) = 0;
  virtual void OnCancel() = 0;
  virtual void OnDone() = 0;
  void Release();

  const std::unique_ptr<LazyCall> call_;
  std::atomic<int> awaited_ = 2;  // Events. Finish() and the call's end always give one each.
  LazyEvent on_written_;
  LazyEvent on_sent_;
};

}  // namespace earshot
