#pragma once

#include <grpcpp/support/server_callback.h>

#include <cstddef>
#include <mutex>
#include <utility>

#include "earshot/v1/service.pb.h"
#include "server/calls.h"
#include "server/edit_ledger.h"
#include "server/packet_stream.h"
#include "server/world_registry.h"

namespace earshot {

// One call of DriveWorld: edits come in, and reports and packets go out.
class DriveStream final
    : public PacketStream<grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>> {
 public:
  DriveStream(Telemetry& telemetry, Throttle& throttle, WorldRegistry& worlds)
      : PacketStream(telemetry), throttle_(throttle), worlds_(worlds) {}

  void Start(Leases& leases, const Caller& caller) {
    tenant_ = caller.tenant;
    Limit(leases, caller);
    ReadNext();
  }

 private:
  void ReadNext() {
    IfOpen([&] { StartRead(&incoming_); });
  }

  void OnReadDone(bool ok) override {
    if (!ok) {
      const std::lock_guard lock(ledger_mutex_);
      input_ended_ = true;
      if (ledger_.all_applied()) OnEnd(absl::OkStatus());
      return;
    }
    v1::DriveWorldRequest request;
    absl::Status status = Parse(incoming_, request);
    incoming_.Clear();
    if (status.ok() && !world_) {
      const auto world = worlds_.Find(tenant_, request.world_id(), OwnerOf(request));
      status = world.ok() ? Follow(*world, {.packets = !request.omit_packets()}, request.form())
                          : world.status();
    }
    if (!status.ok()) return Refuse(status);
    const std::size_t bytes = request.SpaceUsedLong();
    const absl::StatusOr<Share> memory = throttle_.HoldRequest(tenant_, bytes);
    if (!memory.ok()) return Refuse(memory.status());

    std::unique_lock lock(ledger_mutex_);
    const std::size_t cost = ledger_.Add(bytes);
    lock.unlock();
    world_->Edit(std::move(*request.mutable_edits()),
                 [this, keep = self_, cost, share = *memory](absl::StatusOr<EditOutput> output) {
                   if (output.ok()) share->Resize(output->geometry_bytes).IgnoreError();
                   output.ok() ? OnApplied(*std::move(output), cost) : OnEnd(output.status());
                 });
    lock.lock();
    wants_read_ = true;
    ReadIfThereIsRoom();
  }

  void OnApplied(EditOutput output, std::size_t cost) {
    const std::lock_guard lock(ledger_mutex_);
    if (const auto report = ledger_.Record(std::move(output), cost)) Send(*report);
    if (input_ended_ && ledger_.all_applied()) OnEnd(absl::OkStatus());
    ReadIfThereIsRoom();
  }

  // Needs `ledger_mutex_`.
  void ReadIfThereIsRoom() {
    if (ledger_.has_room() && std::exchange(wants_read_, false)) ReadNext();
  }

  Throttle& throttle_;
  WorldRegistry& worlds_;
  Tenant tenant_;
  grpc::ByteBuffer incoming_;
  std::mutex ledger_mutex_;  // Guards all below. Never held while calling the world.
  EditLedger ledger_;
  bool wants_read_ = false;
  bool input_ended_ = false;
};

}  // namespace earshot
