#include "proto/convert.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"

namespace earshot {
namespace {

constexpr int kMaxRefusals = 256;

// The wire's numbering leaves zero for "unspecified".
constexpr int kQualityOffset = v1::QUALITY_REALTIME;
static_assert(static_cast<int>(Quality::kReference) + kQualityOffset == v1::QUALITY_REFERENCE);

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

void Write(const auto& values, auto* array) { array->Add(values.begin(), values.end()); }

bool ReadBands(const google::protobuf::RepeatedField<float>& array, BandValues& bands) {
  if (array.size() != kBandCount) return false;
  std::copy(array.begin(), array.end(), bands.begin());
  return true;
}

void WriteVector(const Position& vector, v1::Vec3* out) {
  out->set_x(vector[0]);
  out->set_y(vector[1]);
  out->set_z(vector[2]);
}

Position ReadVector(const v1::Vec3& in) { return {in.x(), in.y(), in.z()}; }

void WriteMaterial(const Material& material, v1::Material* out) {
  Write(material.absorption, out->mutable_absorption());
  Write(material.scattering, out->mutable_scattering());
}

absl::Status ReadMaterial(const v1::Material& in, const std::string& name, Material& material) {
  if (ReadBands(in.absorption(), material.absorption) &&
      ReadBands(in.scattering(), material.scattering)) {
    return absl::OkStatus();
  }
  return Invalid("material '", name, "': absorption and scattering need 8 values each, not ",
                 in.absorption_size(), " and ", in.scattering_size());
}

void WriteMaterials(const MaterialTable& table, v1::MaterialTable* out) {
  for (const auto& [name, material] : table.named) {
    WriteMaterial(material, &(*out->mutable_named())[name]);
  }
  if (table.others) WriteMaterial(*table.others, out->mutable_others());
}

void WriteAtmosphere(const Atmosphere& atmosphere, v1::Atmosphere* out) {
  out->set_temperature_c(atmosphere.temperature_c);
  out->set_humidity_percent(atmosphere.humidity_percent);
  out->set_lossless(!atmosphere.absorbs);
}

void WriteInstance(const MeshInstance& instance, v1::MeshInstance* out) {
  out->set_id(instance.id);
  out->set_mesh_hash(instance.mesh);
  for (const auto& row : instance.transform.linear) Write(row, out->mutable_linear());
  WriteVector(instance.transform.translation_m, out->mutable_translation_m());
}

void WriteSource(const Source& source, v1::Source* out) {
  out->set_id(source.id);
  WriteVector(source.position_m, out->mutable_position_m());
  out->set_level_db(source.level_db);
}

void WriteListener(const ListenerPose& pose, v1::Listener* out) {
  out->set_id(pose.listener.id);
  WriteVector(pose.listener.position_m, out->mutable_position_m());
  if (pose.forward) WriteVector(*pose.forward, out->mutable_forward());
  out->set_noise_floor_db(pose.listener.noise_floor_db);
}

}  // namespace

v1::WorldEdits ToProto(const WorldEdits& edits) {
  v1::WorldEdits out;
  Write(edits.removed_instances, out.mutable_removed_instance_ids());
  Write(edits.removed_sources, out.mutable_removed_source_ids());
  Write(edits.removed_listeners, out.mutable_removed_listener_ids());
  if (edits.materials) WriteMaterials(*edits.materials, out.mutable_materials());
  if (edits.atmosphere) WriteAtmosphere(*edits.atmosphere, out.mutable_atmosphere());
  for (const MeshInstance& instance : edits.instances) WriteInstance(instance, out.add_instances());
  for (const Source& source : edits.sources) WriteSource(source, out.add_sources());
  for (const ListenerPose& pose : edits.listeners) WriteListener(pose, out.add_listeners());
  return out;
}

v1::CreateWorldRequest ToProto(const WorldConfig& config) {
  v1::CreateWorldRequest out;
  out.set_world_id(config.id);
  out.set_lock_step(config.lock_step);
  v1::TraceSettings& trace = *out.mutable_trace();
  trace.set_quality(
      static_cast<v1::Quality>(static_cast<int>(config.trace.quality) + kQualityOffset));
  trace.set_max_taps(config.trace.max_taps);
  trace.set_seed(config.trace.seed);
  return out;
}

v1::RoomMetrics ToProto(SourceId source, const RoomMetrics& metrics) {
  v1::RoomMetrics out;
  out.set_source_id(source);
  Write(metrics.t20_s, out.mutable_t20_s());
  Write(metrics.t30_s, out.mutable_t30_s());
  Write(metrics.edt_s, out.mutable_edt_s());
  Write(metrics.c80_db, out.mutable_c80_db());
  return out;
}

absl::StatusOr<MaterialTable> FromProto(const v1::MaterialTable& in) {
  MaterialTable table;
  absl::Status status;
  for (const auto& [name, material] : in.named()) {
    status.Update(ReadMaterial(material, name, table.named[name]));
  }
  if (in.has_others()) status.Update(ReadMaterial(in.others(), "others", table.others.emplace()));
  if (!status.ok()) return status;
  return table;
}

Atmosphere FromProto(const v1::Atmosphere& in) {
  Atmosphere atmosphere{.absorbs = !in.lossless()};
  if (in.has_temperature_c()) atmosphere.temperature_c = in.temperature_c();
  if (in.has_humidity_percent()) atmosphere.humidity_percent = in.humidity_percent();
  return atmosphere;
}

absl::StatusOr<MeshInstance> FromProto(const v1::MeshInstance& in) {
  if (in.linear_size() != 0 && in.linear_size() != 9) {
    return Invalid("instance ", in.id(), ": linear needs 9 values or none, not ", in.linear_size());
  }
  MeshInstance instance{.id = in.id(), .mesh = in.mesh_hash()};
  for (int i = 0; i < in.linear_size(); ++i) instance.transform.linear[i / 3][i % 3] = in.linear(i);
  instance.transform.translation_m = ReadVector(in.translation_m());
  return instance;
}

absl::StatusOr<Source> FromProto(const v1::Source& in) {
  if (!in.has_position_m()) return Invalid("source ", in.id(), ": position_m is missing");
  Source source{.id = in.id(), .position_m = ReadVector(in.position_m())};
  if (in.has_level_db()) source.level_db = in.level_db();
  return source;
}

absl::StatusOr<Listener> FromProto(const v1::Listener& in) {
  if (!in.has_position_m()) return Invalid("listener ", in.id(), ": position_m is missing");
  if (in.has_forward()) {
    const Position forward = ReadVector(in.forward());
    if (!std::ranges::all_of(forward, [](double value) { return std::isfinite(value); })) {
      return Invalid("listener ", in.id(), ": forward is not finite");
    }
    if (forward == Position{}) return Invalid("listener ", in.id(), ": forward is zero");
  }
  Listener listener{.id = in.id(), .position_m = ReadVector(in.position_m())};
  if (in.has_noise_floor_db()) listener.noise_floor_db = in.noise_floor_db();
  return listener;
}

absl::StatusOr<WorldConfig> FromProto(const v1::CreateWorldRequest& in) {
  const v1::TraceSettings& trace = in.trace();
  if (!v1::Quality_IsValid(trace.quality())) return Invalid("unknown quality ", trace.quality());
  WorldConfig config{.id = in.world_id(), .lock_step = in.lock_step()};
  if (trace.quality() != v1::QUALITY_UNSPECIFIED) {
    config.trace.quality = static_cast<Quality>(trace.quality() - kQualityOffset);
  }
  if (trace.has_max_taps()) config.trace.max_taps = trace.max_taps();
  config.trace.seed = trace.seed();
  return config;
}

absl::StatusOr<RoomMetrics> FromProto(const v1::RoomMetrics& in) {
  RoomMetrics metrics;
  if (ReadBands(in.t20_s(), metrics.t20_s) && ReadBands(in.t30_s(), metrics.t30_s) &&
      ReadBands(in.edt_s(), metrics.edt_s) && ReadBands(in.c80_db(), metrics.c80_db)) {
    return metrics;
  }
  return Invalid("metrics of source ", in.source_id(), ": each figure needs 8 values");
}

EditReport FromProto(const v1::EditReport& in) {
  EditReport report{.first_update = in.first_update()};
  for (const v1::Refusal& refusal : in.refusals()) {
    report.refusals.emplace_back(static_cast<absl::StatusCode>(refusal.code()), refusal.message());
  }
  if (in.omitted_refusals() > 0) {
    report.refusals.push_back(
        absl::UnknownError(absl::StrCat(in.omitted_refusals(), " more entries were refused")));
  }
  return report;
}

void AddRefusal(const v1::Refusal& refusal, v1::EditReport& report) {
  if (report.refusals_size() < kMaxRefusals) {
    *report.add_refusals() = refusal;
  } else {
    report.set_omitted_refusals(report.omitted_refusals() + 1);
  }
}

void MergeReport(const v1::EditReport& later, v1::EditReport& report) {
  report.set_applied_requests(later.applied_requests());
  report.set_first_update(later.first_update());
  report.set_omitted_refusals(report.omitted_refusals() + later.omitted_refusals());
  for (const v1::Refusal& refusal : later.refusals()) AddRefusal(refusal, report);
}

}  // namespace earshot
