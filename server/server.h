#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/backend.h"
#include "engine/mesh.h"

namespace earshot {

using MeshBuilder =
    std::function<absl::StatusOr<std::shared_ptr<const Mesh>>(MeshData, double metres_per_unit)>;

struct ServerOptions {
  // HOST:PORT, with an IPv6 host in brackets. Port 0 picks a free one.
  std::string listen = "127.0.0.1:7343";
  std::string metrics;  // Where Prometheus scrapes /metrics. Empty: nowhere.
  // Allows addresses beyond loopback. Anyone who can reach them then controls every world.
  bool trusted_network = false;
  std::filesystem::path data_dir;  // Keeps meshes across restarts. Empty: memory only.
  double rate_hz = 10;             // Updates a second of each clocked world, 0.1 to 1,000.
  double direct_rate_hz = 30;      // Of direct passes, for the streams that want them. Likewise.
  int threads = 0;                 // That trace, shared by all worlds. 0: one for each core.
  Backend backend = Backend::kEmbree;
  std::size_t device_budget_bytes = kDefaultDeviceBudgetBytes;  // Of GPU memory, for each world.
  std::string log_level = "info";         // debug, info, warning, error or off. Logs go to stderr.
  MeshBuilder build_mesh = Mesh::Create;  // Called on several threads. Tests put a slow one here.
};

// The Earshot service, running on its own threads in this process.
class Server {
 public:
  // Returns once it accepts connections. Fails, naming the option and the cause, if an address is
  // malformed, taken or beyond loopback without leave, or if `data_dir` cannot be written.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  // Fails health checks, ends every stream with Unavailable, and waits for work in progress.
  ~Server();

  // Numeric HOST:PORT as bound. The second is empty if metrics are off.
  [[nodiscard]] const std::string& address() const;
  [[nodiscard]] const std::string& metrics_address() const;

 private:
  struct State;

  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace earshot
