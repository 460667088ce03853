#pragma once

#include <array>

#include "packet/scene.h"

namespace earshot::demo {

// A box on the ground, centred on x = 0. Materials are the names of built-in ones.
struct Place {
  const char* name;
  float near_z_m;
  float far_z_m;
  float width_m;
  float height_m;
  const char* floor;
  const char* left_wall;
  const char* other_walls;
  const char* ceiling;  // Null under the open sky.
};

// In a row along -Z, each joined to the next by a doorway on x = 0.
inline constexpr std::array<Place, 4> kPlaces = {{
    {"small room", 0, -6, 4, 2.6f, "carpet", "wood", "curtain", "plaster"},
    {"hall", -6.3f, -26, 14, 8, "tile", "curtain", "brick", "wood"},
    {"corridor", -26.3f, -38, 2.2f, 2.6f, "tile", "glass", "concrete", "wood"},
    {"yard", -38.3f, -60, 26, 2.6f, "gravel", "grass", "brick", nullptr},
}};

// The middle of a shed's floor, on the right of the yard.
inline constexpr Position kShed = {6, 0, -48};

// Each is an instance of its own mesh.
enum Part : InstanceId { kLevel, kDoor, kShedWall };

MeshData BuildPart(Part part);

// The door from the hall to the corridor: 0 is shut and 1 wide open.
Transform DoorPose(double open);

// The shed's wall that faces the players: 0 is upright and 1 flat on the ground.
Transform ShedWallPose(double fallen);

}  // namespace earshot::demo
