#pragma once

#include <cstddef>
#include <vector>

#include "cli/demo/level.h"
#include "cli/demo/sounds.h"
#include "proto/api_types.h"

// The script of the demo: who walks where, and what sounds they make.
namespace earshot::demo {

inline constexpr double kMatchSeconds = 24;

// Walks in a straight line, at a steady pace, for the whole match.
struct Player {
  Position from_m;  // On the floor.
  Position to_m;
  Sound feet;
  Sound upper_body;  // Voice, hands or instrument.
};

// A player's index is its listener id. The first walks through every space, and claps in each.
std::vector<Player> CastPlayers();

constexpr SourceId FeetOf(std::size_t player) { return 2 * player; }
constexpr SourceId UpperBodyOf(std::size_t player) { return 2 * player + 1; }

// When the first player is in the middle of `space`.
double ClapSeconds(const Space& space);

WorldEdits PosesAt(const std::vector<Player>& players, double time_s);

}  // namespace earshot::demo
