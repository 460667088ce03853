#include "cli/import/scene_file.h"

#include <assimp/commonMetaData.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>

#include <algorithm>
#include <assimp/DefaultLogger.hpp>
#include <assimp/Importer.hpp>
#include <assimp/LogStream.hpp>
#include <cmath>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/import/far_vertices.h"
#include "cli/import/obj_text.h"
#include "cli/import/origin.h"
#include "cli/import/ply_check.h"
#include "cli/import/text_file.h"

namespace earshot {
namespace {

using Matrix = aiMatrix4x4t<double>;
using Vector = aiVector3t<double>;
template <typename T>
using Indices = std::unordered_map<T, std::uint32_t, absl::Hash<T>>;

// Assimp's glTF reader leaves out faces that have bad indices, and says so only in its log.
class LossWatcher final : public Assimp::LogStream {
 public:
  LossWatcher() {
    Assimp::DefaultLogger::create(nullptr, Assimp::Logger::NORMAL, 0)
        ->attachStream(this, Assimp::Logger::Warn);
  }

  ~LossWatcher() override {
    Assimp::DefaultLogger::get()->detachStream(this, Assimp::Logger::Warn);
    Assimp::DefaultLogger::kill();
  }

  [[nodiscard]] bool lost_faces() const { return lost_faces_; }

 private:
  void write(const char* message) override {
    lost_faces_ |= absl::StrContains(message, "were dropped");
  }

  static inline std::mutex log_mutex;  // Assimp has one log for the whole process.
  std::lock_guard<std::mutex> lock_{log_mutex};
  bool lost_faces_ = false;
};

double SurfaceArea(const aiMesh& mesh) {
  double area = 0;
  for (const aiFace& face : std::span(mesh.mFaces, mesh.mNumFaces)) {
    const auto corner = [&](unsigned i) { return Vector(mesh.mVertices[face.mIndices[i]]); };
    Vector normal;
    for (unsigned i = 2; i < face.mNumIndices; ++i) {
      normal += (corner(i - 1) - corner(0)) ^ (corner(i) - corner(0));
    }
    area += normal.Length() / 2;
  }
  return area;
}

// Assimp gives up on a polygon that crosses itself, and says so only in its log.
absl::Status Triangulate(Assimp::Importer& importer) {
  const std::span meshes(importer.GetScene()->mMeshes, importer.GetScene()->mNumMeshes);
  std::vector<double> areas;
  for (const aiMesh* mesh : meshes) areas.push_back(SurfaceArea(*mesh));
  if (importer.ApplyPostProcessing(aiProcess_Triangulate) == nullptr) {
    return absl::InvalidArgumentError(importer.GetErrorString());
  }
  for (std::size_t i = 0; i < meshes.size(); ++i) {
    if (SurfaceArea(*meshes[i]) < 0.9999 * areas[i]) {
      return absl::InvalidArgumentError(
          "mesh " + Quoted(meshes[i]->mName.C_Str()) +
          " has a polygon that cannot be split into triangles; export it triangulated");
    }
  }
  return absl::OkStatus();
}

// The number under `key`, whichever type this release of Assimp stores it as.
double MetadataNumber(const aiScene& scene, const std::string& key, double if_absent) {
  if (std::int32_t value = 0; scene.mMetaData->Get(key, value)) return value;
  if (float value = 0; scene.mMetaData->Get(key, value)) return value;
  if (double value = 0; scene.mMetaData->Get(key, value)) return value;
  return if_absent;
}

// Assimp puts most formats' units and axes in the root node. For FBX, whose root has no transform
// of its own, only some releases do, so they are taken from the file's settings.
Matrix RootTransform(const aiScene& scene) {
  aiString format;
  if (scene.mMetaData == nullptr || !scene.mMetaData->Get(AI_METADATA_SOURCE_FORMAT, format) ||
      !absl::StrContains(format.C_Str(), "FBX")) {
    return scene.mRootNode->mTransformation;
  }
  const double metres_per_unit = MetadataNumber(scene, "UnitScaleFactor", 1) / 100;
  Matrix transform;
  unsigned row = 0;
  for (const std::string axis : {"CoordAxis", "UpAxis", "FrontAxis"}) {
    const double from = MetadataNumber(scene, axis, row);
    const double scale = metres_per_unit * MetadataNumber(scene, axis + "Sign", 1);
    for (unsigned column = 0; column < 3; ++column) {
      transform[row][column] = column == from ? scale : 0;
    }
    ++row;
  }
  return transform;
}

// Gathers a scene's instances into one mesh.
class Flattener {
 public:
  explicit Flattener(const aiScene& scene) : scene_(scene) {}

  absl::StatusOr<CentredScene> Run() && {
    std::vector<std::pair<const aiMesh*, Matrix>> instances;
    std::vector<Position> vertices;
    std::vector<std::pair<const aiNode*, Matrix>> nodes = {
        {scene_.mRootNode, RootTransform(scene_)}};
    for (std::size_t next = 0; next < nodes.size(); ++next) {
      const auto [node, transform] = nodes[next];
      for (const unsigned mesh : std::span(node->mMeshes, node->mNumMeshes)) {
        instances.emplace_back(scene_.mMeshes[mesh], transform);
        for (unsigned i = 0; i < scene_.mMeshes[mesh]->mNumVertices; ++i) {
          const Vector placed = transform * Vector(scene_.mMeshes[mesh]->mVertices[i]);
          vertices.push_back({placed.x, placed.y, placed.z});
        }
      }
      for (const aiNode* child : std::span(node->mChildren, node->mNumChildren)) {
        nodes.emplace_back(child, transform * Matrix(child->mTransformation));
      }
    }
    const Position origin_m = ChooseOrigin(vertices);
    for (auto& [mesh, transform] : instances) {
      for (unsigned axis = 0; axis < 3; ++axis) transform[axis][3] -= origin_m[axis];
      if (absl::Status status = Add(*mesh, transform); !status.ok()) return status;
    }
    return CentredScene{std::move(data_), origin_m};
  }

