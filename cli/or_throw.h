#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

// A command cannot go on after an error, so it throws the message for main() to print.
namespace earshot {

// `subject`, such as a file's name, is put in front of the message.
inline void OrThrow(const absl::Status& status, const std::string& subject = "") {
  if (status.ok()) return;
  throw std::runtime_error((subject.empty() ? "" : subject + ": ") + std::string(status.message()));
}

template <typename T>
T OrThrow(absl::StatusOr<T> result, const std::string& subject = "") {
  OrThrow(result.status(), subject);
  return *std::move(result);
}

}  // namespace earshot
