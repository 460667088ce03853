#include "engine/validate.h"

#include <cmath>
#include <cstdint>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/check_axes.h"
#include "base/check_range.h"
#include "engine/geometry/layout.h"
#include "engine/world.h"

namespace earshot {
namespace {

constexpr double kMaxSourceRadiusMetres = 100;
constexpr double kMaxRangeMetres = 10 * kMaxPositionMetres;
constexpr double kMaxCapsuleRadiusMetres = 10;
constexpr double kMaxVolumeMetres = 1e5;
constexpr std::size_t kMaxNameBytes = 256;
// Directions need not be of unit length. Within these bounds a float can normalise them.
constexpr double kMaxDirection = 1e12;
constexpr double kMinDirection = 1e-12;

double Dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

absl::Status CheckVector(const char* field, const Vector& vector, double limit) {
  for (int axis = 0; axis < 3; ++axis) {
    if (std::fabs(vector[axis]) <= limit) continue;
    constexpr const char* kAxes[] = {" x", " y", " z"};
    return CheckRange(absl::StrCat(field, kAxes[axis]).c_str(), vector[axis], -limit, limit);
  }
  return absl::OkStatus();
}

absl::Status CheckPosition(const char* field, const Position& position, const Space& space) {
  return CheckVector(field, position, kMaxPositionMetres / space.metres_per_unit);
}

// A limit written in other units may have been rounded, even to a float.
absl::Status CheckLength(const char* field, double length, double limit_m, const Space& space) {
  return CheckRange(field, length, 0, limit_m / space.metres_per_unit * (1 + 1e-7));
}

absl::Status CheckMatrix(const Transform& transform, double limit) {
  absl::Status status;
  for (const auto& row : transform.linear) {
    for (const double value : row) {
      status.Update(CheckRange("a matrix element", value, -limit, limit));
    }
  }
  return status;
}

absl::Status Require(bool condition, const char* message) {
  return condition ? absl::OkStatus() : absl::InvalidArgumentError(message);
}

absl::Status Of(const char* kind, std::uint64_t id, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::InvalidArgumentError(absl::StrCat(kind, " ", id, ": ", status.message()));
}

}  // namespace

absl::Status CheckBands(const char* field, const BandValues& values, float low, float high) {
  for (int band = 0; band < kBandCount; ++band) {
    if (values[band] >= low && values[band] <= high) continue;
    return CheckRange(absl::StrCat(field, " at ", kBandCentresHz[band], " Hz").c_str(),
                      values[band], low, high);
  }
  return absl::OkStatus();
}

absl::Status ValidateUnit(double metres_per_unit) {
  return CheckRange("metres per unit", metres_per_unit, 1e-4, 1e3);
}

absl::Status Validate(const Space& space) {
  if (absl::Status status = CheckAxes(space); !status.ok()) return status;
  return ValidateUnit(space.metres_per_unit);
}

absl::Status Validate(const TraceSettings& settings) {
  return CheckRange("the number of taps", settings.max_taps, 0, kMaxTaps);
}

absl::Status Validate(const Atmosphere& atmosphere) {
  absl::Status status = CheckRange("temperature", atmosphere.temperature_c, -50, 60);
  status.Update(CheckRange("humidity", atmosphere.humidity_percent, 0, 100));
  return status;
}

absl::Status Validate(const Source& source, const Space& space) {
  absl::Status status = CheckPosition("position", source.position_m, space);
  status.Update(CheckRange("level", source.level_db, -50, 200));
  status.Update(CheckLength("radius", source.radius, kMaxSourceRadiusMetres, space));
  status.Update(CheckLength("range", source.range, kMaxRangeMetres, space));
  status.Update(CheckVector("forward", source.forward, kMaxDirection));
  status.Update(CheckVector("side", source.side, kMaxDirection));
  status.Update(Require(source.directivity.empty() ||
                            Dot(source.forward, source.forward) >= kMinDirection * kMinDirection,
                        "forward is zero, but a source with a directivity must point somewhere"));
  return Of("source", source.id, status);
}

absl::Status Validate(const Listener& listener, const Space& space) {
  absl::Status status = CheckPosition("position", listener.position_m, space);
  status.Update(CheckRange("noise floor", listener.noise_floor_db, -100, 200));
  status.Update(CheckRange("bits_per_second", listener.bits_per_second, kMinBitsPerSecond,
                           kMaxBitsPerSecond));
  return Of("listener", listener.id, status);
}

absl::Status Validate(InstanceId id, const Transform& transform, const Space& space) {
  absl::Status status = CheckPosition("position", transform.translation_m, space);
  status.Update(CheckMatrix(transform, 1e4));
  status.Update(
      CheckRange("the matrix's change of volume", std::fabs(Determinant(transform)), 1e-12, 1e12));
  return Of("instance", id, status);
}

absl::Status Validate(const Capsule& capsule, const Space& space) {
  absl::Status status = CheckPosition("start", capsule.start, space);
  status.Update(CheckPosition("end", capsule.end, space));
  status.Update(Require(capsule.radius != 0, "radius is 0, but must be more"));
  status.Update(CheckLength("radius", capsule.radius, kMaxCapsuleRadiusMetres, space));
  return Of("capsule", capsule.id, status);
}

absl::Status Validate(const Volume& volume, const Space& space) {
  const double unit_m = space.metres_per_unit;
  absl::Status status = Require(volume.shape == Shape::kBox || volume.shape == Shape::kEllipsoid,
                                "the shape must be a box or an ellipsoid");
  status.Update(CheckPosition("position", volume.transform.translation_m, space));
  status.Update(CheckMatrix(volume.transform, kMaxVolumeMetres / unit_m));
  status.Update(
      Require(std::fabs(Determinant(volume.transform)) * unit_m * unit_m * unit_m >= 1e-12,
              "the matrix is flat, but must leave the shape some volume"));
  status.Update(CheckBands("the loss per metre", volume.loss_db_per_m, 0, 100));
  return Of("volume", volume.id, status);
}

absl::Status Validate(const std::string& name, const Directivity& directivity) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    return CheckRange("the length of a directivity's name", static_cast<double>(name.size()), 1,
                      kMaxNameBytes);
  }
  const std::size_t rows = directivity.gains_db.size();
  absl::Status status = CheckRange("the number of rows", static_cast<double>(rows), 2, 181);
  for (std::size_t row = 0; status.ok() && row < rows; ++row) {
    status = Of("row", row, CheckBands("gain", directivity.gains_db[row], -100, 20));
  }
  if (status.ok()) return status;
  return absl::InvalidArgumentError(
      absl::StrCat("directivity \"", absl::Utf8SafeCEscape(name), "\": ", status.message()));
}

}  // namespace earshot
