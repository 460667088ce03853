#include "tests/connection/cable.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdint>

namespace earshot {
namespace {

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Cable::Cable() : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in name = Loopback(0);
  socklen_t size = sizeof name;
  EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&name), size), 0);
  EXPECT_EQ(getsockname(listener_, reinterpret_cast<sockaddr*>(&name), &size), 0);
  address_ = "127.0.0.1:" + std::to_string(ntohs(name.sin_port));
}

Cable::~Cable() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_ = {};
  Cut();
  close(listener_);
}

void Cable::Plug(const Server& server) {
  const std::lock_guard lock(mutex_);
  server_port_ = std::stoi(server.address().substr(server.address().rfind(':') + 1));
  if (acceptor_.joinable()) return;
  EXPECT_EQ(listen(listener_, SOMAXCONN), 0);
  acceptor_ = std::jthread([this] { Accept(); });
}

void Cable::Cut() {
  const std::lock_guard lock(mutex_);
  server_port_ = 0;
  for (const int end : sockets_) shutdown(end, SHUT_RDWR);
  Stall(false);
  pumps_.clear();
  for (const int end : std::exchange(sockets_, {})) close(end);
}

void Cable::Stall(bool is_stalled) {
  is_stalled_ = is_stalled;
  is_stalled_.notify_all();
}

void Cable::Accept() {
  for (int client = 0; (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const std::lock_guard lock(mutex_);
    const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const sockaddr_in name = Loopback(server_port_);
    if (server_port_ == 0 ||
        connect(server, reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0) {
      close(client);
      close(server);
      continue;
    }
    for (const int end : {client, server}) {
      const int on = 1;
      setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      sockets_.push_back(end);
    }
    pumps_.emplace_back([=, this] { Pump(client, server, true); });
    pumps_.emplace_back([=, this] { Pump(server, client, false); });
  }
}

void Cable::Pump(int from, int to, bool is_up) {
  std::vector<char> buffer(1 << 16);
  for (ssize_t size = 1; size > 0;) {
    size = recv(from, buffer.data(), buffer.size(), 0);
    is_stalled_.wait(true);
    if (size > 0 && is_up) bytes_up_ += size;
    if (size > 0 && send(to, buffer.data(), size, MSG_NOSIGNAL) != size) break;
  }
  shutdown(to, SHUT_RDWR);
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace earshot
