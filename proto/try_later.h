#pragma once

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

// Tells a server that is full for now from a request that it could never take. Both are
// RESOURCE_EXHAUSTED, and a refused entry has only its message to say which.
namespace earshot {

inline constexpr char kTryLater[] = "; try again later";

inline absl::Status TryLaterError(absl::string_view why) {
  return absl::ResourceExhaustedError(absl::StrCat(why, kTryLater));
}

inline bool IsTryLater(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && absl::EndsWith(status.message(), kTryLater);
}

}  // namespace earshot
