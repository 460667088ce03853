#include "server/log_format.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <ctime>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/telemetry.h"

namespace earshot {
namespace {

class JsonMessage final : public spdlog::custom_flag_formatter {
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    const std::string text =
        nlohmann::json(std::string(message.payload.begin(), message.payload.end())).dump();
    out.append(text.data(), text.data() + text.size());
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessage>();
  }
};

// Never freed, since gRPC's threads may log as the process exits.
spdlog::logger* library_log = nullptr;

void LogFor(const char* library, spdlog::level::level_enum level, const std::string& message) {
  library_log->log(level, spdlog::string_view_t(Printable(absl::StrCat(library, ": ", message))));
}

spdlog::level::level_enum LevelOf(gpr_log_severity severity) {
  if (severity == GPR_LOG_SEVERITY_DEBUG) return spdlog::level::debug;
  return severity == GPR_LOG_SEVERITY_INFO ? spdlog::level::info : spdlog::level::err;
}

spdlog::level::level_enum LevelOf(google::protobuf::LogLevel level) {
  if (level == google::protobuf::LOGLEVEL_INFO) return spdlog::level::info;
  return level == google::protobuf::LOGLEVEL_WARNING ? spdlog::level::warn : spdlog::level::err;
}

}  // namespace

std::unique_ptr<spdlog::logger> MakeLogger(LogFormat format) {
  auto log = std::make_unique<spdlog::logger>("earshot",
                                              std::make_shared<spdlog::sinks::stderr_sink_mt>());
  if (format == LogFormat::kJson) {
    auto json = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
    json->add_flag<JsonMessage>('*').set_pattern(
        R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%*})");
    log->set_formatter(std::move(json));
  }
  return log;
}

void CaptureLibraryLogs(LogFormat format, const std::string& level) {
  library_log = MakeLogger(format).release();
  library_log->set_level(spdlog::level::from_str(level));
  gpr_set_log_function(
      [](gpr_log_func_args* entry) { LogFor("gRPC", LevelOf(entry->severity), entry->message); });
  namespace protobuf = google::protobuf;
  protobuf::SetLogHandler(
      [](protobuf::LogLevel severity, const char*, int, const std::string& message) {
        LogFor("protobuf", LevelOf(severity), message);
      });
}

void LogFailure(LogFormat format, const std::string& reason) {
  MakeLogger(format)->log(spdlog::level::err, spdlog::string_view_t(Printable(reason)));
}

}  // namespace earshot
