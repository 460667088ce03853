#include "cli/job.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "cli/import/materials_file.h"
#include "cli/import/scene_file.h"
#include "cli/or_throw.h"
#include "cli/progress.h"
#include "engine/materials.h"
#include "engine/world.h"

namespace earshot {
namespace {

std::vector<Position> LoadPoints(const std::string& path, std::size_t limit) {
  std::vector<Position> points = OrThrow(ReadPoints(path));
  if (points.size() > limit) {
    throw std::runtime_error(
        absl::StrFormat("%s: holds %d points; the limit is %d", path, points.size(), limit));
  }
  return points;
}

void MoveOrigin(const Position& origin_m, Tracks& tracks) {
  for (std::vector<Track>* points : {&tracks.sources, &tracks.listeners}) {
    for (Track& track : *points) {
      for (Position& position_m : track) {
        for (int axis = 0; axis < 3; ++axis) position_m[axis] -= origin_m[axis];
      }
    }
  }
}

std::optional<Material> MaterialFromFlags(const JobOptions& options) {
  if (!options.absorption && !options.scattering && !options.transmission_loss_db) {
    return std::nullopt;
  }
  Material material = BuiltInMaterials().at("default");
  if (options.absorption) material.absorption.fill(*options.absorption);
  if (options.scattering) material.scattering.fill(*options.scattering);
  material.transmission_loss_db.fill(options.transmission_loss_db.value_or(kOpaqueDb));
  return material;
}

// A row with exactly that name wins over one that differs in letter case.
const MaterialRow* FindRow(const std::vector<MaterialRow>& rows, const std::string& name) {
  auto row = std::ranges::find(rows, name, &MaterialRow::name);
  if (row == rows.end()) {
    row = std::ranges::find_if(
        rows, [&](const MaterialRow& other) { return absl::EqualsIgnoreCase(other.name, name); });
  }
  return row == rows.end() ? nullptr : &*row;
}

// Absorption or scattering that a row leaves out stays as it would be without the row. A row with
// no transmission loss is opaque.
void ApplyMaterialsFile(const std::string& path, const std::vector<std::string>& names,
                        MaterialTable& table) {
  const MaterialsFile file = OrThrow(ReadMaterials(path));
  std::vector<bool> used(file.rows.size());
  for (const std::string& name : names) {
    const MaterialRow* row = FindRow(file.rows, name);
    if (row == nullptr) continue;
    used[row - file.rows.data()] = true;
    const Material base = ResolveMaterial(table, name);
    table.named[name] = {.absorption = row->absorption.value_or(base.absorption),
                         .scattering = row->scattering.value_or(base.scattering)};
    if (row->transmission_loss_db) {
      table.named[name].transmission_loss_db = *row->transmission_loss_db;
    }
  }
  for (const std::string& column : file.ignored_columns) {
    Warn(absl::StrFormat("%s: column \"%s\" is ignored", path, column));
  }
  for (std::size_t i = 0; i < used.size(); ++i) {
    if (used[i]) continue;
    Warn(absl::StrFormat("%s, line %d: no surface in the scene is named \"%s\"", path,
                         file.rows[i].line, file.rows[i].name));
  }
}

// The scene's material names that are `name` in any letter case, with a warning if there is none.
std::vector<std::string> SurfacesNamed(const char* flag, const std::string& name,
                                       const MeshData& mesh) {
  std::vector<std::string> names = mesh.material_names;
  std::erase_if(names, [&](const auto& other) { return !absl::EqualsIgnoreCase(other, name); });
  if (names.empty()) {
    Warn(absl::StrFormat("%s: no surface in the scene is named \"%s\"", flag, name));
  }
  return names;
}

void ApplySurfaceFlags(const JobOptions& options, const MeshData& mesh, MaterialTable& table) {
  for (const std::string& surface : options.ignored_materials) {
    for (const std::string& name : SurfacesNamed("--ignore", surface, mesh)) {
      const Material material = ResolveMaterial(table, name);
      (table.named[name] = material).ignored = true;
    }
  }
  for (const auto& [surface, material, weight] : options.layers) {
    for (const std::string& name : SurfacesNamed("--layer", surface, mesh)) {
      table.layers[name].push_back({material, weight});
    }
  }
  OrThrow(ValidateMaterials(table), "--layer");
}

// Such a file is read in metres with +Y up, and nothing says how that lies in the game's axes.
void RefuseSecondSpace(const JobOptions& options) {
  const std::string type =
      absl::AsciiStrToLower(std::filesystem::path(options.scene_path).extension().string());
  if (options.space != Space() &&
      (type == ".fbx" || type == ".gltf" || type == ".glb" || type == ".dae")) {
    throw std::runtime_error(options.scene_path +
                             ": has its own units and axes; --space is for OBJ, STL and PLY");
  }
}

}  // namespace

Job LoadJob(const JobOptions& options) {
  if (options.server.address.empty()) OrThrow(CheckBackend(options.backend));
  RefuseSecondSpace(options);

  const Progress progress("Reading " + options.scene_path);
  Job job{.options = options};
  if (options.source.forward == Vector{}) job.options.source.forward = options.space.forward;
  const std::vector<Position> sources = LoadPoints(options.sources_path, kMaxSources);
  job.tracks = StandingTracks(sources, LoadPoints(options.listeners_path, kMaxListeners));
  if (!options.tracks_path.empty()) {
    job.tracks = OrThrow(ReadTracks(options.tracks_path, job.tracks));
  }
  CentredScene scene = OrThrow(ReadCentredScene(options.scene_path));
  job.mesh = std::move(scene.mesh);
  MoveOrigin(scene.origin_m, job.tracks);
  job.materials.others = MaterialFromFlags(options);
  if (!options.materials_path.empty()) {
    std::vector<std::string> names = job.mesh.material_names;
    for (const auto& [surface, material, weight] : options.layers) names.push_back(material);
    ApplyMaterialsFile(options.materials_path, names, job.materials);
  }
  ApplySurfaceFlags(options, job.mesh, job.materials);

  if (job.mesh.triangles.empty()) Warn(options.scene_path + ": has no surfaces");
  if (!options.server.address.empty() &&
      (options.threads != 0 || options.backend != Backend::kEmbree)) {
    Warn("--threads and --backend do not apply with --server; the server uses its own");
  }
  return job;
}

}  // namespace earshot
