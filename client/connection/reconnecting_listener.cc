#include "client/connection/reconnecting_listener.h"

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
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

  absl::Status Renew(const std::string& token) override {
    const std::lock_guard lock(mutex_);
    Access access = link_.access;
    access.credential = token;
    if (absl::Status status = CheckAccess(link_.address, access); !status.ok()) return status;
    link_.access.credential = token;
    renewed_.notify_one();
    pause_.request_stop();
    return absl::OkStatus();
  }

  LinkStatus status() const override {
    const std::lock_guard lock(mutex_);
    LinkStatus status = status_;
    status.why.Update(renewal_);
    return status;
  }

 private:
  void Run(const std::stop_token& stop) {
    Backoff backoff;
    while (!stop.stop_requested()) {
      std::unique_lock lock(mutex_);
      const LinkOptions link = link_;
      std::stop_source pause = pause_ = std::stop_source();
      lock.unlock();
      const absl::Status why = Listen(link, stop);
      lock.lock();
      status_ = {LinkState::kConnecting, why, status_.connections};
      renewal_ = absl::OkStatus();
      lock.unlock();
      const std::stop_callback cut_short(stop, [&] { pause.request_stop(); });
      backoff.Wait(why, pause.get_token());
    }
  }

  // Tells the server of each new token while a stream lasts.
  void KeepRenewed(const rpc::Stub& stub, const std::stop_token& ended) {
    Backoff backoff;
    for (std::string told = stub.credential(); !ended.stop_requested();) {
      std::unique_lock lock(mutex_);
      if (!renewed_.wait(lock, ended, [&] { return link_.access.credential != told; })) return;
      const std::string token = link_.access.credential;
      lock.unlock();
      StoppableContext context(ended);
      rpc::SetTimeout(context, kDialTimeout);
      const absl::Status status = rpc::RenewListen(stub.As(token), context, request_.stream_id());
      if (ended.stop_requested()) return;
      lock.lock();
      renewal_ = {status.code(), absl::StrCat("the token was not renewed: ", status.message())};
      lock.unlock();
      if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
          absl::IsResourceExhausted(status)) {
        backoff.Wait(status, ended);
      } else {
        told = token;
      }
    }
  }

  absl::Status Listen(const LinkOptions& link, const std::stop_token& stop) try {
    const auto stub = Dial(link, request_.world_id(), stop);
    if (!stub.ok()) return stub.status();
    StoppableContext context(stop);
    const auto stream = (*stub)->For(context).Listen(&context, request_);
    stream->WaitForInitialMetadata();  // From then on there is a stream to renew.
    std::jthread renewer;
    if (!link.access.credential.empty()) {
      renewer = std::jthread([&](const std::stop_token& ended) { KeepRenewed(**stub, ended); });
    }
    absl::Status why = rpc::Receive<v1::ListenResponse>(context, *stream, inbox_, [&](const auto&) {
      const std::lock_guard lock(mutex_);
      if (status_.state == LinkState::kLive) return;
      status_ = {LinkState::kLive, absl::OkStatus(), status_.connections + 1};
    });
    why.Update(FromGrpc(stream->Finish()));
    return WhyEnded(why);
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(absl::StrCat("cannot start a thread: ", error.what()));
  }

  mutable std::mutex mutex_;  // Guards the next four.
  LinkOptions link_;
  LinkStatus status_;
  absl::Status renewal_;    // Of the present stream's latest.
  std::stop_source pause_;  // A new token ends the pause after the present attempt.
  std::condition_variable_any renewed_;
  const v1::ListenRequest request_;
  Inbox inbox_;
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
