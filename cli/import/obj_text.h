#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "cli/import/origin.h"

namespace earshot {

// Checks an OBJ file line by line and rewrites its vertices, faces and material names in the
// plainest form. The text is empty if it has no faces.
//
// Assimp's reader needs this: it passes over indented lines and malformed vertices, which shifts
// every later index, gives the first faces the material of those that follow, and names no lines.
absl::StatusOr<CentredFile> PlainObjText(const std::filesystem::path& path);

}  // namespace earshot
