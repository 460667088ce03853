#pragma once

#include "CLI/App.hpp"

namespace earshot {

// Adds `earshot serve`, which runs until SIGTERM or SIGINT. If the server cannot start, the
// command's callback throws std::runtime_error with the reason.
void AddServeCommand(CLI::App& app);

}  // namespace earshot
