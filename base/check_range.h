#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace earshot {

// Fails with InvalidArgument, naming `field`, unless low <= value <= high. NaN fails. It allocates
// only when it fails.
inline absl::Status CheckRange(const char* field, double value, double low, double high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, " is ", value, ", but must be from ", low, " to ", high));
}

}  // namespace earshot
