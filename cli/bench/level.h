#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/import/points_file.h"
#include "packet/scene.h"

namespace earshot {

// A scene and the people walking in it, at 5 m/s in steps of 100 ms.
struct Level {
  MeshData mesh;
  Tracks tracks;
};

// Reads scene.obj, sources.txt, listeners.txt and tracks.txt.
absl::StatusOr<Level> ReadLevel(const std::filesystem::path& folder);

// 64 rooms and yards of 10 x 10 m, with pillars and doorways, and a source and a listener in each.
Level BuildTown();

// Walks to and fro along a track. When there are more walkers than tracks, they share them.
Position WalkerAt(const std::vector<Track>& tracks, std::size_t walker, double step);

}  // namespace earshot
