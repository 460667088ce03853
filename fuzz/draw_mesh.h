#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <random>

#include "fuzz/draw.h"
#include "packet/scene.h"

namespace earshot {

inline void AddQuad(const std::array<std::uint32_t, 4>& corners, MeshData& mesh) {
  mesh.triangles.push_back({corners[0], corners[1], corners[2]});
  mesh.triangles.push_back({corners[0], corners[2], corners[3]});
}

inline void AddBox(const Vector& centre, const Vector& half, MeshData& mesh) {
  const auto first = static_cast<std::uint32_t>(mesh.vertices_m.size());
  for (int corner = 0; corner < 8; ++corner) {
    auto& vertex = mesh.vertices_m.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      vertex[axis] = static_cast<float>(centre[axis] + half[axis] * (2 * (corner >> axis & 1) - 1));
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    const std::uint32_t u = 1 << (axis + 1) % 3, v = 1 << (axis + 2) % 3, top = first + (1 << axis);
    AddQuad({first, first + v, first + u + v, first + u}, mesh);
    AddQuad({top, top + u, top + u + v, top + v}, mesh);
  }
}

inline Vector DrawVector(Draw& draw) { return {draw.Small(), draw.Small(), draw.Small()}; }

// A sheet of small triangles, flat or bumpy and perhaps with holes: what the simplifier looks for.
inline void AddSheet(Draw& draw, int max_side, MeshData& mesh) {
  const Vector origin = DrawVector(draw), along = DrawVector(draw), across = DrawVector(draw);
  const std::uint32_t columns = 1 + draw.Below(max_side), rows = 1 + draw.Below(max_side);
  const double bump = draw.Among(std::array{0.0, 0.0, 1e-6, 1e-4, 1e-3, 4e-3, 0.02, 0.3});
  const bool has_holes = draw.OneIn(4);
  std::minstd_rand random(draw.Below(256));
  for (std::uint32_t row = 0; row <= rows; ++row) {
    for (std::uint32_t column = 0; column <= columns; ++column) {
      const auto index = static_cast<std::uint32_t>(mesh.vertices_m.size());
      auto& vertex = mesh.vertices_m.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        vertex[axis] =
            static_cast<float>(origin[axis] + along[axis] * column / columns +
                               across[axis] * row / rows + bump * std::sin(random() % 44));
      }
      if (row == 0 || column == 0 || (has_holes && random() % 16 == 0)) continue;
      AddQuad({index - columns - 2, index - columns - 1, index, index - 1}, mesh);
    }
  }
}

// Moves a vertex, rewires or adds a triangle, or stretches and shifts the whole mesh.
inline void Spoil(Draw& draw, MeshData& mesh) {
  const auto pick = [&](const auto& all) {
    return static_cast<std::uint32_t>(draw.Bits<std::uint16_t>() % all.size());
  };
  const int axis = draw.Below(3);
  const int kind = draw.Below(6);
  if (kind < 2) {
    float& coordinate = mesh.vertices_m[pick(mesh.vertices_m)][axis];
    coordinate = static_cast<float>(draw.Number(coordinate));
  } else if (kind == 2) {
    const std::uint32_t vertex = pick(mesh.vertices_m);
    mesh.triangles[pick(mesh.triangles)][axis] = vertex;
  } else if (kind == 3) {
    auto triangle = mesh.triangles[pick(mesh.triangles)];
    triangle[axis] = pick(mesh.vertices_m);
    mesh.triangles.push_back(triangle);
  } else {
    const double scale = draw.Number(1), shift = kind == 4 ? draw.Number(0) : 0;
    for (auto& vertex : mesh.vertices_m) {
      for (int i = kind == 4 ? axis : 0; i <= (kind == 4 ? axis : 2); ++i) {
        vertex[i] = static_cast<float>(vertex[i] * scale + shift);
      }
    }
  }
}

// Its indices are in range, but its coordinates may be anything.
inline MeshData DrawMesh(Draw& draw, int max_side) {
  MeshData mesh = {.material_names = {"wall", "glass", ""}};
  for (int parts = draw.Below(12); parts > 0; --parts) {
    const int kind = draw.Below(4);
    if (kind == 0) {
      const Vector centre = DrawVector(draw);
      AddBox(centre, DrawVector(draw), mesh);
    } else if (kind == 1 || mesh.triangles.empty()) {
      AddSheet(draw, max_side, mesh);
    } else {
      Spoil(draw, mesh);
    }
    mesh.triangle_materials.resize(mesh.triangles.size(), draw.Below(3));
  }
  if (draw.OneIn(4)) mesh.triangle_materials.clear(), mesh.material_names.clear();
  return mesh;
}

}  // namespace earshot
