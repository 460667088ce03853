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

}  // namespace earshot
