#include "server/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace earshot {
namespace {

bool IsLoopback(const addrinfo& address) {
  if (address.ai_family == AF_INET) {
    const in_addr ip = reinterpret_cast<const sockaddr_in*>(address.ai_addr)->sin_addr;
    return ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address.ai_addr)->sin6_addr);
}

// Neither gRPC nor the metrics library tells its caller why binding failed, so try it first.
std::error_code TryBind(const addrinfo& address) {
  const int fd = socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) return {errno, std::generic_category()};
  const int on = 1;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  const int error = bind(fd, address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
  close(fd);
  return {error, std::generic_category()};
}

}  // namespace

std::string ListenAddress::ToString() const { return absl::StrCat(host, ":", port); }

absl::StatusOr<ListenAddress> ResolveListenAddress(const std::string& text, bool trusted_network) {
  const std::size_t colon = text.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return absl::InvalidArgumentError("expected HOST:PORT, with a port from 0 to 65535");
  }
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return absl::InvalidArgumentError(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;

  if (!trusted_network && !IsLoopback(*chosen)) {
    return absl::FailedPreconditionError(
        "it is not a loopback address, and the server has no credentials or TLS, so anyone who "
        "reached it would be let in; pass --trusted-network if only your own machines can");
  }
  if (const std::error_code error = TryBind(*chosen)) {
    return absl::UnavailableError(error.message());
  }
  std::array<char, NI_MAXHOST> numeric{};
  if (const int error = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numeric.data(),
                                    numeric.size(), nullptr, 0, NI_NUMERICHOST)) {
    return absl::InvalidArgumentError(gai_strerror(error));
  }
  host = numeric.data();
  return ListenAddress{.host = chosen->ai_family == AF_INET ? host : absl::StrCat("[", host, "]"),
                       .port = port};
}

}  // namespace earshot
