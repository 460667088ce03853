#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

// The errors of a world's collections, which are maps by id.
namespace earshot {

template <typename Map>
absl::Status CheckRoom(const Map& map, std::uint64_t id, const char* kind, std::size_t limit) {
  if (map.size() < limit || map.contains(id)) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat(kind, " ", id, ": a world holds at most ", limit, " ", kind, "s"));
}

inline absl::Status UnknownId(const char* kind, std::uint64_t id) {
  return absl::NotFoundError(absl::StrCat("unknown ", kind, " id ", id));
}

}  // namespace earshot
