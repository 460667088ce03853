#pragma once

#include <chrono>
#include <string>

#include "absl/status/status.h"

namespace earshot {

// Whose worlds and meshes a call reaches.
using Tenant = std::string;

// Every caller's, on a server that has no credentials.
inline constexpr char kDefaultTenant[] = "default";

// Of a world or a mesh.
inline std::string LogName(const Tenant& tenant, const std::string& name) {
  return tenant == kDefaultTenant ? name : tenant + "/" + name;
}

using Expiry = std::chrono::time_point<std::chrono::system_clock, std::chrono::seconds>;
inline constexpr Expiry kNever = Expiry::max();

// Lets a game server in.
struct Credential {
  Tenant tenant;
  std::string secret;
  Expiry expiry = kNever;
};

// The errors quote nothing, since a secret may be where a name should be.
absl::Status CheckSecret(const std::string& secret);
absl::Status CheckCredential(const Credential& credential);

}  // namespace earshot
