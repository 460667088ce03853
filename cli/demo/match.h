#pragma once

#include <cstddef>
#include <vector>

#include "cli/demo/level.h"
#include "cli/demo/sounds.h"
#include "proto/api_types.h"

// The script of the demo: who walks where, what moves, and what sounds they all make.
namespace earshot::demo {

inline constexpr double kMatchSeconds = 24;

// Something that moves once.
struct Event {
  const char* name;
  double start_s;
  double end_s;
  const char* sound;  // What the first player hears change.
  SourceId source;
};

// Walks in a straight line, at a steady pace, for the whole match.
struct Player {
  Position from_m;  // On the floor.
  Position to_m;
  Sound feet;
  Sound upper_body;  // Voice, hands or instrument.
};

// A player's index is its listener id. The first walks through every place, and claps in each.
std::vector<Player> CastPlayers();

constexpr SourceId FeetOf(std::size_t player) { return 2 * player; }
constexpr SourceId UpperBodyOf(std::size_t player) { return 2 * player + 1; }

// A source that stays where it is.
struct Prop {
  Sound sound;
  Source source;
};

inline constexpr SourceId kMachine = 100;
std::vector<Prop> PlaceProps();

inline constexpr Event kDoorShuts = {"the door shuts", 13.4, 13.8, "guitar", UpperBodyOf(3)};
inline constexpr Event kWallFalls = {"a wall falls", 19.4, 20.2, "machine", kMachine};

// When the first player is in the middle of `place`.
double ClapSeconds(const Place& place);

// What has moved by this update, counted from 0. `meshes` has one for each Part.
WorldEdits EditsAt(int update, const std::vector<Player>& players, const std::vector<Prop>& props,
                   const std::vector<MeshHash>& meshes);

}  // namespace earshot::demo
