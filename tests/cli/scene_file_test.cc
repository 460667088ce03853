#include "cli/import/scene_file.h"

#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "tests/cli/folder_test.h"

namespace earshot {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Vertex = std::array<float, 3>;

constexpr const char* kCorners = "v 0 0 0\nv 1 0 0\nv 0 2 0\n";

auto IsAt(float x, float y, float z) {
  return ElementsAre(FloatNear(x, 1e-5f), FloatNear(y, 1e-5f), FloatNear(z, 1e-5f));
}

class SceneFileTest : public FolderTest {
 protected:
  static MeshData Load(const std::string& name, const std::string& bytes) {
    const auto mesh = ReadScene(Write(name, bytes));
    EXPECT_TRUE(mesh.ok()) << mesh.status() << " in\n" << bytes;
    return mesh.value_or(MeshData{});
  }

  static std::string Refusal(const std::string& name, const std::string& bytes) {
    return std::string(ReadScene(Write(name, bytes)).status().message());
  }

  // One triangle, which `nodes` place.
  static std::string Gltf(const std::array<Vertex, 3>& corners, const std::string& nodes) {
    Write("corners.bin", std::string(reinterpret_cast<const char*>(&corners), sizeof corners));
    return R"({"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}],
      "buffers": [{"uri": "corners.bin", "byteLength": 36}],
      "bufferViews": [{"buffer": 0, "byteLength": 36}],
      "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
      "materials": [{"name": "Oak"}],
      "meshes": [{"name": "door", "primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
      "nodes": )" +
           nodes + "}";
  }
};

TEST_F(SceneFileTest, AnObjReadsTheSameHoweverItWasSaved) {
  for (const char* text : {
           "v 0 0 0\nv 1 0 0\nv 0 2 0\nf 1 2 3\n",
           "\xEF\xBB\xBFv 0 0 0\r\nv 1 0 0\r\nv 0 2 0\r\nf 1 2 3",
           "  v\t0 0 0 # origin\n\tv +1. 0 0\n\nv 0 .2e1 0\n  f 1 2 3 # the only face\n",
           "mtllib absent.mtl\no a\nv 0 0 0 1 1 1\nv 1 0 0\nv 0 2 0\nvn 0 0 1\nf 1//1 2//1 3//1\n",
           "v 0 0 0\nv 1 0 0\nv 0 2 0\nl 1 2\nf -3 \\\n -2 -1\nv 7 7 7\n",
       }) {
    const MeshData mesh = Load("Level.OBJ", text);
    EXPECT_THAT(mesh.vertices_m, ElementsAre(IsAt(0, 0, 0), IsAt(1, 0, 0), IsAt(0, 2, 0))) << text;
    EXPECT_THAT(mesh.triangles, ElementsAre(ElementsAre(0, 1, 2))) << text;
  }
}

TEST_F(SceneFileTest, FacesKeepTheirMaterialNamesWithoutAnMtlFile) {
  const MeshData mesh = Load("s.obj", std::string(kCorners) +
                                          "f 1 2 3\nusemtl Material #25\ng wall\nf 1 2 3\n"
                                          "usemtl Béton\nf 1 2 3\no next\nf 1 2 3\n"
                                          "usemtl unused\nusemtl Material #25\nf 1 2 3\n");
  std::vector<std::string> names;
  names.reserve(mesh.triangle_materials.size());
  for (const std::uint32_t i : mesh.triangle_materials) names.push_back(mesh.material_names.at(i));
  EXPECT_THAT(names, ElementsAre("default", "Material #25", "Béton", "Béton", "Material #25"));
  EXPECT_EQ(mesh.material_names.size(), 3);
}

TEST_F(SceneFileTest, AConcavePolygonKeepsItsShape) {
  // An L of 3 m², starting at a corner from which a fan would cover the notch.
  const MeshData mesh =
      Load("s.obj", "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nf 1 2 3 4 5 6\n");
  float area = 0;
  for (const auto& [i, j, k] : mesh.triangles) {
    const Vertex &a = mesh.vertices_m[i], &b = mesh.vertices_m[j], &c = mesh.vertices_m[k];
    area += std::abs((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2;
  }
  EXPECT_FLOAT_EQ(area, 3);
}

TEST_F(SceneFileTest, AnEmptySceneIsValid) {
  EXPECT_THAT(Load("s.obj", "").triangles, IsEmpty());
  EXPECT_THAT(Load("s.obj", "# nothing here\nv 0 0 0\n").triangles, IsEmpty());
  EXPECT_THAT(Load("s.gltf", R"({"asset": {"version": "2.0"}, "scene": 0,
                                 "scenes": [{"nodes": [0]}], "nodes": [{}]})")
                  .triangles,
              IsEmpty());
}

TEST_F(SceneFileTest, ObjErrorsNameTheLineAndTheCause) {
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"f 1 2 9", "vertex index 9 is out of range; the file has 3 vertices"},
           {"f 0 1 2", "vertex index 0 is out of range"},
           {"f -4 1 2", "vertex index -4 is out of range"},
           {"f 1 2 x", "\"x\" is not a vertex index"},
           {"f 1 2", "a face needs three vertices"},
           {"v 1 2", "a vertex needs x, y and z"},
           {"v 1 NaN 2", "\"NaN\" is not a finite number"},
           {"surf 0 1 0 1 1 2 3", "\"surf\" is not a statement"},
       }) {
    EXPECT_THAT(Refusal("s.obj", kCorners + line), HasSubstr("s.obj, line 4: " + message));
  }
}

