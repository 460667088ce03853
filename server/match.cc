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

Match::Match(std::string id, std::unique_ptr<World> world, Telemetry& telemetry)
    : id_(std::move(id)), world_(std::move(world)), telemetry_(telemetry) {}

Match::~Match() {
  telemetry_.sources.Decrement(static_cast<double>(sources_.size()));
  telemetry_.listeners.Decrement(static_cast<double>(listeners_.size()));
}

v1::EditReport Match::Apply(const v1::WorldEdits& edits, const MeshOrder& meshes) {
  v1::EditReport report;
  report.set_first_update(updates_ + 1);
  const auto check = [&](const absl::Status& status) {
    if (status.ok()) return;
    v1::Refusal refusal;
    refusal.set_code(status.raw_code());
    refusal.set_message(std::string(telemetry_.Refuse(status).message()));
    AddRefusal(refusal, report);
  };
  const auto set_one = [&](const auto& message, const auto& set) {
    check(CatchOutOfMemory([&] {
      const auto value = FromProto(message);
      return value.ok() ? set(*value) : value.status();
    }));
  };
  const auto set_each = [&](const auto& messages, const auto& set) {
    for (const auto& message : messages) set_one(message, set);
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
  for (const CapsuleId id : edits.removed_capsule_ids()) check(world_->RemoveCapsule(id));
  for (const VolumeId id : edits.removed_volume_ids()) check(world_->RemoveVolume(id));
  if (edits.has_materials()) {
    set_one(edits.materials(), [&](const auto& table) { return world_->SetMaterials(table); });
  }
  if (edits.has_atmosphere()) check(world_->SetAtmosphere(FromProto(edits.atmosphere())));
  set_each(edits.directivities(),
           [&](const auto& named) { return world_->SetDirectivity(named.first, named.second); });
  set_each(edits.instances(), [&](const MeshInstance& instance) { return Set(instance, meshes); });
  set_each(edits.capsules(), [&](const Capsule& capsule) { return world_->SetCapsule(capsule); });
  set_each(edits.volumes(), [&](const Volume& volume) { return world_->SetVolume(volume); });
  set_each(edits.sources(), [&](const Source& source) { return Set(source); });
  set_each(edits.listeners(), [&](const Listener& listener) { return Set(listener); });
  return report;
}

absl::Status Match::Set(const MeshInstance& instance, const MeshOrder& meshes) {
  const MeshResult& mesh = meshes.at(instance.mesh);
  if (!mesh.ok()) {
    return {mesh.status().code(),
            absl::StrCat("instance ", instance.id, ": ", mesh.status().message())};
  }
  return world_->SetInstance(instance.id, *mesh, instance.transform, instance.traits);
}

absl::Status Match::Set(const Source& source) {
  absl::Status status = world_->SetSource(source);
  if (status.ok() && sources_.insert(source.id).second) telemetry_.sources.Increment();
  return status;
}

absl::Status Match::Set(const Listener& listener) {
  absl::Status status = world_->SetListener(listener);
  if (status.ok() && listeners_.insert(listener.id).second) telemetry_.listeners.Increment();
  return status;
}

absl::StatusOr<std::vector<EncodedPacket>> Match::Update() {
  auto packets = CatchOutOfMemory([&]() -> absl::StatusOr<std::vector<EncodedPacket>> {
    const Clock::time_point start = Clock::now();
    ++updates_;  // As in the engine, one that fails has a number too.
    if (absl::Status status = world_->Update(); !status.ok()) return status;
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
