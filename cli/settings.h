#pragma once

#include "CLI/App.hpp"

namespace earshot {

// Adds --config, for ApplySettings().
void AddConfigFlag(CLI::App& command);

// Call it first in the command's callback. Gives each flag --foo-bar that the command line left out
// the value of EARSHOT_FOO_BAR, or else of `foo-bar` in the --config file, whose keys must be flags
// of `owner`. Throws std::runtime_error, naming the variable or the line.
//
// CLI11's own files are for the top command only, and outrank the environment.
void ApplySettings(CLI::App& command, const CLI::App& owner);

}  // namespace earshot
