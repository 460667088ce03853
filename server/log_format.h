#pragma once

#include <spdlog/fwd.h>

#include <memory>

#include "server/server.h"

namespace earshot {

// One that writes to standard error. Its messages must have passed through Printable().
std::unique_ptr<spdlog::logger> MakeLogger(LogFormat format);

// Gives what gRPC and protobuf log the same form. For the whole process: call it once, early.
void CaptureLibraryLogs(LogFormat format);

}  // namespace earshot
