#include "server/telemetry.h"

#include <prometheus/collectable.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <spdlog/logger.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <fstream>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/cpu_meter.h"
#include "server/log_format.h"

namespace earshot {
namespace {

constexpr std::size_t kMaxTextBytes = 400;

prometheus::Histogram::BucketBoundaries SecondsBuckets() {
  return {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10};
}

// Finest round the ages that the default rates give: 33 to 50 ms, and 100 to 200 ms.
prometheus::Histogram::BucketBoundaries AgeBuckets() {
  return {0.02, 0.035, 0.04, 0.05, 0.065, 0.08, 0.1, 0.125, 0.15, 0.2, 0.25, 0.35, 0.5, 1, 2.5, 10};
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

prometheus::Histogram& AddAge(prometheus::Registry& registry, const char* result) {
  return AddFamily<prometheus::Histogram>(registry, "earshot_result_age_seconds",
                                          "Age of a result's poses when the next result is sent.")
      .Add({{"result", result}}, AgeBuckets());
}

prometheus::Counter& AddReceived(prometheus::Registry& registry, const char* kind) {
  return AddFamily<prometheus::Counter>(registry, "earshot_received_bytes_total",
                                        "Bytes of meshes and of edits received.")
      .Add({{"kind", kind}});
}

prometheus::Counter& AddShed(prometheus::Registry& registry, const char* kind) {
  return AddFamily<prometheus::Counter>(registry, "earshot_shed_pairs_total",
                                        "Quiet pairs whose work updates put off for lack of time.")
      .Add({{"kind", kind}});
}

double ResidentBytes() {
  double all_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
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
    AddGauge(now, "process_resident_memory_bytes", "Resident memory of the process.")
        .Set(ResidentBytes());
    AddGauge(now, "process_start_time_seconds", "When the server started, in Unix time.")
        .Set(std::chrono::duration<double>(start_.time_since_epoch()).count());
    return now.Collect();
  }

  const std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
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

void ResultAge::Replace(std::chrono::steady_clock::time_point posed) {
  if (const auto replaced = std::exchange(posed_, posed)) {
    seconds_.Observe(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - *replaced).count());
  }
}

Telemetry::Telemetry(LogFormat log_format)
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
      update_age_seconds(AddAge(*registry_, "update")),
      direct_age_seconds(AddAge(*registry_, "direct")),
      tracing_threads(AddGauge(*registry_, "earshot_tracing_threads", "Threads that trace.")),
      streams_opened(AddCounter(*registry_, "earshot_streams_opened_total", "Streams opened.")),
      mesh_bytes_received(AddReceived(*registry_, "mesh")),
      edit_bytes_received(AddReceived(*registry_, "edits")),
      compact_sources(AddCounter(*registry_, "earshot_compact_sources_total",
                                 "Audible sources in compact streams, counted at each update.")),
      shed_sources(AddCounter(*registry_, "earshot_compact_sources_shed_total",
                              "Those of them that a listener's bit rate left well out of date.")),
      mesh_memory_bytes(
          AddGauge(*registry_, "earshot_mesh_memory_bytes", "What meshes take of --mesh-memory.")),
      mesh_disk_bytes(
          AddGauge(*registry_, "earshot_mesh_disk_bytes", "What meshes take of --data-quota.")),
      evicted_meshes(AddCounter(*registry_, "earshot_evicted_meshes_total",
                                "Meshes that made way for others, and would need uploading.")),
      expired_worlds(AddCounter(*registry_, "earshot_expired_worlds_total",
                                "Worlds deleted because their game servers had gone.")),
      load(AddGauge(*registry_, "earshot_load_ratio",
                    "The share of the cores that clocked worlds need for their full rate.")),
      slowed_pairs_(AddShed(*registry_, "slowed")),
      waiting_pairs_(AddShed(*registry_, "waiting")),
      rays_(
          AddCounter(*registry_, "earshot_rays_total",
                     "Rays from listeners and sources in updates, with one more for each bounce.")),
      filling_updates_(AddCounter(*registry_, "earshot_filling_updates_total",
                                  "Updates that put off some of the filling of their caches.")),
      cache_hits_(
          AddFamily<prometheus::Counter>(*registry_, "earshot_cache_hits_total",
                                         "Pairs and patches that updates kept as they were.")),
      cache_misses_(
          AddFamily<prometheus::Counter>(*registry_, "earshot_cache_misses_total",
                                         "Pairs that updates traced, and patches that they made.")),
      device_faults_(AddCounter(*registry_, "earshot_device_faults_total",
                                "GPU failures that moved a world to the CPU.")),
      refusals_(AddFamily<prometheus::Counter>(*registry_, "earshot_refusals_total",
                                               "Refused calls and edits, by status code.")),
      update_seconds_(
          AddSeconds(*registry_, "earshot_update_seconds", "Time to trace and encode one update.")),
      stage_seconds_(AddFamily<prometheus::Histogram>(*registry_, "earshot_update_stage_seconds",
                                                      "Time in each stage of an update.")),
      usage_(std::make_shared<Usage>()),
      log_(MakeLogger(log_format)) {
  // Prometheus sees no increase in a series that is born at 1.
  for (int code = 1; code <= static_cast<int>(absl::StatusCode::kUnauthenticated); ++code) {
    refusals_.Add({{"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(code))}});
  }
}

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

std::string Telemetry::Scrape() const {
  const prometheus::TextSerializer text;
  return text.Serialize(registry_->Collect()) + text.Serialize(usage_->Collect());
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
  slowed_pairs_.Increment(static_cast<double>(stats.slowed_pairs));
  waiting_pairs_.Increment(static_cast<double>(stats.waiting_pairs));
  rays_.Increment(static_cast<double>(stats.rays));
  if (stats.is_filling) filling_updates_.Increment();
  const auto count = [&](const char* cache, std::size_t hits, std::size_t misses) {
    cache_hits_.Add({{"cache", cache}}).Increment(static_cast<double>(hits));
    cache_misses_.Add({{"cache", cache}}).Increment(static_cast<double>(misses));
  };
  count("pairs", stats.kept_pairs, stats.traced_pairs);
  count("patches", stats.kept_patches, stats.patch_count - stats.kept_patches);
  if (!stats.device_fault.empty()) {
    device_faults_.Increment();
    const std::string message = Printable(
        absl::StrCat("world ", world, " moved to the CPU after a GPU fault: ", stats.device_fault));
    log_->log(spdlog::level::err, spdlog::string_view_t(message));
  }
}

}  // namespace earshot
