#pragma once

#include "absl/status/status.h"
#include "packet/scene.h"

// Checks of a world's input. Each fails with InvalidArgument, naming the id and the field.
namespace earshot {

absl::Status Validate(const TraceSettings& settings);
absl::Status Validate(const Atmosphere& atmosphere);
absl::Status Validate(const Source& source);
absl::Status Validate(const Listener& listener);
absl::Status Validate(InstanceId id, const Transform& transform);

}  // namespace earshot
