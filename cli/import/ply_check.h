#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace earshot {

// Refuses a PLY file that is cut short in its header, where Assimp's reader would never return, or
// in its text, where it would make up the missing elements.
absl::Status CheckPlyIsWhole(const std::filesystem::path& path);

}  // namespace earshot
