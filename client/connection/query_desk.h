#pragma once

#include <grpcpp/completion_queue.h>

#include <chrono>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "client/connection/rpc.h"

namespace earshot {

// Runs a hosted world's queries side by side on one thread. Each first waits until the server has
// applied the commit that it depends on, since it could otherwise overtake that. Thread-safe, and
// no call waits for the network.
class QueryDesk {
 public:
  using Answer = absl::StatusOr<std::vector<Hearing>>;

  QueryDesk();
  ~QueryDesk();

  std::future<Answer> Ask(v1::QueryWorldRequest request, Tick after,
                          std::chrono::milliseconds timeout);

  // The server has applied `tick`.
  void Advance(const std::shared_ptr<rpc::Stub>& stub, Tick tick);

  // Fails every open query with Unavailable.
  void Drop();

  static std::future<Answer> Refuse(absl::Status why);

 private:
  struct Call;

  void Run();

  grpc::CompletionQueue queue_;
  std::mutex mutex_;  // Guards the next three.
  std::list<Call> calls_;
  std::shared_ptr<rpc::Stub> stub_;
  Tick applied_ = 0;
  std::jthread thread_;
};

}  // namespace earshot
