#pragma once

#include <algorithm>
#include <cstddef>
#include <random>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

// The API's names and metadata, for both the server and the client.
namespace earshot {

inline constexpr char kAuthorizationKey[] = "authorization";
inline constexpr char kBearerPrefix[] = "Bearer ";
inline constexpr char kRoutingKey[] = "earshot-world";

inline constexpr std::size_t kMaxIdLength = 64;

// For a world, or for its owner.
inline bool IsValidId(const std::string& id) {
  return id.size() <= kMaxIdLength && std::ranges::all_of(id, [](char c) {
           return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
         });
}

// One that nobody else will draw.
inline std::string RandomId() {
  std::random_device random;
  std::string id;
  for (int i = 0; i < 4; ++i) absl::StrAppend(&id, absl::Hex(random(), absl::kZeroPad8));
  return id;
}

// A JWT has dots, and a game server's secret may not.
inline bool IsPlayerToken(const std::string& credential) {
  return credential.find('.') != std::string::npos;
}

}  // namespace earshot
