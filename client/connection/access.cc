#include "client/connection/access.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/pem.h"

namespace earshot {
namespace {

// By its text alone: any other name may come to mean another machine.
bool IsLocal(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr ip{};
  return address.starts_with("unix:") || host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET);
}

}  // namespace

// gRPC aborts the process if it is given other metadata.
absl::Status CheckCredentialText(const std::string& credential) {
  if (credential.size() <= 4096 && std::ranges::all_of(credential, absl::ascii_isgraph)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a credential is up to 4,096 printable ASCII characters, with no space or line break");
}

absl::Status CheckAccess(const std::string& address, const Access& access) {
  absl::Status status = CheckCredentialText(access.credential);
  status.Update(CheckPem(access.tls_cert, access.tls_key, access.tls_ca));
  if (!access.credential.empty() && !access.uses_tls() && !access.tls_proxy && !IsLocal(address)) {
    status.Update(absl::InvalidArgumentError(
        absl::StrCat("the credential would cross the network to ", address,
                     " in plain text; turn on TLS, or say that a proxy adds it")));
  }
  return status;
}

}  // namespace earshot