 private:
  absl::Status Add(const aiMesh& mesh, const Matrix& transform) {
    if ((mesh.mPrimitiveTypes & aiPrimitiveType_TRIANGLE) == 0) return absl::OkStatus();
    std::string name = scene_.mMaterials[mesh.mMaterialIndex]->GetName().C_Str();
    if (name.empty() || name == AI_DEFAULT_MATERIAL_NAME) name = "default";
    const std::uint32_t material = Intern(name, material_indices_, data_.material_names);

    for (const aiFace& face : std::span(mesh.mFaces, mesh.mNumFaces)) {
      if (face.mNumIndices != 3) continue;
      std::array<std::uint32_t, 3> triangle{};
      for (int corner = 0; corner < 3; ++corner) {
        const aiVector3t<float> placed = transform * Vector(mesh.mVertices[face.mIndices[corner]]);
        const std::array vertex = {placed.x, placed.y, placed.z};
        if (!std::ranges::all_of(vertex, [](float x) { return std::isfinite(x); })) {
          return absl::InvalidArgumentError(absl::StrCat("vertex ", face.mIndices[corner],
                                                         " of mesh ", Quoted(mesh.mName.C_Str()),
                                                         " is not a finite position"));
        }
        triangle[corner] = Intern(vertex, vertex_indices_, data_.vertices_m);
      }
      data_.triangles.push_back(triangle);
      data_.triangle_materials.push_back(material);
    }
    return absl::OkStatus();
  }

  // The index of `value` in `values`, where it is added if new.
  template <typename T>
  static std::uint32_t Intern(const T& value, Indices<T>& indices, std::vector<T>& values) {
    const auto [entry, is_new] = indices.try_emplace(value, values.size());
    if (is_new) values.push_back(value);
    return entry->second;
  }

  const aiScene& scene_;
  MeshData data_;
  Indices<std::array<float, 3>> vertex_indices_;
  Indices<std::string> material_indices_;
};

absl::StatusOr<CentredScene> Convert(Assimp::Importer& importer) {
  if (importer.GetScene() == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot be read as a scene: ", importer.GetErrorString()));
  }
  if (absl::Status status = Triangulate(importer); !status.ok()) return status;
  return Flattener(*importer.GetScene()).Run();
}

// The file as Assimp should see it, or nothing if it may read the file itself.
absl::StatusOr<std::optional<CentredFile>> Rewrite(const std::filesystem::path& path,
                                                   const std::string& extension) {
  if (extension == ".obj") return PlainObjText(path);
  absl::Status status = extension == ".ply" ? CheckPlyIsWhole(path) : CheckReadable(path);
  if (!status.ok()) return status;
  if (extension != ".ply" && extension != ".stl") return std::nullopt;
  const auto bytes = ReadBytes(path);
  if (!bytes.ok()) return bytes.status();
  return extension == ".ply" ? CentrePly(*bytes) : CentreStl(*bytes);
}

}  // namespace

absl::StatusOr<CentredScene> ReadCentredScene(const std::filesystem::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  const auto rewritten = Rewrite(path, extension);
  if (!rewritten.ok()) return rewritten.status();
  const std::optional<CentredFile>& file = *rewritten;
  if (file && file->bytes.empty()) return CentredScene{};

  LossWatcher watcher;
  Assimp::Importer importer;
  // Otherwise a file with no meshes gets a made-up one that shows its nodes.
  importer.SetPropertyBool(AI_CONFIG_IMPORT_NO_SKELETON_MESHES, true);
  if (file) {
    importer.ReadFileFromMemory(file->bytes.data(), file->bytes.size(),
                                aiProcess_ValidateDataStructure, extension.substr(1).c_str());
  } else if (importer.ReadFile(path.string(), aiProcess_ValidateDataStructure) == nullptr &&
             absl::StrContains(ReadBytes(path).value_or(""), "_meshopt_compression")) {
    // Assimp's own complaint about such a file is that a buffer has no address.
    return FileError(path, "meshopt compression is not supported; export the scene without it");
  }
  if (watcher.lost_faces()) {
    return FileError(path, "some faces have too few vertex indices, or indices out of range");
  }
  auto scene = Convert(importer);
  if (!scene.ok()) return FileError(path, std::string(scene.status().message()));
  for (int axis = 0; file && axis < 3; ++axis) scene->origin_m[axis] += file->origin[axis];
  return scene;
}

absl::StatusOr<MeshData> ReadScene(const std::filesystem::path& path) {
  auto scene = ReadCentredScene(path);
  if (!scene.ok()) return scene.status();
  for (auto& vertex : scene->mesh.vertices_m) {
    for (int axis = 0; axis < 3; ++axis) {
      vertex[axis] = static_cast<float>(vertex[axis] + scene->origin_m[axis]);
    }
  }
  return std::move(scene->mesh);
}

}  // namespace earshot
