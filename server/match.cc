#include "server/match.h"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/convert.h"
#include "proto/packet_codec.h"
#include "server/compute.h"

namespace earshot {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::vector<EncodedPacket> EncodeAll(std::span<const Packet> packets) {
  std::vector<EncodedPacket> encoded(packets.size());
  tbb::parallel_for(std::size_t{0}, packets.size(), [&](std::size_t i) {
    auto bytes = std::make_shared<std::string>();
    EncodePacket(packets[i], bytes.get());
    encoded[i] = {.listener = packets[i].listener, .bytes = std::move(bytes)};
  });
  return encoded;
}

}  // namespace

Match::Match(std::string id, std::unique_ptr<World> world, MeshStore& meshes, Telemetry& telemetry)
    : id_(std::move(id)), world_(std::move(world)), meshes_(meshes), telemetry_(telemetry) {}

Match::~Match() {
  telemetry_.sources.Decrement(static_cast<double>(sources_.size()));
  telemetry_.listeners.Decrement(static_cast<double>(listeners_.size()));
}

v1::EditReport Match::Apply(const v1::WorldEdits& edits) {
  v1::EditReport report;
  report.set_first_update(updates_ + 1);
  const auto check = [&](const absl::Status& status) {
    if (status.ok()) return;
    v1::Refusal refusal;
    refusal.set_code(status.raw_code());
    refusal.set_message(std::string(telemetry_.Refuse(status).message()));
    AddRefusal(refusal, report);
  };
  const auto set = [&](const auto& message) {
    check(CatchOutOfMemory([&] { return Set(message); }));
  };
  for (const InstanceId id : edits.removed_instance_ids()) check(world_->RemoveInstance(id));
  for (const SourceId id : edits.removed_source_ids()) {
    check(world_->RemoveSource(id));
    if (sources_.erase(id) > 0) telemetry_.sources.Decrement();
  }
  for (const ListenerId id : edits.removed_listener_ids()) {
    check(world_->RemoveListener(id));
    if (listeners_.erase(id) > 0) telemetry_.listeners.Decrement();
  }
  if (edits.has_materials()) set(edits.materials());
  if (edits.has_atmosphere()) check(world_->SetAtmosphere(FromProto(edits.atmosphere())));
  std::ranges::for_each(edits.instances(), set);
  std::ranges::for_each(edits.sources(), set);
  std::ranges::for_each(edits.listeners(), set);
  return report;
}

absl::Status Match::Set(const v1::MaterialTable& message) {
  absl::StatusOr<MaterialTable> table = FromProto(message);
  if (!table.ok()) return table.status();
  return world_->SetMaterials(*std::move(table));
}

absl::Status Match::Set(const v1::MeshInstance& message) {
  const absl::StatusOr<MeshInstance> instance = FromProto(message);
  if (!instance.ok()) return instance.status();
  absl::StatusOr<std::shared_ptr<const Mesh>> mesh = meshes_.Get(instance->mesh);
  if (!mesh.ok()) {
    return {mesh.status().code(),
            absl::StrCat("instance ", instance->id, ": ", mesh.status().message())};
  }
  return world_->SetInstance(instance->id, *std::move(mesh), instance->transform);
}

absl::Status Match::Set(const v1::Source& message) {
  const absl::StatusOr<Source> source = FromProto(message);
  absl::Status status = source.ok() ? world_->SetSource(*source) : source.status();
  if (status.ok() && sources_.insert(source->id).second) telemetry_.sources.Increment();
  return status;
}

absl::Status Match::Set(const v1::Listener& message) {
  const absl::StatusOr<Listener> listener = FromProto(message);
  absl::Status status = listener.ok() ? world_->SetListener(*listener) : listener.status();
  if (status.ok() && listeners_.insert(listener->id).second) telemetry_.listeners.Increment();
  return status;
}

absl::StatusOr<std::vector<EncodedPacket>> Match::Update() {
  auto packets = CatchOutOfMemory([&]() -> absl::StatusOr<std::vector<EncodedPacket>> {
    const Clock::time_point start = Clock::now();
    if (absl::Status status = world_->Update(); !status.ok()) return status;
    ++updates_;
    const Clock::time_point traced = Clock::now();
    std::vector<EncodedPacket> encoded = EncodeAll(world_->packets());
    telemetry_.RecordUpdate(id_, world_->stats(), SecondsSince(traced), SecondsSince(start));
    return encoded;
  });
  if (!packets.ok()) {
    telemetry_.failed_updates.Increment();
    telemetry_.Warn(absl::StrCat("world ", id_, " missed an update: ", packets.status().message()));
  }
  return packets;
}

absl::StatusOr<v1::GetRoomMetricsResponse> Match::Metrics(ListenerId listener) const {
  const absl::StatusOr<std::vector<RoomMetrics>> metrics =
      CatchOutOfMemory([&] { return world_->Metrics(listener); });
  if (!metrics.ok()) return metrics.status();
  const Packet& packet = *std::ranges::find(world_->packets(), listener, &Packet::listener);
  v1::GetRoomMetricsResponse response;
  response.set_update(packet.update);
  for (std::size_t i = 0; i < metrics->size(); ++i) {
    *response.add_metrics() = ToProto(packet.sources[i].id, (*metrics)[i]);
  }
  return response;
}

}  // namespace earshot
