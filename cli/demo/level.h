#pragma once

#include <array>

#include "packet/scene.h"

namespace earshot::demo {

// A box on the ground, centred on x = 0. Materials are the names of built-in ones.
struct Space {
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
inline constexpr std::array<Space, 4> kSpaces = {{
    {"small room", 0, -6, 4, 2.6f, "carpet", "wood", "curtain", "plaster"},
    {"hall", -6.3f, -26, 14, 8, "tile", "curtain", "brick", "wood"},
    {"corridor", -26.3f, -38, 2.2f, 2.6f, "tile", "glass", "concrete", "wood"},
    {"yard", -38.3f, -60, 26, 2.6f, "gravel", "grass", "brick", nullptr},
}};

MeshData BuildLevel();

}  // namespace earshot::demo
