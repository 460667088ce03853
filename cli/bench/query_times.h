#pragma once

#include <string>

#include "cli/bench/game.h"

namespace earshot {

// Asks a running world queries of several kinds for `stage.options.seconds`, and prints their round
// trips.
void TimeQueries(const Stage& stage, const std::string& world, MatchSize size);

}  // namespace earshot
