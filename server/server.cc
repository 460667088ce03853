#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/server_builder_option.h>
#include <grpcpp/impl/server_builder_plugin.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/check_range.h"
#include "grpc/health/v1/health.pb.h"
#include "server/address.h"
#include "server/gate.h"
#include "server/lazy_calls.h"
#include "server/leases.h"
#include "server/monitor.h"
#include "server/service.h"
#include "server/throttle.h"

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
  if (options.data_dir.empty() && options.limits.data_quota_bytes != kNoQuota) {
    return absl::InvalidArgumentError("--data-quota needs --data");
  }
  absl::Status status = Throttle::Check(options.limits);
  status.Update(CheckRange("--max-load", options.limits.max_load, 0, 100));
  status.Update(CheckRange("--drain", options.limits.drain_s, 0, 86'400));
  return status.ok() ? Gate::Check(options) : status;
}

absl::StatusOr<ListenAddress> ResolveGuarded(const ServerOptions& options) {
  absl::StatusOr<ListenAddress> address = ResolveAddressOrSocket(options.listen);
  if (!address.ok() || address->is_local) return address;
  std::vector<const char*> lacks;
  if (options.credentials.empty()) {
    lacks.push_back("without --credentials anyone who reached it would control every world");
  }
  if (options.tls_cert.empty() && !options.tls_proxy) {
    lacks.push_back(
        "without --tls-cert and --tls-key, or --tls-proxy if a proxy ends TLS, secrets and "
        "positions would cross the network in plain text");
  }
  if (lacks.empty()) return address;
  return absl::FailedPreconditionError("it is not a loopback address, and " +
                                       absl::StrJoin(lacks, "; and "));
}

std::shared_ptr<grpc::ServerCredentials> TransportOf(const ServerOptions& options) {
  if (options.tls_cert.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls(
      options.tls_client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                    : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = options.tls_client_ca;
  tls.pem_key_cert_pairs = {{options.tls_key, options.tls_cert}};
  return grpc::SslServerCredentials(tls);
}

// Reflection cannot be made to ask for a credential, and each of its streams takes a thread.
class WithoutReflection final : public grpc::ServerBuilderOption {
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    const std::string name = grpc::reflection::ProtoServerReflectionPlugin().name();
    std::erase_if(*plugins, [&](const auto& plugin) { return plugin->name() == name; });
  }
};

// `address` is what `text` resolves to. `bind` takes it, and returns the port that it got.
absl::Status Bind(const char* action, const std::string& text,
                  absl::StatusOr<ListenAddress> address, const auto& bind, std::string& bound) {
  const absl::Status usable = address.ok() ? CheckFree(*address) : address.status();
  const absl::StatusOr<int> port = usable.ok() ? bind(*address) : usable;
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
      : telemetry(options.log_format),
        monitor([this] { return telemetry.Scrape(); }),
        gate(options),
        throttle(options.limits),
        compute(options.threads),
        meshes(options, compute.threads(), telemetry),
        worlds(options, meshes, compute, telemetry),
        service(MakeService(gate, throttle, leases, meshes, worlds, compute, telemetry)) {}

  absl::StatusOr<int> Listen(const ListenAddress& where, const ServerOptions& options) {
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
    // A peer that vanished would otherwise keep its streams, and so its world, for hours.
    const auto keepalive_ms = static_cast<int>(1000 * options.limits.keepalive_s);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive_ms);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, keepalive_ms);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    if (!gate.is_open()) builder.SetOption(std::make_unique<WithoutReflection>());
    int port = 0;
    builder.AddListeningPort(where.ToString(), TransportOf(options), &port);
    builder.RegisterService(service.get());
    listens = std::make_unique<LazyCalls>(builder.AddCompletionQueue(false));
    server = builder.BuildAndStart();
    if (!server) return absl::UnavailableError("gRPC could not serve it; its log says why");
    StartListening(*service, *listens);
    server->GetHealthCheckService()->SetServingStatus("earshot.v1.AcousticsService", true);
    monitor.SetReady(true);
    return port;
  }

  void FailHealthChecks() {
    monitor.SetReady(false);
    server->GetHealthCheckService()->Shutdown();
  }

  Telemetry telemetry;
  Monitor monitor;
  Gate gate;
  Throttle throttle;
  Leases leases;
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
  if (status.ok()) status = state->meshes.Open(options.credentials);
  if (status.ok() && !options.metrics.empty()) {
    status = Bind(
        "serve metrics", options.metrics, ResolveAddress(options.metrics),
        [&](const ListenAddress& where) { return state->monitor.Start(where); },
        state->metrics_address);
  }
  if (status.ok()) {
    status = Bind(
        "listen", options.listen, ResolveGuarded(options),
        [&](const ListenAddress& where) { return state->Listen(where, options); }, state->address);
  }
  if (!status.ok()) return status;
  if (!options.metrics.empty()) {
    state->telemetry.Info(absl::StrCat("metrics at http://", state->metrics_address, "/metrics"));
  }
  state->telemetry.Info(absl::StrCat("listening on ", state->address));
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

void Server::Drain() {
  state_->worlds.RefuseNew();
  state_->FailHealthChecks();
  state_->telemetry.Info("draining");
  state_->worlds.AwaitDisuse();
}

Server::~Server() {
  state_->telemetry.Info("stopping");
  state_->FailHealthChecks();
  state_->worlds.Stop();
  state_->server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  state_->listens->Stop();
}

const std::string& Server::address() const { return state_->address; }
const std::string& Server::metrics_address() const { return state_->metrics_address; }

}  // namespace earshot
