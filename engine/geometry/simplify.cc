#include "engine/geometry/simplify.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "engine/geometry/simplify/charts.h"
#include "engine/geometry/simplify/contacts.h"
#include "engine/geometry/simplify/retile.h"

namespace earshot {
namespace simplify {
namespace {

constexpr float kMaxBumpMetres = 0.02f;  // Half a wavelength at 8 kHz.
// A small mesh gets less, since its instances may be scaled up.
constexpr float kBumpPerSize = 1.0f / 400;
constexpr float kMaxFlatMetres = 2.5e-4f;

// What takes the place of a chart. It has no triangles if the chart is to stay.
struct Replacement {
  std::vector<VertexIndices> triangles;
  std::vector<std::pair<std::uint32_t, Vec3>> moves;  // A vertex and its new position.
};

Tolerances TolerancesFor(const Surface& surface) {
  Box bounds;
  for (const VertexIndices& triangle : surface.triangles) {
    for (const std::uint32_t vertex : triangle) bounds.Include(surface.Point(vertex));
  }
  const float bump_m = Min(kBumpPerSize * MaxOf(bounds.high - bounds.low), kMaxBumpMetres);
  // A few steps of a float, and of a file written with six decimals.
  const float rounding_m = 1e-6f * (4 + Max(MaxOf(Abs(bounds.low)), MaxOf(Abs(bounds.high))));
  return {.flat_m = std::min({rounding_m, kMaxFlatMetres, bump_m / 32}), .bump_m = bump_m};
}

bool IsFlat(const Sheet& sheet, const Tolerances& tolerances) {
  return sheet.bounds.high.z - sheet.bounds.low.z <= 2 * tolerances.flat_m;
}

// Which points can rise to `top_m` without any other part of the mesh noticing.
std::vector<bool> FreeToRise(const Sheet& sheet, const std::vector<bool>& touched, float top_m,
                             float bump_m) {
  std::vector<bool> is_free(sheet.points.size());
  for (std::size_t i = 0; i < is_free.size(); ++i) {
    is_free[i] = sheet.points[i].z <= top_m && sheet.points[i].z >= top_m - bump_m;
  }
  const std::vector<std::uint32_t> next = LinkSides(sheet.triangles, sheet.points.size());
  for (std::uint32_t side = 0; side < next.size(); ++side) {
    // An overhang would move towards its back.
    if (next[side] == side || touched[side / 3] ||
        !FacesUp(sheet.points, sheet.triangles[side / 3])) {
      for (const std::uint32_t point : EndsOf(sheet.triangles, side)) is_free[point] = false;
    }
  }
  return is_free;
}

// Retiles the triangles whose corners are all on the level, and keeps the others.
std::vector<VertexIndices> RetileLevel(const Sheet& sheet, const std::vector<bool>& is_level) {
  std::vector<VertexIndices> level;
  std::vector<VertexIndices> others;
  for (const VertexIndices& triangle : sheet.triangles) {
    const bool is_plain = is_level[triangle[0]] && is_level[triangle[1]] && is_level[triangle[2]] &&
                          FacesUp(sheet.points, triangle);
    (is_plain ? level : others).push_back(triangle);
  }
  level = Retile(sheet.points, std::move(level));
  others.insert(others.end(), level.begin(), level.end());
  return others;
}

class Simplifier {
 public:
  explicit Simplifier(const Surface& surface)
      : surface_(surface),
        tolerances_(TolerancesFor(surface)),
        charts_(FindCharts(surface, tolerances_)),
        sheets_(charts_.size()) {
    tbb::parallel_for(std::size_t{0}, charts_.size(),
                      [&](std::size_t i) { sheets_[i] = Sheet(surface, charts_[i]); });
    if (!std::ranges::all_of(sheets_, [&](const Sheet& s) { return IsFlat(s, tolerances_); })) {
      contacts_.emplace(surface, charts_);
    }
  }

  [[nodiscard]] const std::vector<Chart>& charts() const { return charts_; }

