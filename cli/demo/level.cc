#include "cli/demo/level.h"

#include <algorithm>
#include <cstdint>

namespace earshot::demo {
namespace {

constexpr float kDoorWidthMetres = 1.4f;
constexpr float kDoorHeightMetres = 2.1f;

using Point = std::array<float, 3>;

// `a` and `b` are opposite corners, and agree on one axis.
void AddRectangle(MeshData& mesh, const Point& a, const Point& b, const char* material) {
  const int axis = a[0] == b[0] ? 1 : 0;  // One that the rectangle extends along.
  Point beside_a = a;
  Point beside_b = b;
  std::swap(beside_a[axis], beside_b[axis]);
  const auto first = static_cast<std::uint32_t>(mesh.vertices_m.size());
  mesh.vertices_m.insert(mesh.vertices_m.end(), {a, beside_a, b, beside_b});
  mesh.triangles.push_back({first, first + 1, first + 2});
  mesh.triangles.push_back({first, first + 2, first + 3});

  auto& names = mesh.material_names;
  const std::size_t index = std::ranges::find(names, material) - names.begin();
  if (index == names.size()) names.emplace_back(material);
  mesh.triangle_materials.resize(mesh.triangles.size(), index);
}

// The floor, the ceiling and the side walls.
void AddTube(MeshData& mesh, const Space& space) {
  const float x = space.width_m / 2;
  const float y = space.height_m;
  const float near = space.near_z_m;
  const float far = space.far_z_m;
  AddRectangle(mesh, {-x, 0, near}, {x, 0, far}, space.floor);
  AddRectangle(mesh, {-x, 0, near}, {-x, y, far}, space.left_wall);
  AddRectangle(mesh, {x, 0, near}, {x, y, far}, space.other_walls);
  if (space.ceiling != nullptr) AddRectangle(mesh, {-x, y, near}, {x, y, far}, space.ceiling);
}

void AddEndWall(MeshData& mesh, const Space& space, float z, bool has_door) {
  const float x = space.width_m / 2;
  const float y = space.height_m;
  const float jamb = has_door ? kDoorWidthMetres / 2 : 0;
  AddRectangle(mesh, {-x, 0, z}, {-jamb, y, z}, space.other_walls);
  AddRectangle(mesh, {jamb, 0, z}, {x, y, z}, space.other_walls);
  if (has_door) AddRectangle(mesh, {-jamb, kDoorHeightMetres, z}, {jamb, y, z}, space.other_walls);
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
