#include "server/credentials.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"

namespace earshot {

absl::Status CheckSecret(const std::string& secret) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("+/=_-").find(c) != std::string_view::npos;
  };
  if (secret.size() >= 32 && secret.size() <= 512 && std::ranges::all_of(secret, is_allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a secret or a key is 32 to 512 of A-Z, a-z, 0-9 and '+/=_-', as from `openssl rand -hex "
      "32`");
}

// The name becomes a folder's, on a file system that may ignore case.
absl::Status CheckCredential(const Credential& credential) {
  const auto is_allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' || c == '-';
  };
  const Tenant& tenant = credential.tenant;
  if (tenant.empty() || tenant.size() > 64 || !std::ranges::all_of(tenant, is_allowed)) {
    return absl::InvalidArgumentError("a tenant's name is 1 to 64 of a-z, 0-9, '_' and '-'");
  }
  return CheckSecret(credential.secret);
}

}  // namespace earshot
