#include "cli/demo/level.h"

#include <cmath>
#include <numbers>

#include "packet/mesh_builder.h"

namespace earshot::demo {
namespace {

constexpr float kDoorWidthMetres = 1.4f;
constexpr float kDoorHeightMetres = 2.1f;
constexpr double kShedHalfWidthMetres = 2;
constexpr double kShedHeightMetres = 2.4;
// Moving parts reach this far into their frames, to leave no crack.
constexpr double kOverlapMetres = 0.02;
constexpr double kQuarterTurn = std::numbers::pi / 2;

// The floor, the ceiling and the side walls.
void AddTube(MeshData& mesh, const Place& place) {
  const float x = place.width_m / 2;
  AddFloor(mesh, -x, place.near_z_m, x, place.far_z_m, 0);
  Paint(mesh, place.floor);
  AddWall(mesh, -x, place.near_z_m, -x, place.far_z_m, 0, place.height_m);
  Paint(mesh, place.left_wall);
  AddWall(mesh, x, place.near_z_m, x, place.far_z_m, 0, place.height_m);
  Paint(mesh, place.other_walls);
  if (place.ceiling == nullptr) return;
  AddFloor(mesh, -x, place.near_z_m, x, place.far_z_m, place.height_m);
  Paint(mesh, place.ceiling);
}

void AddEndWall(MeshData& mesh, const Place& place, float z, bool has_door) {
  const float x = place.width_m / 2;
  const float jamb = has_door ? kDoorWidthMetres / 2 : 0;
  AddWall(mesh, -x, z, -jamb, z, 0, place.height_m);
  AddWall(mesh, jamb, z, x, z, 0, place.height_m);
  if (has_door) AddWall(mesh, -jamb, z, jamb, z, kDoorHeightMetres, place.height_m);
  Paint(mesh, place.other_walls);
}

// All but the wall that falls.
void AddShed(MeshData& mesh) {
  const double x0 = kShed[0] - kShedHalfWidthMetres;
  const double x1 = kShed[0] + kShedHalfWidthMetres;
  const double z0 = kShed[2] - kShedHalfWidthMetres;
  const double z1 = kShed[2] + kShedHalfWidthMetres;
  for (const double z : {z0, z1}) AddWall(mesh, x0, z, x1, z, 0, kShedHeightMetres);
  AddWall(mesh, x1, z0, x1, z1, 0, kShedHeightMetres);
  AddFloor(mesh, x0, z0, x1, z1, kShedHeightMetres);
  Paint(mesh, "brick");
}

MeshData BuildLevel() {
  MeshData mesh;
  for (std::size_t i = 0; i < kPlaces.size(); ++i) {
    const Place& place = kPlaces[i];
    const bool has_next = i + 1 < kPlaces.size();
    AddTube(mesh, place);
    AddEndWall(mesh, place, place.near_z_m, i > 0);
    AddEndWall(mesh, place, place.far_z_m, has_next);
    if (has_next) {
      AddTube(mesh, {"doorway", place.far_z_m, kPlaces[i + 1].near_z_m, kDoorWidthMetres,
                     kDoorHeightMetres, "wood", "wood", "wood", "wood"});
    }
  }
  AddShed(mesh);
  return mesh;
}

}  // namespace

// A moving part has its hinge at the origin.
MeshData BuildPart(Part part) {
  if (part == kLevel) return BuildLevel();
  MeshData mesh;
  constexpr double kOver = kOverlapMetres;
  if (part == kDoor) {
    AddWall(mesh, -kOver, 0, kDoorWidthMetres + kOver, 0, -kOver, kDoorHeightMetres + kOver);
  } else {
    constexpr double kEnd = kShedHalfWidthMetres + kOver;
    AddWall(mesh, 0, -kEnd, 0, kEnd, -kOver, kShedHeightMetres + kOver);
  }
  Paint(mesh, "wood");
  return mesh;
}

Transform DoorPose(double open) {
  const double c = std::cos(0.95 * kQuarterTurn * open);
  const double s = std::sin(0.95 * kQuarterTurn * open);
  return {.linear = {{{c, 0, -s}, {0, 1, 0}, {s, 0, c}}},
          .translation_m = {-kDoorWidthMetres / 2, 0, kPlaces[1].far_z_m - kOverlapMetres}};
}

Transform ShedWallPose(double fallen) {
  const double c = std::cos(kQuarterTurn * fallen);
  const double s = std::sin(kQuarterTurn * fallen);
  return {.linear = {{{c, -s, 0}, {s, c, 0}, {0, 0, 1}}},
          .translation_m = {kShed[0] - kShedHalfWidthMetres + kOverlapMetres, 0, kShed[2]}};
}

}  // namespace earshot::demo
