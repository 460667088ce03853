#pragma once

#include <cstdint>

namespace earshot {

// Why pairs are being traced, which settles what that may do to a world's caches.
enum class Role : std::uint8_t {
  kUpdate,
  kQuery,      // Between updates or within one. It only adds to the caches.
  kLoneQuery,  // In a world that has no updates to fill them. It waits for all that it needs.
};

}  // namespace earshot
