#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/server/server_fixture.h"

namespace earshot {

// A TCP relay on a loopback port of its own, which gives a succession of servers one address, and
// can be cut or stalled. The port is closed until the first Plug().
class Cable {
 public:
  Cable();
  ~Cable();

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] std::size_t bytes_up() const { return bytes_up_; }

  // New connections go to this server on 127.0.0.1.
  void Plug(const Server& server);

  // Ends every connection, and each new one until the next Plug().
  void Cut();

  // Connections stay open, but no byte passes.
  void Stall(bool is_stalled);

 private:
  void Accept();
  void Pump(int from, int to, bool is_up);

  int listener_ = -1;
  std::string address_;
  std::atomic<std::size_t> bytes_up_ = 0;
  std::atomic<bool> is_stalled_ = false;
  std::mutex mutex_;  // Guards the next three.
  int server_port_ = 0;
  std::vector<int> sockets_;
  std::vector<std::jthread> pumps_;
  std::jthread acceptor_;
};

// False if `condition` has not come true within kPatience.
bool Eventually(const std::function<bool()>& condition);

// A real server behind a cable.
class CabledServer : public ServerFixture {
 protected:
  CabledServer() { cable_.Plug(*server_); }

  void Stop() {
    cable_.Cut();
    connection_.reset();
    server_.reset();
  }

  void Replace(const ServerOptions& options = {}) {
    Stop();
    Restart(options);
    cable_.Plug(*server_);
  }

  Cable cable_;
};

}  // namespace earshot
