#include "client/connection/reconnecting_listener.h"

#include <mutex>
#include <thread>
#include <utility>

#include "client/connection/inbox.h"
#include "client/connection/redial.h"
#include "client/connection/rpc.h"
#include "proto/grpc_status.h"

namespace earshot {
namespace {

class GrpcReconnectingListener final : public ReconnectingListener {
 public:
  GrpcReconnectingListener(LinkOptions link, v1::ListenRequest request)
      : link_(std::move(link)),
        request_(std::move(request)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  absl::StatusOr<Packet> Next(std::chrono::milliseconds timeout) override {
    return OnlyOne(inbox_.TakePackets(timeout));
  }

  absl::StatusOr<Datagrams> NextDatagrams(std::chrono::milliseconds timeout) override {
    return OnlyOne(inbox_.TakeDatagrams(timeout));
  }

  LinkStatus status() const override {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  void Run(const std::stop_token& stop) {
    Backoff backoff;
    absl::Status why;
    do {
      why = Listen(stop);
      const std::lock_guard lock(mutex_);
      status_ = {LinkState::kConnecting, why, status_.connections};
    } while (backoff.Wait(why, stop));
  }

  absl::Status Listen(const std::stop_token& stop) {
    const auto stub = Dial(link_, stop);
    if (!stub.ok()) return stub.status();
    StoppableContext context(stop);
    const auto stream = (*stub)->Listen(&context, request_);
    absl::Status why = rpc::Receive<v1::ListenResponse>(context, *stream, inbox_, [&](const auto&) {
      const std::lock_guard lock(mutex_);
      if (status_.state == LinkState::kLive) return;
      status_ = {LinkState::kLive, absl::OkStatus(), status_.connections + 1};
    });
    why.Update(FromGrpc(stream->Finish()));
    return WhyEnded(why);
  }

  const LinkOptions link_;
  const v1::ListenRequest request_;
  Inbox inbox_;
  mutable std::mutex mutex_;
  LinkStatus status_;  // Guarded by `mutex_`.
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ReconnectingListener>> ReconnectingListener::Create(
    const LinkOptions& link, const std::string& world, ListenerId listener,
    const ListenOptions& options) {
  absl::Status status = Validate(link);
  if (world.empty()) status.Update(absl::InvalidArgumentError("the world id is empty"));
  status.Update(rpc::CheckText("the world id", world));
  if (!status.ok()) return status;
  return std::make_unique<GrpcReconnectingListener>(link,
                                                    rpc::ListenRequest(world, listener, options));
}

}  // namespace earshot
