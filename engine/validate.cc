#include "engine/validate.h"

#include <cmath>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "engine/geometry/layout.h"
#include "engine/world.h"

namespace earshot {
namespace {

absl::Status CheckRange(const char* field, double value, double low, double high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, " is ", value, "; it must be a finite number from ", low, " to ", high));
}

absl::Status CheckPosition(const Position& position_m) {
  constexpr const char* kFields[] = {"position x", "position y", "position z"};
  absl::Status status;
  for (int axis = 0; axis < 3; ++axis) {
    status.Update(
        CheckRange(kFields[axis], position_m[axis], -kMaxPositionMetres, kMaxPositionMetres));
  }
  return status;
}

absl::Status Of(const char* kind, std::uint64_t id, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::InvalidArgumentError(absl::StrCat(kind, " ", id, ": ", status.message()));
}

}  // namespace

absl::Status Validate(const TraceSettings& settings) {
  return CheckRange("the number of taps", settings.max_taps, 0, kMaxTaps);
}

absl::Status Validate(const Atmosphere& atmosphere) {
  absl::Status status = CheckRange("temperature", atmosphere.temperature_c, -50, 60);
  status.Update(CheckRange("humidity", atmosphere.humidity_percent, 0, 100));
  return status;
}

absl::Status Validate(const Source& source) {
  absl::Status status = CheckPosition(source.position_m);
  status.Update(CheckRange("level", source.level_db, -50, 200));
  return Of("source", source.id, status);
}

absl::Status Validate(const Listener& listener) {
  absl::Status status = CheckPosition(listener.position_m);
  status.Update(CheckRange("noise floor", listener.noise_floor_db, -100, 200));
  return Of("listener", listener.id, status);
}

absl::Status Validate(InstanceId id, const Transform& transform) {
  absl::Status status = CheckPosition(transform.translation_m);
  for (const auto& row : transform.linear) {
    for (const double value : row) status.Update(CheckRange("a matrix element", value, -1e4, 1e4));
  }
  status.Update(
      CheckRange("the matrix's change of volume", std::fabs(Determinant(transform)), 1e-12, 1e12));
  return Of("instance", id, status);
}

}  // namespace earshot
