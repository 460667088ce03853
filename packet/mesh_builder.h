#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "packet/scene.h"

// Makes simple levels in code, with +Y up.
namespace earshot {

// The corners are in order round the edge.
inline void AddQuad(MeshData& mesh, const Position& a, const Position& b, const Position& c,
                    const Position& d) {
  const auto first = static_cast<std::uint32_t>(mesh.vertices_m.size());
  for (const auto& [x, y, z] : {a, b, c, d}) {
    mesh.vertices_m.push_back(
        {static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)});
  }
  mesh.triangles.push_back({first, first + 1, first + 2});
  mesh.triangles.push_back({first, first + 2, first + 3});
}

// An upright wall from (x0, z0) to (x1, z1).
inline void AddWall(MeshData& mesh, double x0, double z0, double x1, double z1, double low,
                    double high) {
  AddQuad(mesh, {x0, low, z0}, {x1, low, z1}, {x1, high, z1}, {x0, high, z0});
}

// A floor or a ceiling, with (x0, z0) and (x1, z1) as opposite corners.
inline void AddFloor(MeshData& mesh, double x0, double z0, double x1, double z1, double y) {
  AddQuad(mesh, {x0, y, z0}, {x1, y, z0}, {x1, y, z1}, {x0, y, z1});
}

// Six sheets. Opposite ones are wound alike.
inline void AddBox(MeshData& mesh, const Position& low, const Position& high) {
  const auto [x0, y0, z0] = low;
  const auto [x1, y1, z1] = high;
  for (const double y : {y0, y1}) AddFloor(mesh, x0, z0, x1, z1, y);
  for (const double x : {x0, x1}) AddWall(mesh, x, z0, x, z1, y0, y1);
  for (const double z : {z0, z1}) AddWall(mesh, x0, z, x1, z, y0, y1);
}

// Gives `material` to the triangles that have none yet.
inline void Paint(MeshData& mesh, std::string_view material) {
  auto& names = mesh.material_names;
  const auto index = static_cast<std::uint32_t>(std::ranges::find(names, material) - names.begin());
  if (index == names.size()) names.emplace_back(material);
  mesh.triangle_materials.resize(mesh.triangles.size(), index);
}

}  // namespace earshot
