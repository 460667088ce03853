#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <vector>

#include "tests/engine/room.h"

// Things for sound to bend round, and a way to listen behind them.
namespace earshot {

// The level behind a rigid half plane, by Sommerfeld's limits on the boundary and deep in the
// shadow.
inline double HalfPlaneDb(double length_m, double straight_m, int band) {
  const double fresnel = 2 * (length_m - straight_m) * kBandCentresHz[band] / kSpeed;
  const double half_turn = std::acos(straight_m / length_m);
  return -Db(4 + fresnel * std::pow(2 * std::numbers::pi / (1 + std::sin(half_turn)), 2)) -
         2 * Db(length_m);
}

inline MeshData Screen() {
  MeshData mesh;
  AddWall(mesh, 0, -200, 0, 200, -200, 3);
  return mesh;
}

// Across a room 4 m high and 8 m wide, with a doorway of 1 x 2 m from `z`.
inline void AddPartition(MeshData& mesh, double x, double z, double thickness = 0) {
  const auto add = [&](double z0, double z1, double low) {
    thickness > 0 ? AddBox(mesh, {x, low, z0}, {x + thickness, 4, z1})
                  : AddWall(mesh, x, z0, x, z1, low, 4);
  };
  add(0, z, 0), add(z, z + 1, 2), add(z + 1, 8, 0);
}

inline void AddPillar(MeshData& mesh, double radius, int facets, double low, double high) {
  for (int i = 0; i < facets; ++i) {
    const double a = 2 * std::numbers::pi * i / facets;
    const double b = 2 * std::numbers::pi * ((i + 1) % facets) / facets;
    AddWall(mesh, radius * std::cos(a), radius * std::sin(a), radius * std::cos(b),
            radius * std::sin(b), low, high);
  }
}

// A room that absorbs everything, unless it is given a material, so that updates are quick.
class DeadRoom : public Room {
 public:
  DeadRoom(const MeshData& mesh, const WorldOptions& options, const Transform& transform = {},
           const Material& material = Uniform(1, 1))
      : Room(mesh, material, options, transform) {}

  // The paths that are not plain reflections, after one update.
  std::vector<Path> Step(const Position& source, const Position& listener) {
    PlaceSource(0, source);
    PlaceListener(0, listener);
    Update(1);
    return Paths();
  }

  // The same for a listener with no past.
  std::vector<Path> Spawn(const Position& source, const Position& listener) {
    world().RemoveListener(0).IgnoreError();
    return Step(source, listener);
  }

  std::vector<Path> Paths(std::size_t listener = 0, SourceId source = 0) {
    const Packet& packet = world().packets()[listener];
    const auto heard = std::ranges::find(packet.sources, source, &HeardSource::id);
    if (heard == packet.sources.end()) return {};
    std::vector<Path> paths;
    std::ranges::copy_if(packet.PathsOf(*heard), std::back_inserter(paths),
                         [](const Path& path) { return path.kind != PathKind::kReflected; });
    return paths;
  }
};

inline double LevelDb(const std::vector<Path>& paths, int band = k1kHz) {
  double energy = 1e-20;
  for (const Path& path : paths) energy += path.energy[band];
  return Db(energy);
}

}  // namespace earshot
