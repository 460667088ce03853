#pragma once

#include <spdlog/fwd.h>

#include <memory>
#include <string>

#include "server/server.h"

namespace earshot {

// One that writes to standard error. Its messages must have passed through Printable().
std::unique_ptr<spdlog::logger> MakeLogger(LogFormat format);

// Gives what gRPC and protobuf log the same form and the same least level. For the whole process:
// call it once, early.
void CaptureLibraryLogs(LogFormat format, const std::string& level);

// Says why the server could not start, whatever the log's level.
void LogFailure(LogFormat format, const std::string& reason);

}  // namespace earshot
