#include "cli/demo/level.h"

#include "packet/mesh_builder.h"

namespace earshot::demo {
namespace {

constexpr float kDoorWidthMetres = 1.4f;
constexpr float kDoorHeightMetres = 2.1f;

// The floor, the ceiling and the side walls.
void AddTube(MeshData& mesh, const Space& space) {
  const float x = space.width_m / 2;
  AddFloor(mesh, -x, space.near_z_m, x, space.far_z_m, 0);
  Paint(mesh, space.floor);
  AddWall(mesh, -x, space.near_z_m, -x, space.far_z_m, 0, space.height_m);
  Paint(mesh, space.left_wall);
  AddWall(mesh, x, space.near_z_m, x, space.far_z_m, 0, space.height_m);
  Paint(mesh, space.other_walls);
  if (space.ceiling == nullptr) return;
  AddFloor(mesh, -x, space.near_z_m, x, space.far_z_m, space.height_m);
  Paint(mesh, space.ceiling);
}

void AddEndWall(MeshData& mesh, const Space& space, float z, bool has_door) {
  const float x = space.width_m / 2;
  const float jamb = has_door ? kDoorWidthMetres / 2 : 0;
  AddWall(mesh, -x, z, -jamb, z, 0, space.height_m);
  AddWall(mesh, jamb, z, x, z, 0, space.height_m);
  if (has_door) AddWall(mesh, -jamb, z, jamb, z, kDoorHeightMetres, space.height_m);
  Paint(mesh, space.other_walls);
}

}  // namespace

MeshData BuildLevel() {
  MeshData mesh;
  for (std::size_t i = 0; i < kSpaces.size(); ++i) {
    const Space& space = kSpaces[i];
    const bool has_next = i + 1 < kSpaces.size();
    AddTube(mesh, space);
    AddEndWall(mesh, space, space.near_z_m, i > 0);
    AddEndWall(mesh, space, space.far_z_m, has_next);
    if (has_next) {
      AddTube(mesh, {"doorway", space.far_z_m, kSpaces[i + 1].near_z_m, kDoorWidthMetres,
                     kDoorHeightMetres, "wood", "wood", "wood", "wood"});
    }
  }
  return mesh;
}

}  // namespace earshot::demo
