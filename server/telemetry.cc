#include "server/telemetry.h"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/resource.h>

#include <cstddef>
#include <exception>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/cpu_meter.h"

namespace earshot {
namespace {

constexpr std::size_t kMaxTextBytes = 400;

prometheus::Histogram::BucketBoundaries SecondsBuckets() {
  return {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10};
}

template <typename Metric>
prometheus::Family<Metric>& AddFamily(prometheus::Registry& registry, const char* name,
                                      const char* help) {
  return prometheus::detail::Builder<Metric>().Name(name).Help(help).Register(registry);
}

prometheus::Gauge& AddGauge(prometheus::Registry& registry, const char* name, const char* help) {
  return AddFamily<prometheus::Gauge>(registry, name, help).Add({});
}

prometheus::Counter& AddCounter(prometheus::Registry& registry, const char* name,
                                const char* help) {
  return AddFamily<prometheus::Counter>(registry, name, help).Add({});
}

prometheus::Histogram& AddSeconds(prometheus::Registry& registry, const char* name,
                                  const char* help) {
  return AddFamily<prometheus::Histogram>(registry, name, help).Add({}, SecondsBuckets());
}

// What the process has used, as of each scrape.
class Usage final : public prometheus::Collectable {
  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const auto seconds = [](timeval time) { return time.tv_sec + 1e-6 * time.tv_usec; };
    prometheus::Registry now;
    AddCounter(now, "process_cpu_seconds_total", "CPU time of the process.")
        .Increment(seconds(usage.ru_utime) + seconds(usage.ru_stime));
    AddCounter(now, "earshot_tracing_cpu_seconds_total",
               "The part of the process's CPU time that is the engine's.")
        .Increment(CpuMeter::TracingSeconds());
    AddGauge(now, "earshot_peak_memory_bytes", "The most resident memory of the process so far.")
        .Set(1024.0 * usage.ru_maxrss);
    return now.Collect();
  }
};

}  // namespace

std::string Printable(absl::string_view text) {
  std::string out;
  for (const char c : text) {
    if (out.size() >= kMaxTextBytes) return out + "...";
    if (absl::ascii_isprint(c)) {
      out += c;
    } else {
      absl::StrAppend(&out, "\\x", absl::Hex(static_cast<unsigned char>(c), absl::kZeroPad2));
    }
  }
  return out;
}

Telemetry::Telemetry()
    : registry_(std::make_shared<prometheus::Registry>()),
      worlds(AddGauge(*registry_, "earshot_worlds", "Worlds that exist.")),
      sources(AddGauge(*registry_, "earshot_sources", "Sources in all worlds.")),
      listeners(AddGauge(*registry_, "earshot_listeners", "Listeners in all worlds.")),
      meshes(AddGauge(*registry_, "earshot_meshes",
                      "Meshes built and held in memory, once for each unit.")),
      streams(
          AddGauge(*registry_, "earshot_streams", "Open streams that send packets or reports.")),
      late_updates(AddCounter(*registry_, "earshot_late_updates_total",
                              "Clocked updates that ended after the next one was due.")),
      failed_updates(AddCounter(*registry_, "earshot_failed_updates_total",
                                "Updates that gave no packets because of an error.")),
      packets_sent(AddCounter(*registry_, "earshot_packets_sent_total", "Packets sent.")),
      packet_bytes_sent(
          AddCounter(*registry_, "earshot_packet_bytes_sent_total", "Bytes of packets sent.")),
      packets_superseded(AddCounter(*registry_, "earshot_packets_superseded_total",
                                    "Packets replaced by newer ones while a reader was behind.")),
      direct_pass_seconds(AddSeconds(*registry_, "earshot_direct_pass_seconds",
                                     "Time to trace and encode one direct pass.")),
      query_seconds(
          AddSeconds(*registry_, "earshot_query_seconds", "Time to answer one query, once begun.")),
      device_faults_(AddCounter(*registry_, "earshot_device_faults_total",
                                "GPU failures that moved a world to the CPU.")),
      refusals_(AddFamily<prometheus::Counter>(*registry_, "earshot_refusals_total",
                                               "Refused calls and edits, by status code.")),
      update_seconds_(
          AddSeconds(*registry_, "earshot_update_seconds", "Time to trace and encode one update.")),
      stage_seconds_(AddFamily<prometheus::Histogram>(*registry_, "earshot_update_stage_seconds",
                                                      "Time in each stage of an update.")),
      usage_(std::make_shared<Usage>()),
      log_(std::make_unique<spdlog::logger>("earshot",
                                            std::make_shared<spdlog::sinks::stderr_sink_mt>())) {}

Telemetry::~Telemetry() = default;

absl::Status Telemetry::SetLogLevel(const std::string& name) {
  const spdlog::level::level_enum level = spdlog::level::from_str(name);
  if (level == spdlog::level::off && name != "off") {  // spdlog's answer to an unknown name.
    return absl::InvalidArgumentError(
        absl::StrCat("log level '", name, "' is not debug, info, warning, error or off"));
  }
  log_->set_level(level);
  return absl::OkStatus();
}

absl::StatusOr<int> Telemetry::Expose(const ListenAddress& address) {
  try {
    exposer_ = std::make_unique<prometheus::Exposer>(address.ToString());
  } catch (const std::exception& error) {
    return absl::UnavailableError(error.what());
  }
  exposer_->RegisterCollectable(registry_);
  exposer_->RegisterCollectable(usage_);
  return exposer_->GetListeningPorts().front();
}

void Telemetry::Info(absl::string_view message) {
  log_->log(spdlog::level::info, spdlog::string_view_t(Printable(message)));
}

void Telemetry::Warn(absl::string_view message) {
  log_->log(spdlog::level::warn, spdlog::string_view_t(Printable(message)));
}

absl::Status Telemetry::Refuse(const absl::Status& status) {
  refusals_.Add({{"code", absl::StatusCodeToString(status.code())}}).Increment();
  const std::string message = Printable(status.message());
  // Debug only: a game with one broken pose repeats it at every frame.
  log_->log(spdlog::level::debug, spdlog::string_view_t("refused: " + message));
  return {status.code(), message};
}

void Telemetry::RecordUpdate(const std::string& world, const UpdateStats& stats, double encode_s,
                             double total_s) {
  update_seconds_.Observe(total_s);
  const auto observe = [&](const StageTime& stage) {
    stage_seconds_.Add({{"stage", std::string(stage.name)}}, SecondsBuckets())
        .Observe(stage.seconds);
  };
  for (const StageTime& stage : stats.stages) observe(stage);
  observe({.name = "encode", .seconds = encode_s});
  if (!stats.device_fault.empty()) {
    device_faults_.Increment();
    const std::string message = Printable(
        absl::StrCat("world ", world, " moved to the CPU after a GPU fault: ", stats.device_fault));
    log_->log(spdlog::level::err, spdlog::string_view_t(message));
  }
}

}  // namespace earshot
