#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "proto/convert.h"
#include "proto/grpc_status.h"
#include "server/leases.h"
#include "server/live_world.h"
#include "server/outbox.h"
#include "server/telemetry.h"
#include "server/throttle.h"

namespace earshot {

// The sending side of a call that carries packets and reports: one write at a time, from an
// Outbox. `Reactor` is a gRPC reactor, or a LazyReactor, that writes ByteBuffers, so that all of a
// packet's readers share its bytes. Thread-safe. Once the call has ended, every method does
// nothing, so a world's callbacks may safely outlast it.
template <typename Reactor>
class PacketStream : public Reactor, public Subscriber {
 public:
  template <typename... Arguments>
  explicit PacketStream(Telemetry& telemetry, Arguments&&... for_reactor)
      : Reactor(std::forward<Arguments>(for_reactor)...), telemetry_(telemetry) {}

  // Makes a `Stream` that keeps itself alive until gRPC has finished with it.
  template <typename Stream = PacketStream, typename... Arguments>
  static std::shared_ptr<Stream> Open(Telemetry& telemetry, Arguments&&... arguments) {
    auto stream = std::make_shared<Stream>(telemetry, std::forward<Arguments>(arguments)...);
    stream->self_ = stream;
    telemetry.streams.Increment();
    telemetry.streams_opened.Increment();
    return stream;
  }

  // Counts the call among the open streams until it ends. As in Throttle.
  absl::StatusOr<Caller> Pass(Throttle& throttle, absl::StatusOr<Caller> caller) {
    return throttle.PassStream(std::move(caller), place_);
  }

  // Ends the call when the caller's credential expires. As in Leases.
  void Limit(Leases& leases, const Caller& caller, std::uint64_t stream_id = 0) {
    leases_ = &leases;
    leases.Add(this, caller, stream_id);
  }

  // Subscribes for the rest of the call, and tells the client so by sending the headers.
  absl::Status Follow(const std::shared_ptr<LiveWorld>& world, Interest interest,
                      v1::PacketForm wanted) {
    const absl::StatusOr<PacketForm> form = FromProto(wanted);
    if (!form.ok()) return form.status();
    interest.form = *form;
    if (absl::Status status = world->Subscribe(this, interest); !status.ok()) return status;
    world_ = world;
    const std::lock_guard lock(mutex_);
    if (!end_ && !std::exchange(headers_sent_, true)) this->StartSendInitialMetadata();
    return absl::OkStatus();
  }

  void Send(const v1::EditReport& report) {
    const std::lock_guard lock(mutex_);
    if (end_) return;
    outbox_.Add(report);
    Pump();
  }

  void Refuse(const absl::Status& status) { OnEnd(telemetry_.Refuse(status)); }

  void OnPackets(std::span<const EncodedPacket> packets) override {
    const std::lock_guard lock(mutex_);
    if (end_) return;
    for (const EncodedPacket& packet : packets) {
      if (outbox_.Add(packet)) telemetry_.packets_superseded.Increment();
    }
    Pump();
  }

  void OnListenerLeft(ListenerId listener) override {
    const std::lock_guard lock(mutex_);
    outbox_.Drop(listener);
  }

  // Ends the call once what is waiting has been sent. The first reason stands.
  void OnEnd(const absl::Status& why) override {
    const std::lock_guard lock(mutex_);
    if (end_) return;
    end_ = why;
    Pump();
  }

 protected:
  // Starts an operation on the reactor, unless the call is ending.
  void IfOpen(const auto& start) {
    const std::lock_guard lock(mutex_);
    if (!end_) start();
  }

  std::shared_ptr<PacketStream> self_;
  std::shared_ptr<LiveWorld> world_;  // Set by Follow().

 private:
  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(mutex_);
    writing_ = false;
    message_.Clear();
    if (!ok) {
      outbox_ = {};
      end_ = absl::CancelledError();
    }
    Pump();
  }

  void OnCancel() override { OnEnd(absl::CancelledError()); }

  void OnDone() override {
    if (leases_ != nullptr) leases_->Remove(this);
    if (world_) world_->Unsubscribe(this);
    place_ = {};
    telemetry_.streams.Decrement();
    const std::shared_ptr<PacketStream> last = std::move(self_);
  }

  // Needs `mutex_`. gRPC never runs a reaction inside the call that starts its operation.
  void Pump() {
    if constexpr (requires(Reactor& reactor) { reactor.Hurry(); }) {
      if (writing_) this->Hurry();
    }
    if (writing_) return;
    SharedBytes bytes = outbox_.TakeReport();
    if (!bytes) {
      bytes = outbox_.TakePacket();
      if (!bytes) {
        if (end_) this->Finish(ToGrpc(*end_));
        return;
      }
      telemetry_.packets_sent.Increment();
      telemetry_.packet_bytes_sent.Increment(static_cast<double>(bytes->size()));
    }
    const grpc::Slice slice(
        const_cast<char*>(bytes->data()), bytes->size(),
        [](void* owner) { delete static_cast<SharedBytes*>(owner); }, new SharedBytes(bytes));
    message_ = grpc::ByteBuffer(&slice, 1);
    writing_ = headers_sent_ = true;
    // With more to come, gRPC may gather them into one system call.
    grpc::WriteOptions options;
    if (outbox_.has_packet()) options.set_buffer_hint();
    this->StartWrite(&message_, options);
  }

  Telemetry& telemetry_;
  StreamPlace place_;
  Leases* leases_ = nullptr;  // Set by Limit().
  std::mutex mutex_;          // Guards all below. Taken after a world's, never before.
  Outbox outbox_;
  grpc::ByteBuffer message_;
  bool writing_ = false;
  bool headers_sent_ = false;
  std::optional<absl::Status> end_;
};

}  // namespace earshot
