#include "cli/serve_command.h"

#include <pthread.h>

#include <csignal>
#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "cli/backend_flag.h"
#include "cli/or_throw.h"
#include "engine/backend.h"
#include "server/server.h"

namespace earshot {
namespace {

void Serve(const ServerOptions& options) {
  // Blocked before any thread starts, so that all inherit the mask and only sigwait() sees them.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  // Debian's Abseil looks for deadlocks at each of gRPC's locks, under one lock of its own.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  OrThrow(CheckBackend(options.backend));
  const std::unique_ptr<Server> server = OrThrow(Server::Start(options));
  int received = 0;
  sigwait(&stop, &received);
  // A second signal ends the process without waiting for work in progress.
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
}

}  // namespace

void AddServeCommand(CLI::App& app) {
  const auto options = std::make_shared<ServerOptions>();
  CLI::App& command = *app.add_subcommand("serve", "Run the service until SIGTERM or SIGINT");
  command.add_option("--listen", options->listen, "The gRPC address; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  command.add_option("--metrics", options->metrics, "Serve Prometheus metrics here")
      ->type_name("HOST:PORT");
  command.add_flag("--trusted-network", options->trusted_network,
                   "Allow addresses beyond loopback, though there are no credentials or TLS");
  command
      .add_option_function<std::string>(
          "--data", [options](const std::string& path) { options->data_dir = path; },
          "Keep uploaded meshes here, not only in memory")
      ->type_name("DIR");
  command.add_option("--rate", options->rate_hz, "Updates a second of each world")
      ->type_name("HZ")
      ->capture_default_str();
  command
      .add_option("--direct-rate", options->direct_rate_hz,
                  "Direct passes a second, for the streams that ask for them")
      ->type_name("HZ")
      ->capture_default_str();
  command.add_option("--threads", options->threads, "Threads that trace; 0 is one for each core")
      ->capture_default_str();
  AddBackendFlag(command, options->backend);
  command
      .add_option("--gpu-memory", options->device_budget_bytes,
                  "The most that one world may take, such as 2GiB; 8GiB by default")
      ->transform(CLI::AsSizeValue(false));
  command.add_option("--log-level", options->log_level, "debug, info, warning, error or off")
      ->type_name("LEVEL")
      ->capture_default_str();
  command.callback([options] { Serve(*options); });
}

}  // namespace earshot
