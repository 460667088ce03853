#pragma once

#include <string>

#include "absl/status/status.h"
#include "packet/scene.h"

// Checks of a world's input, against the limits in packet/scene.h. Each fails with InvalidArgument,
// naming the id and the field, and allocates nothing if it passes. Lengths, in the input and in
// messages, are in the units of `space`, which must itself be valid.
namespace earshot {

absl::Status ValidateUnit(double metres_per_unit);
absl::Status Validate(const Space& space);
absl::Status Validate(const TraceSettings& settings);
absl::Status Validate(const Atmosphere& atmosphere);
// Does not check that the source's directivity exists.
absl::Status Validate(const Source& source, const Space& space = {});
absl::Status Validate(const Listener& listener, const Space& space = {});
absl::Status Validate(InstanceId id, const Transform& transform, const Space& space = {});
absl::Status Validate(const Capsule& capsule, const Space& space);
absl::Status Validate(const Volume& volume, const Space& space);
absl::Status Validate(const std::string& name, const Directivity& directivity);

// Checks that every band is from `low` to `high`, and names the first that is not.
absl::Status CheckBands(const char* field, const BandValues& values, float low, float high);

}  // namespace earshot
