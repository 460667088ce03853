#include "cli/demo/match.h"

#include <algorithm>
#include <cmath>

#include "cli/job.h"

namespace earshot::demo {
namespace {

// The first player's walk.
constexpr double kStartZ = -0.9;
constexpr double kEndZ = -53;

double SecondsAt(int update) { return static_cast<double>(update) / kUpdatesPerSecond; }

// From 0 to 1.
double ShareDone(const Event& event, int update) {
  return std::clamp((SecondsAt(update) - event.start_s) / (event.end_s - event.start_s), 0.0, 1.0);
}

WorldEdits PosesAt(const std::vector<Player>& players, double time_s) {
  WorldEdits edits;
  for (std::size_t i = 0; i < players.size(); ++i) {
    const Player& player = players[i];
    const double x = std::lerp(player.from_m[0], player.to_m[0], time_s / kMatchSeconds);
    const double z = std::lerp(player.from_m[2], player.to_m[2], time_s / kMatchSeconds);
    const double ahead = player.to_m[2] < player.from_m[2] ? -1 : 1;
    edits.listeners.push_back({.listener = {.id = i, .position_m = {x, 1.65, z}}});
    edits.sources.push_back({.id = FeetOf(i), .position_m = {x, 0.1, z + 0.2 * ahead}});
    edits.sources.push_back({.id = UpperBodyOf(i), .position_m = {x, 1.2, z + 0.55 * ahead}});
  }
  return edits;
}

}  // namespace

double ClapSeconds(const Place& place) {
  return kMatchSeconds * ((place.near_z_m + place.far_z_m) / 2 - kStartZ) / (kEndZ - kStartZ);
}

std::vector<Player> CastPlayers() {
  std::vector<double> claps_s;
  std::vector<double> replies_s;
  for (const Place& place : kPlaces) {
    claps_s.push_back(ClapSeconds(place));
    replies_s.push_back(ClapSeconds(place) + 0.9);
  }
  const std::array greetings_s = {4.5, 10.5, 12.5, 18.0};
  const auto steps = [](std::uint32_t seed) { return Footsteps(kMatchSeconds, seed); };
  return {
      {{-0.2, 0, kStartZ}, {-0.2, 0, kEndZ}, steps(1), Claps(kMatchSeconds, claps_s)},
      // A companion, two paces ahead.
      {{0.1, 0, kStartZ - 2}, {0.1, 0, kEndZ - 2}, steps(2), Voice(kMatchSeconds, replies_s, 200)},
      // Someone coming the other way.
      {{0.5, 0, -48}, {0.5, 0, -8}, steps(3), Voice(kMatchSeconds, greetings_s, 115)},
      // A guitarist, strolling along the right of the hall.
      {{5, 0, -10}, {3, 0, -24}, steps(4), Guitar(kMatchSeconds)},
  };
}

std::vector<Prop> PlaceProps() {
  const auto [x, y, z] = kShed;
  const Source machine = {.id = kMachine, .position_m = {x, 0.8, z}, .radius = 0.4};
  // The slam is inside the door, which owns it, and so is heard on both sides.
  const Source slam = {
      .id = kMachine + 1, .position_m = {0.5, 1, DoorPose(0).translation_m[2]}, .owner = kDoor};
  const Source rubble = {.id = kMachine + 2, .position_m = {x - 3.5, 0.2, z}, .owner = kShedWall};
  return {Prop{Machine(kMatchSeconds), machine},
          Prop{Crash(kMatchSeconds, kDoorShuts.end_s, 0.15), slam},
          Prop{Crash(kMatchSeconds, kWallFalls.end_s, 0.6), rubble}};
}

WorldEdits EditsAt(int update, const std::vector<Player>& players, const std::vector<Prop>& props,
                   const std::vector<MeshHash>& meshes) {
  WorldEdits edits = PosesAt(players, SecondsAt(update));
  const auto place = [&](Part part, const Transform& pose) {
    edits.instances.push_back({part, meshes[part], pose, {.owner = part}});
  };
  const auto moves = [&](const Event& event) {
    return update == 0 || ShareDone(event, update) != ShareDone(event, update - 1);
  };
  if (update == 0) {
    place(kLevel, {});
    for (const Prop& prop : props) edits.sources.push_back(prop.source);
  }
  if (moves(kDoorShuts)) place(kDoor, DoorPose(1 - ShareDone(kDoorShuts, update)));
  if (moves(kWallFalls)) {
    // It gathers speed, and breaks up as it lands.
    const double fallen = std::pow(ShareDone(kWallFalls, update), 2);
    fallen < 1 ? place(kShedWall, ShedWallPose(fallen))
               : edits.removed_instances.push_back(kShedWall);
  }
  return edits;
}

}  // namespace earshot::demo
