#include "cli/demo/match.h"

#include <cmath>

namespace earshot::demo {
namespace {

// The first player's walk.
constexpr double kStartZ = -0.9;
constexpr double kEndZ = -53;

}  // namespace

double ClapSeconds(const Space& space) {
  return kMatchSeconds * ((space.near_z_m + space.far_z_m) / 2 - kStartZ) / (kEndZ - kStartZ);
}

std::vector<Player> CastPlayers() {
  std::vector<double> claps_s;
  std::vector<double> replies_s;
  for (const Space& space : kSpaces) {
    claps_s.push_back(ClapSeconds(space));
    replies_s.push_back(ClapSeconds(space) + 0.9);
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

}  // namespace earshot::demo
