#include "tests/engine/fine_mesh.h"

#include <cmath>
#include <cstdint>
#include <utility>

namespace earshot {

void AddPanel(MeshData& mesh, const Panel& panel, std::mt19937& random) {
  const auto& [corner, u, v, cell_m, bump_m, flipped] = panel;
  const auto length = [](const Vector& a) { return std::hypot(a[0], a[1], a[2]); };
  const Vector cross = {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2],
                        u[0] * v[1] - u[1] * v[0]};
  const auto columns = static_cast<std::uint32_t>(std::lround(length(u) / cell_m));
  const auto rows = static_cast<std::uint32_t>(std::lround(length(v) / cell_m));
  const auto first = static_cast<std::uint32_t>(mesh.vertices_m.size());
  std::uniform_real_distribution<double> bump(-bump_m, bump_m);
  for (std::uint32_t row = 0; row <= rows; ++row) {
    for (std::uint32_t column = 0; column <= columns; ++column) {
      const bool is_inner = row % rows != 0 && column % columns != 0;
      const double height = is_inner ? bump(random) / length(cross) : 0;
      auto& vertex = mesh.vertices_m.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        vertex[axis] = static_cast<float>(corner[axis] + u[axis] * column / columns +
                                          v[axis] * row / rows + cross[axis] * height);
      }
      if (row == rows || column == columns) continue;
      const std::uint32_t here = first + row * (columns + 1) + column;
      std::uint32_t right = here + 1;
      std::uint32_t above = here + columns + 1;
      if (flipped) std::swap(right, above);
      mesh.triangles.push_back({here, right, here + columns + 2});
      mesh.triangles.push_back({here, here + columns + 2, above});
    }
  }
}

void AddFineBox(MeshData& mesh, const Position& low, const Position& size, double cell_m,
                double bump_m, std::mt19937& random) {
  for (int axis = 0; axis < 3; ++axis) {
    Panel panel = {.corner = low, .cell_m = cell_m, .bump_m = bump_m};
    panel.u[(axis + 1) % 3] = size[(axis + 1) % 3];
    panel.v[(axis + 2) % 3] = size[(axis + 2) % 3];
    AddPanel(mesh, panel, random);
    panel.corner[axis] += size[axis];
    panel.flipped = true;
    AddPanel(mesh, panel, random);
  }
}

}  // namespace earshot
