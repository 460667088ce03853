#pragma once

#include <filesystem>

namespace earshot {

// The cores' worth of time that this process's control groups allow, of version 1 or 2. Infinity if
// none sets a quota. `root` has the folders proc and sys.
double CpuQuota(const std::filesystem::path& root = "/");

}  // namespace earshot
