// Prints what simplification does to generated levels of a million triangles, or to the scene files
// that are named, and how long each takes from its triangles to a Mesh that can be traced.

#include <chrono>
#include <cmath>
#include <ctime>
#include <random>
#include <span>

#include "absl/strings/str_format.h"
#include "cli/import/scene_file.h"
#include "engine/geometry/simplify.h"
#include "engine/mesh.h"
#include "tests/engine/fine_mesh.h"

namespace earshot {
namespace {

MeshData Rooms(double bump_m) {
  std::mt19937 random(1);
  MeshData mesh;
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column) {
      AddFineBox(mesh, {10.5 * column, 0, 8.5 * row}, {10, 4, 8}, 0.1, bump_m, random);
    }
  }
  return mesh;
}

MeshData Hills() {
  std::mt19937 random(1);
  MeshData mesh;
  AddPanel(mesh, {{}, {0, 0, 70}, {70, 0, 0}, 0.1, 0.002}, random);
  for (auto& [x, y, z] : mesh.vertices_m) y += std::sin(x / 4) * std::cos(z / 5);
  return mesh;
}

bool Report(const char* name, const absl::StatusOr<MeshData>& data) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  const auto mesh = data.ok() ? Mesh::Create(*data) : data.status();
  const double cpu_s = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  if (!mesh.ok()) {
    absl::FPrintF(stderr, "%s\n", mesh.status().message());
    return false;
  }
  absl::PrintF("%s: %d triangles, %d kept, %.2f s (%.2f s of CPU)\n", name, data->triangles.size(),
               Simplify(*data).triangles.size(), wall.count(), cpu_s);
  return true;
}

bool Run(std::span<char*> files) {
  for (const char* file : files) {
    if (!Report(file, ReadScene(file))) return false;
  }
  return !files.empty() ||
         (Report("flat rooms", Rooms(0)) && Report("rooms with bumps of 5 mm", Rooms(0.005)) &&
          Report("rooms with bumps of 3 cm", Rooms(0.03)) && Report("hills", Hills()));
}

}  // namespace
}  // namespace earshot

int main(int argc, char** argv) { return earshot::Run({argv + 1, argv + argc}) ? 0 : 1; }
