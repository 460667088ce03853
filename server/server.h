#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/backend.h"
#include "engine/mesh.h"
#include "server/credentials.h"
#include "server/server_limits.h"

namespace earshot {

using MeshBuilder =
    std::function<absl::StatusOr<std::shared_ptr<const Mesh>>(MeshData, double metres_per_unit)>;

enum class LogFormat : std::uint8_t { kText, kJson };

struct ServerOptions {
  // HOST:PORT, with an IPv6 host in brackets, or unix:PATH. Port 0 picks a free one.
  std::string listen = "127.0.0.1:7343";
  std::string metrics;             // HOST:PORT, for /metrics and the probes. Empty: nowhere.
  std::filesystem::path data_dir;  // Keeps meshes across restarts. Empty: memory only.
  double rate_hz = 10;             // Updates a second of each clocked world, 0.1 to 1,000.
  double direct_rate_hz = 30;      // Of direct passes, for the streams that want them. Likewise.
  int threads = 0;                 // That trace, shared by all worlds. 0: by the CPU quota.
  Backend backend = Backend::kEmbree;
  std::size_t device_budget_bytes = kDefaultDeviceBudgetBytes;  // Of GPU memory, for each world.
  std::string log_level = "info";  // debug, info, warning, error or off. Logs go to stderr.
  LogFormat log_format = LogFormat::kText;
  MeshBuilder build_mesh = Mesh::Create;  // Called on several threads. Tests put a slow one here.

  // With none, whoever reaches `listen` controls every world, so it must be local.
  std::vector<Credential> credentials;
  std::vector<std::string> token_keys;  // The first signs players' tokens, and any may have.
  // PEM text. With `tls_client_ca`, every client needs a certificate from one of those authorities.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  bool tls_proxy = false;  // A proxy ends TLS, so `listen` need not be local without it.

  ServerLimits limits;
};

// The Earshot service, running on its own threads in this process.
class Server {
 public:
  // Returns once it accepts connections. Fails, naming the option and the cause, if an address is
  // malformed, taken or beyond loopback without credentials and TLS, if those are unsound, or if
  // `data_dir` cannot be written.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  // Fails health checks and refuses new worlds with Unavailable. Returns when no game server uses
  // a world any more, or after `limits.drain_s`.
  void Drain();

  // Fails health checks, ends every stream with Unavailable, and waits for work in progress.
  ~Server();

  // As bound, with a numeric host. The second is empty if metrics are off.
  [[nodiscard]] const std::string& address() const;
  [[nodiscard]] const std::string& metrics_address() const;

 private:
  struct State;

  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace earshot