TEST_F(SceneFileTest, EveryInstanceIsPlacedByAllItsParents) {
  const MeshData mesh = Load("s.gltf", Gltf({{{0, 0, 0}, {1, 0, 0}, {0, 2, 0}}},
                                            R"([{"scale": [2, 2, 2], "mesh": 0, "children": [1]},
                                                {"translation": [0, 0, 5], "mesh": 0}])"));
  EXPECT_THAT(mesh.vertices_m,
              UnorderedElementsAre(IsAt(0, 0, 0), IsAt(2, 0, 0), IsAt(0, 4, 0), IsAt(0, 0, 10),
                                   IsAt(2, 0, 10), IsAt(0, 4, 10)));
  EXPECT_THAT(mesh.material_names, ElementsAre("Oak"));
}

TEST_F(SceneFileTest, AnFbxInInchesWithZUpComesInMetresWithYUp) {
  const MeshData mesh = Load("s.fbx", R"(; FBX 7.4.0 project file
FBXHeaderExtension: {
  FBXVersion: 7400
}
GlobalSettings: {
  Properties70: {
    P: "UpAxis", "int", "Integer", "",2
    P: "FrontAxis", "int", "Integer", "",1
    P: "FrontAxisSign", "int", "Integer", "",-1
    P: "CoordAxis", "int", "Integer", "",0
    P: "UnitScaleFactor", "double", "Number", "",2.54
  }
}
Objects: {
  Geometry: 1, "Geometry::wall", "Mesh" {
    Vertices: *9 {
      a: 100,0,0,0,100,0,0,0,100
    }
    PolygonVertexIndex: *3 {
      a: 0,1,-3
    }
  }
  Model: 2, "Model::wall", "Mesh" {
    Version: 232
  }
}
Connections: {
  C: "OO",2,0
  C: "OO",1,2
}
)");
  EXPECT_THAT(mesh.vertices_m,
              ElementsAre(IsAt(2.54f, 0, 0), IsAt(0, 0, -2.54f), IsAt(0, 2.54f, 0)));
}

TEST_F(SceneFileTest, OtherFormatsAreRefusedWithTheirCause) {
  EXPECT_THAT(Refusal("s.gltf", Gltf({{{0, 0, 0}, {NAN, 0, 0}, {0, 2, 0}}}, R"([{"mesh": 0}])")),
              HasSubstr("s.gltf: vertex 1 of mesh \"door\" is not a finite position"));
  EXPECT_THAT(Refusal("s.glb", "not a scene at all"),
              HasSubstr("s.glb: cannot be read as a scene"));
}

TEST_F(SceneFileTest, APlyIsReadOnlyIfItIsWhole) {
  const std::string ply =
      "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
      "property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
      "0 0 0\n1 0 0\n0 1 0\n";
  EXPECT_THAT(Load("s.ply", ply + "3 0 1 2\n").triangles, ElementsAre(ElementsAre(0, 1, 2)));
  EXPECT_THAT(Refusal("s.ply", ply + "3 0 1 7\n"), HasSubstr("out of range"));
  EXPECT_THAT(Refusal("s.ply", ply), HasSubstr("s.ply: is cut short: it has 3 of 4 elements"));
  EXPECT_THAT(Refusal("s.ply", ply.substr(0, 60)), HasSubstr("s.ply: has no complete PLY header"));
}

TEST_F(SceneFileTest, AGltfFaceWithABadIndexIsNotDropped) {
  const std::array<float, 9> corners = {0, 0, 0, 1, 0, 0, 0, 2, 0};
  const std::array<std::uint32_t, 6> indices = {0, 1, 2, 0, 1, 9};
  Write("s.bin", std::string(reinterpret_cast<const char*>(&corners), sizeof corners) +
                     std::string(reinterpret_cast<const char*>(&indices), sizeof indices));
  EXPECT_THAT(Refusal("s.gltf", R"({"asset": {"version": "2.0"}, "scene": 0,
      "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
      "buffers": [{"uri": "s.bin", "byteLength": 60}],
      "bufferViews": [{"buffer": 0, "byteLength": 60}],
      "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
        {"bufferView": 0, "byteOffset": 36, "componentType": 5125, "count": 6, "type": "SCALAR"}],
      "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}]})"),
              HasSubstr("indices out of range"));
}

}  // namespace
}  // namespace earshot