  [[nodiscard]] Replacement Replace(std::uint32_t chart) const {
    const Sheet& sheet = sheets_[chart];
    const float bump_m = tolerances_.bump_m;
    const float top_m = Min(sheet.bounds.high.z, bump_m / 2);
    const bool is_flat = IsFlat(sheet, tolerances_);
    std::vector<bool> is_level(sheet.points.size(), true);
    if (!is_flat) {
      // A triangle may rise by a bump, and what lies in front of it may come as much nearer.
      const std::vector<bool> touched = contacts_->Touched(chart, sheet, bump_m / 8, 2 * bump_m);
      is_level = FreeToRise(sheet, touched, top_m, bump_m);
    }

    Replacement replacement = {.triangles = RetileLevel(sheet, is_level)};
    if (3 * replacement.triangles.size() > 2 * sheet.triangles.size()) return {};
    for (VertexIndices& triangle : replacement.triangles) {
      for (std::uint32_t& point : triangle) {
        const std::uint32_t vertex = sheet.mesh_vertices[point];
        if (!is_flat && is_level[point]) {
          const Vec3 rise = charts_[chart].frame.normal * (top_m - sheet.points[point].z);
          replacement.moves.emplace_back(vertex, surface_.Point(vertex) + rise);
        }
        point = vertex;
      }
    }
    return replacement;
  }

 private:
  const Surface& surface_;
  Tolerances tolerances_;
  std::vector<Chart> charts_;
  std::vector<Sheet> sheets_;
  std::optional<Contacts> contacts_;
};

// Leaves out the vertices that no triangle uses.
void Compact(MeshData& mesh) {
  std::vector<std::uint32_t> numbers(mesh.vertices_m.size(), kNone);
  std::vector<std::array<float, 3>> used;
  for (VertexIndices& triangle : mesh.triangles) {
    for (std::uint32_t& vertex : triangle) {
      if (numbers[vertex] == kNone) {
        numbers[vertex] = static_cast<std::uint32_t>(used.size());
        used.push_back(mesh.vertices_m[vertex]);
      }
      vertex = numbers[vertex];
    }
  }
  mesh.vertices_m = std::move(used);
}

MeshData Apply(const Surface& surface, const std::vector<Chart>& charts,
               const std::vector<Replacement>& replacements) {
  MeshData mesh = {.vertices_m = {surface.vertices.begin(), surface.vertices.end()}};
  const auto add = [&](const VertexIndices& triangle, std::uint32_t original) {
    mesh.triangles.push_back(triangle);
    if (!surface.materials.empty()) mesh.triangle_materials.push_back(surface.materials[original]);
  };
  std::vector<bool> is_replaced(surface.triangles.size());
  for (std::size_t i = 0; i < charts.size(); ++i) {
    if (replacements[i].triangles.empty()) continue;
    for (const std::uint32_t triangle : charts[i].triangles) is_replaced[triangle] = true;
    for (const auto& triangle : replacements[i].triangles) add(triangle, charts[i].triangles[0]);
    for (const auto& [vertex, to] : replacements[i].moves) {
      mesh.vertices_m[vertex] = {to.x, to.y, to.z};
    }
  }
  for (std::uint32_t i = 0; i < is_replaced.size(); ++i) {
    if (!is_replaced[i]) add(surface.triangles[i], i);
  }
  Compact(mesh);
  return mesh;
}

}  // namespace
}  // namespace simplify

MeshData Simplify(MeshData mesh) {
  if (mesh.triangles.empty()) return mesh;
  const std::vector<VertexIndices> welded = Weld(mesh.vertices_m, mesh.triangles);
  const simplify::Surface surface = {mesh.vertices_m, welded, mesh.triangle_materials};
  const simplify::Simplifier simplifier(surface);
  std::vector<simplify::Replacement> replacements(simplifier.charts().size());
  tbb::parallel_for(std::uint32_t{0}, static_cast<std::uint32_t>(replacements.size()),
                    [&](std::uint32_t i) { replacements[i] = simplifier.Replace(i); });
  if (std::ranges::all_of(replacements, [](const auto& r) { return r.triangles.empty(); })) {
    return mesh;
  }
  MeshData simpler = simplify::Apply(surface, simplifier.charts(), replacements);
  simpler.material_names = std::move(mesh.material_names);
  return simpler;
}

}  // namespace earshot
