#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "packet/scene.h"

namespace earshot {

// Loads any scene that Assimp reads (OBJ, glTF, FBX, STL, PLY and more) as one mesh in metres with
// +Y up: every instance is placed, polygons become triangles and equal vertices are joined. Points
// and lines, having no area, are left out. Surfaces with no material are named "default".
//
// A scene with no surfaces is valid. Errors name the file, the place in it and the cause.
absl::StatusOr<MeshData> ReadScene(const std::filesystem::path& path);

// A vertex of `mesh` lies at its own position plus `origin_m` in the file's coordinates.
struct CentredScene {
  MeshData mesh;
  Position origin_m{};  // Zero, unless the scene is over a kilometre out.
};

// The same, but a scene that lies far out keeps its detail. OBJ, STL and PLY files keep all their
// digits. In the others Assimp rounds each vertex and each node's transform to floats first.
absl::StatusOr<CentredScene> ReadCentredScene(const std::filesystem::path& path);

}  // namespace earshot
