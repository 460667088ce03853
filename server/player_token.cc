#include "server/player_token.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <jwt/jwt.hpp>
#include <system_error>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"

namespace earshot {
namespace {

constexpr char kAlgorithm[] = "HS256";
constexpr char kAudience[] = "earshot-player";

// The library's decoder parses a stranger's bytes before it looks at the signature, which it
// compares in a time that depends on how much is right. So it only sees what has passed this.
bool IsSignedWith(const std::string& text, const std::string& key) {
  const std::size_t dot = text.rfind('.');
  if (dot == std::string::npos) return false;
  const auto [mac, error] = jwt::HMACSign<jwt::algo::HS256>::sign(key, text.substr(0, dot));
  const std::string right = absl::WebSafeBase64Escape(mac);
  return !error && text.size() - dot - 1 == right.size() &&
         CRYPTO_memcmp(&text[dot + 1], right.data(), right.size()) == 0;
}

}  // namespace

std::string SignToken(const PlayerToken& token, const std::string& key) {
  jwt::jwt_object object{jwt::params::algorithm(kAlgorithm), jwt::params::secret(key)};
  object.add_claim("aud", std::string(kAudience))
      .add_claim("tenant", token.seat.tenant)
      .add_claim("world", token.seat.world)
      .add_claim("owner", token.seat.owner)
      .add_claim("sub", std::to_string(token.seat.listener))
      .add_claim("exp", token.expiry.time_since_epoch().count());
  return object.signature();
}

absl::StatusOr<PlayerToken> VerifyToken(const std::string& text,
                                        const std::vector<std::string>& keys) {
  const auto key = std::ranges::find_if(keys, [&](const auto& k) { return IsSignedWith(text, k); });
  if (key == keys.end()) {
    return absl::UnauthenticatedError("the token was not signed with a key of this server");
  }
  absl::Status malformed = absl::UnauthenticatedError("the token is not a player's");
  try {
    std::error_code error;
    const jwt::jwt_object object =
        jwt::decode(text, jwt::params::algorithms({kAlgorithm}), error, jwt::params::secret(*key),
                    jwt::params::aud(kAudience));
    if (error == jwt::VerificationErrc::TokenExpired) {
      return absl::UnauthenticatedError("the token has expired");
    }
    if (error) return malformed;
    const auto& claims = object.payload().create_json_obj();
    PlayerToken token{.seat = {.tenant = claims.at("tenant").get<std::string>(),
                               .world = claims.at("world").get<std::string>(),
                               .owner = claims.at("owner").get<std::string>()},
                      .expiry = Expiry(std::chrono::seconds(claims.at("exp").get<std::int64_t>()))};
    if (!absl::SimpleAtoi(claims.at("sub").get<std::string>(), &token.seat.listener)) {
      return malformed;
    }
    return token;
  } catch (const std::exception&) {
    return malformed;
  }
}

}  // namespace earshot
