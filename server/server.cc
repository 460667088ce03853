#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "grpc/health/v1/health.pb.h"
#include "server/address.h"
#include "server/lazy_calls.h"
#include "server/mesh_file.h"
#include "server/service.h"

namespace earshot {
namespace {

constexpr double kMinRateHz = 0.1;
constexpr double kMaxRateHz = 1000;
constexpr int kMaxThreads = 1024;
constexpr int kMaxStreamsPerConnection = 1024;

// How long clients have to read their streams' last status before they are cut off.
constexpr std::chrono::milliseconds kShutdownGrace(250);

absl::Status Validate(const ServerOptions& options) {
  for (const auto& [name, rate_hz] :
       {std::pair("rate", options.rate_hz), std::pair("direct rate", options.direct_rate_hz)}) {
    if (rate_hz >= kMinRateHz && rate_hz <= kMaxRateHz) continue;
    return absl::InvalidArgumentError(absl::StrCat("the ", name, " must be from ", kMinRateHz,
                                                   " to ", kMaxRateHz, " Hz, not ", rate_hz));
  }
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return absl::InvalidArgumentError(
        absl::StrCat("threads must be from 0 to ", kMaxThreads, ", not ", options.threads));
  }
  return absl::OkStatus();
}

// `bind` takes a ListenAddress and returns the port that it got.
absl::Status Bind(const char* action, const std::string& text, bool trusted_network,
                  const auto& bind, std::string& bound) {
  absl::StatusOr<ListenAddress> address = ResolveListenAddress(text, trusted_network);
  const absl::StatusOr<int> port = address.ok() ? bind(*address) : address.status();
  if (!port.ok()) {
    return {port.status().code(),
            absl::StrCat("cannot ", action, " on '", text, "': ", port.status().message())};
  }
  address->port = *port;
  bound = address->ToString();
  return absl::OkStatus();
}

}  // namespace

// Each member outlives those after it, which use it.
struct Server::State {
  explicit State(const ServerOptions& options)
      : compute(options.threads),
        meshes(options, compute.threads(), telemetry),
        worlds(options, meshes, compute, telemetry),
        service(MakeService(meshes, worlds, compute, telemetry)) {}

  absl::StatusOr<int> Listen(const ListenAddress& where) {
    static std::once_flag process_wide;
    std::call_once(process_wide, [] {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::health::v1::HealthCheckRequest::descriptor();  // Links it in, for reflection.
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
    grpc::ServerBuilder builder;
    // Otherwise a second server on the port would silently take half of the connections.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxStreamsPerConnection);
    // Clients ping to notice a server that has hung. By default that would get them thrown off.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 100);
    int port = 0;
    builder.AddListeningPort(where.ToString(), grpc::InsecureServerCredentials(), &port);
    builder.RegisterService(service.get());
    listens = std::make_unique<LazyCalls>(builder.AddCompletionQueue(false));
    server = builder.BuildAndStart();
    if (!server) return absl::UnavailableError("gRPC could not bind it");
    StartListening(*service, *listens);
    server->GetHealthCheckService()->SetServingStatus("earshot.v1.AcousticsService", true);
    return port;
  }

  Telemetry telemetry;
  Compute compute;
  MeshStore meshes;
  WorldRegistry worlds;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<LazyCalls> listens;
  std::unique_ptr<grpc::Server> server;
  std::string address;
  std::string metrics_address;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  absl::Status status = Validate(options);
  if (!status.ok()) return status;
  auto state = std::make_unique<State>(options);
  state->telemetry.tracing_threads.Set(state->compute.threads());
  status = state->telemetry.SetLogLevel(options.log_level);
  if (status.ok() && !options.data_dir.empty()) status = PrepareMeshDirectory(options.data_dir);
  if (status.ok() && !options.metrics.empty()) {
    status = Bind(
        "serve metrics", options.metrics, options.trusted_network,
        [&](const ListenAddress& where) { return state->telemetry.Expose(where); },
        state->metrics_address);
  }
  if (status.ok()) {
    status = Bind(
        "listen", options.listen, options.trusted_network,
        [&](const ListenAddress& where) { return state->Listen(where); }, state->address);
  }
  if (!status.ok()) return status;
  if (!options.metrics.empty()) {
    state->telemetry.Info(absl::StrCat("metrics at http://", state->metrics_address, "/metrics"));
  }
  state->telemetry.Info(absl::StrCat("listening on ", state->address));
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() {
  state_->telemetry.Info("stopping");
  state_->server->GetHealthCheckService()->Shutdown();
  state_->worlds.Stop();
  state_->server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  state_->listens->Stop();
}

const std::string& Server::address() const { return state_->address; }
const std::string& Server::metrics_address() const { return state_->metrics_address; }

}  // namespace earshot
