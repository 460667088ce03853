#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <spdlog/fwd.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "engine/world.h"
#include "server/server.h"

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace earshot {

// Cuts `text` short and writes all but printable ASCII as \xNN, so that a client's words cannot
// forge a log line, steer a terminal or overflow a status header.
std::string Printable(absl::string_view text);

// Records how old each of a world's results has grown by the time that the next one is sent. That
// is the most that a reader on loopback ever holds. Not thread-safe.
class ResultAge {
 public:
  explicit ResultAge(prometheus::Histogram& seconds) : seconds_(seconds) {}

  // Call on sending a result, with the time at which it took its poses.
  void Replace(std::chrono::steady_clock::time_point posed);
  // Call after a time in which no result was wanted.
  void Forget() { posed_.reset(); }

 private:
  prometheus::Histogram& seconds_;
  std::optional<std::chrono::steady_clock::time_point> posed_;
};

// One server's log and metrics. Thread-safe. Messages pass through Printable(), and no label
// comes from a client.
class Telemetry {
 public:
  explicit Telemetry(LogFormat log_format);
  ~Telemetry();

  absl::Status SetLogLevel(const std::string& name);

  // The metrics as they are now, in Prometheus's text format.
  [[nodiscard]] std::string Scrape() const;

  void Info(absl::string_view message);
  void Warn(absl::string_view message);

  // Counts a failed call or a refused edit, and returns it in the form that a client may be sent.
  absl::Status Refuse(const absl::Status& status);

  void RecordUpdate(const std::string& world, const UpdateStats& stats, double encode_s,
                    double total_s);

 private:
  // First, because the members below live in it.
  std::shared_ptr<prometheus::Registry> registry_;

 public:
  prometheus::Gauge& worlds;
  prometheus::Gauge& sources;
  prometheus::Gauge& listeners;
  prometheus::Gauge& meshes;
  prometheus::Gauge& streams;
  prometheus::Counter& late_updates;
  prometheus::Counter& failed_updates;
  prometheus::Counter& packets_sent;
  prometheus::Counter& packet_bytes_sent;
  prometheus::Counter& packets_superseded;
  prometheus::Histogram& direct_pass_seconds;
  prometheus::Histogram& query_seconds;
  prometheus::Histogram& update_age_seconds;
  prometheus::Histogram& direct_age_seconds;
  prometheus::Gauge& tracing_threads;
  prometheus::Counter& streams_opened;
  prometheus::Counter& mesh_bytes_received;
  prometheus::Counter& edit_bytes_received;
  prometheus::Counter& compact_sources;
  prometheus::Counter& shed_sources;
  prometheus::Gauge& mesh_memory_bytes;
  prometheus::Gauge& mesh_disk_bytes;
  prometheus::Counter& evicted_meshes;
  prometheus::Counter& expired_worlds;
  prometheus::Gauge& load;

 private:
  prometheus::Counter& slowed_pairs_;
  prometheus::Counter& waiting_pairs_;
  prometheus::Counter& rays_;
  prometheus::Counter& filling_updates_;
  prometheus::Family<prometheus::Counter>& cache_hits_;
  prometheus::Family<prometheus::Counter>& cache_misses_;
  prometheus::Counter& device_faults_;
  prometheus::Family<prometheus::Counter>& refusals_;
  prometheus::Histogram& update_seconds_;
  prometheus::Family<prometheus::Histogram>& stage_seconds_;
  std::shared_ptr<prometheus::Collectable> usage_;
  std::unique_ptr<spdlog::logger> log_;
};

}  // namespace earshot
