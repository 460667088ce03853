#include "server/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace earshot {
namespace {

constexpr char kUnixPrefix[] = "unix:";

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

absl::StatusOr<Addresses> LookUp(std::string host, int port) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return absl::InvalidArgumentError(gai_strerror(error));
  }
  return Addresses(found, freeaddrinfo);
}

bool IsLoopback(const addrinfo& address) {
  if (address.ai_family == AF_INET) {
    const in_addr ip = reinterpret_cast<const sockaddr_in*>(address.ai_addr)->sin_addr;
    return ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address.ai_addr)->sin6_addr);
}

// Binds or connects a socket, closes it again, and returns errno.
int Try(int (*action)(int, const sockaddr*, socklen_t), const sockaddr* address, socklen_t size) {
  const int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return errno;
  const int on = 1;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  const int error = action(fd, address, size) == 0 ? 0 : errno;
  close(fd);
  return error;
}

int TryUnixSocket(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const auto* name = reinterpret_cast<const sockaddr*>(&address);
  if (std::error_code unknown; std::filesystem::is_socket(path, unknown)) {
    return Try(connect, name, sizeof address) == ECONNREFUSED ? 0 : EADDRINUSE;
  }
  const int error = Try(bind, name, sizeof address);
  if (error == 0) unlink(path.c_str());
  return error == EADDRINUSE ? EEXIST : error;
}

}  // namespace

std::string ListenAddress::ToString() const {
  return socket_path.empty() ? absl::StrCat(host, ":", port) : kUnixPrefix + socket_path;
}

absl::StatusOr<ListenAddress> ResolveAddress(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return absl::InvalidArgumentError("expected HOST:PORT, with a port from 0 to 65535");
  }
  const absl::StatusOr<Addresses> found = LookUp(text.substr(0, colon), port);
  if (!found.ok()) return found.status();
  const addrinfo* chosen = found->get();
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found->get();

  std::array<char, NI_MAXHOST> numeric{};
  if (const int error = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numeric.data(),
                                    numeric.size(), nullptr, 0, NI_NUMERICHOST)) {
    return absl::InvalidArgumentError(gai_strerror(error));
  }
  const std::string host = numeric.data();
  return ListenAddress{.host = chosen->ai_family == AF_INET ? host : absl::StrCat("[", host, "]"),
                       .port = port,
                       .is_local = IsLoopback(*chosen)};
}

absl::StatusOr<ListenAddress> ResolveAddressOrSocket(const std::string& text) {
  if (!text.starts_with(kUnixPrefix)) return ResolveAddress(text);
  const std::string path = text.substr(sizeof kUnixPrefix - 1);
  constexpr std::size_t kMaxBytes = sizeof(sockaddr_un::sun_path) - 1;
  // gRPC reads the address as a URI.
  if (path.empty() || path.size() > kMaxBytes || path.find_first_of("%?#") != std::string::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("a socket's path is 1 to ", kMaxBytes, " bytes, with no '%', '?' or '#'"));
  }
  return ListenAddress{.socket_path = path};
}

absl::Status CheckFree(const ListenAddress& address) {
  int error = 0;
  if (address.socket_path.empty()) {
    const absl::StatusOr<Addresses> found = LookUp(address.host, address.port);
    if (!found.ok()) return found.status();
    error = Try(bind, (*found)->ai_addr, (*found)->ai_addrlen);
  } else {
    error = TryUnixSocket(address.socket_path);
  }
  if (error == 0) return absl::OkStatus();
  return absl::UnavailableError(std::generic_category().message(error));
}

}  // namespace earshot
