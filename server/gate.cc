#include "server/gate.h"

#include <grpcpp/server_context.h>
#include <openssl/sha.h>

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/check_range.h"
#include "proto/names.h"
#include "proto/pem.h"

namespace earshot {
namespace {

using std::chrono::seconds;
using std::chrono::system_clock;

// How far behind the replica that issued a token this one's clock may be.
constexpr seconds kClockSkew(300);

std::string Digest(const std::string& secret) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

Expiry Now() { return std::chrono::floor<seconds>(system_clock::now()); }

}  // namespace

absl::Status Gate::Check(const ServerOptions& options) {
  absl::Status status = CheckPem(options.tls_cert, options.tls_key, options.tls_client_ca);
  const auto refuse_if = [&](bool is_wrong, const char* why) {
    if (is_wrong) status.Update(absl::InvalidArgumentError(why));
  };
  refuse_if(!options.tls_client_ca.empty() && options.tls_cert.empty(),
            "--tls-client-ca needs --tls-cert and --tls-key");
  refuse_if(options.tls_proxy && options.credentials.empty(),
            "--tls-proxy needs --credentials, or anyone who reached the proxy would be let in");
  refuse_if(!options.token_keys.empty() && options.credentials.empty(),
            "--token-key needs --credentials, or nobody would be asked for a token");
  std::set<std::string> secrets;
  for (const Credential& credential : options.credentials) {
    status.Update(CheckCredential(credential));
    refuse_if(!secrets.insert(credential.secret).second, "--credentials has one secret twice");
  }
  for (const std::string& key : options.token_keys) {
    status.Update(CheckSecret(key));
    refuse_if(secrets.contains(key),
              "--token-key is also a tenant's secret, with which it could sign for the others");
  }
  return status;
}

Gate::Gate(const ServerOptions& options) : token_keys_(options.token_keys) {
  for (const Credential& credential : options.credentials) {
    callers_[Digest(credential.secret)] = {credential.tenant, credential.expiry};
  }
}

absl::StatusOr<Caller> Gate::AdmitAnyone(const grpc::ServerContextBase& call) const {
  if (is_open()) return Caller{.tenant = kDefaultTenant};
  const auto& metadata = call.client_metadata();
  absl::string_view header;
  if (metadata.count(kAuthorizationKey) == 1) {
    const grpc::string_ref value = metadata.find(kAuthorizationKey)->second;
    header = {value.data(), value.size()};
  }
  if (!absl::StartsWithIgnoreCase(header, kBearerPrefix)) {
    return absl::UnauthenticatedError(
        "this server needs a credential, as the metadata 'authorization: Bearer ...'");
  }
  absl::StatusOr<Caller> caller = Identify(std::string(header.substr(sizeof kBearerPrefix - 1)));
  if (caller.ok() && Now() >= caller->expiry) {
    return absl::UnauthenticatedError(caller->seat ? "the token has expired"
                                                   : "the secret has expired");
  }
  return caller;
}

absl::StatusOr<Caller> Gate::AdmitGame(const grpc::ServerContextBase& call) const {
  absl::StatusOr<Caller> caller = AdmitAnyone(call);
  if (caller.ok() && caller->seat) {
    return absl::PermissionDeniedError("a player's token only listens");
  }
  return caller;
}

absl::StatusOr<Caller> Gate::Identify(const std::string& credential) const {
  if (!IsPlayerToken(credential)) {
    const auto found = callers_.find(Digest(credential));
    if (found == callers_.end()) return absl::UnauthenticatedError("the secret is not known here");
    return found->second;
  }
  const absl::StatusOr<PlayerToken> token = VerifyToken(credential, token_keys_);
  if (!token.ok()) return token.status();
  if (token->expiry > Now() + kMaxTokenLifetime + kClockSkew) {
    return absl::UnauthenticatedError("the token lasts over an hour; check the replicas' clocks");
  }
  return Caller{token->seat.tenant, token->expiry, token->seat};
}

absl::StatusOr<std::string> Gate::Issue(const Seat& seat, seconds lifetime, Expiry limit) const {
  if (absl::Status status =
          CheckRange("the token's lifetime in seconds", static_cast<double>(lifetime.count()), 0,
                     static_cast<double>(kMaxTokenLifetime.count()));
      !status.ok()) {
    return status;
  }
  if (is_open()) return "";
  if (token_keys_.empty()) {
    return absl::FailedPreconditionError("the server has no --token-key, and so takes no players");
  }
  if (lifetime == seconds::zero()) lifetime = kDefaultTokenLifetime;
  const Expiry asked = std::chrono::ceil<seconds>(system_clock::now()) + lifetime;
  return SignToken({seat, std::min(asked, limit)}, token_keys_.front());
}

}  // namespace earshot
