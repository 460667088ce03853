#include <random>

#include "engine/geometry/embree_scene.h"
#include "engine/geometry/mesh_geometry.h"
#include "engine/pipeline/bvh_scene.h"
#include "engine/pipeline/cpu_device.h"
#include "tests/engine/room.h"

namespace earshot {
namespace {

class TraversalTest : public testing::Test {
 protected:
  float Between(float low, float high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  Vec3 Within(float size) {
    return {Between(-size, size), Between(-size, size), Between(-size, size)};
  }

  std::shared_ptr<const MeshGeometry> Soup(std::uint32_t triangles) {
    MeshData mesh = {.material_names = {"wood", "glass", "snow"}};
    for (std::uint32_t i = 0; i < triangles; ++i) {
      const Vec3 centre = Within(6);
      for (int corner = 0; corner < 3; ++corner) {
        const auto [x, y, z] = centre + Within(1.5f);
        mesh.vertices_m.push_back({x, y, z});
      }
      mesh.triangles.push_back({3 * i, 3 * i + 1, 3 * i + 2});
      mesh.triangle_materials.push_back(i % 3);
    }
    return std::make_shared<MeshGeometry>(mesh);
  }

  // Stretched, sheared and sometimes mirrored.
  Transform AnyTransform() {
    Transform transform;
    for (int row = 0; row < 3; ++row) {
      for (double& value : transform.linear[row]) value += Between(-0.3f, 0.3f);
      transform.translation_m[row] = Between(-8, 8);
    }
    if (Between(0, 1) < 0.5f) std::swap(transform.linear[0], transform.linear[1]);
    return transform;
  }

  void Set(const std::map<InstanceId, Instance>& instances) {
    Palette palette;
    const auto layout = std::make_shared<Layout>(instances, MaterialTable{}, Position{}, palette);
    embree_.Set(layout);
    bvh_.Set(layout);
  }

  EmbreeScene::Tracer embree() const { return embree_.tracer(); }
  BvhTracer bvh() const { return bvh_.tracer(); }

 private:
  std::mt19937 random_{11};
  CpuDevice device_;
  EmbreeScene embree_{device_};
  BvhScene<CpuDevice> bvh_{device_};
};

TEST_F(TraversalTest, TheWideBvhFindsWhatEmbreeFindsAsInstancesMove) {
  const std::shared_ptr<const MeshGeometry> meshes[] = {Soup(500), Soup(1), Soup(40)};
  int hits = 0;
  for (const int count : {1, 2, 30, 0, 7}) {
    std::map<InstanceId, Instance> instances;
    for (int i = 0; i < count; ++i)
      instances[i] = {meshes[i % 3], AnyTransform(), {.owner = i % 4u}};
    Set(instances);
    for (int ray = 0; ray < 4000; ++ray) {
      const Vec3 origin = Within(8);
      const Vec3 direction = ray % 8 == 0 ? OnAxis(ray % 3, -1, 0, 0) : Normalized(Within(1));
      const float max_m = Between(0, 20);
      const Hit expected = embree().Ignoring(ray % 3).Intersect(origin, direction, max_m);
      const Hit hit = bvh().Ignoring(ray % 3).Intersect(origin, direction, max_m);
      ASSERT_EQ(hit.material, expected.material);
      ASSERT_EQ(hit.is_mirror, expected.is_mirror);
      ASSERT_EQ(hit.is_front, expected.is_front);
      ASSERT_NEAR(hit.distance_m, expected.distance_m, 2e-3);
      ASSERT_LT(Length(hit.normal - expected.normal), 1e-3);
      ASSERT_EQ(bvh().Ignoring(ray % 3).Occluded(origin, direction, max_m), expected.found());
      hits += hit.found();
    }
  }
  EXPECT_GT(hits, 3000);
}

TEST_F(TraversalTest, NoRaySlipsThroughTheEdgesOfAClosedBox) {
  const auto box = std::make_shared<MeshGeometry>(BoxMesh({4, 4, 4}));
  Set({{0, {box, {}}}});
  for (int ray = 0; ray < 30000; ++ray) {
    const Vec3 origin = Vec3{2, 2, 2} + Within(1.9f);
    const float along = ray % 5 == 0 ? 4 : Between(0, 4);
    // A corner, an edge or the diagonal of a face.
    const Vec3 target = OnAxis(ray % 3, along, 4, ray % 2 == 0 ? 0 : along);
    ASSERT_TRUE(bvh().Occluded(origin, Normalized(target - origin), 100)) << ray;
    ASSERT_TRUE(embree().Occluded(origin, Normalized(target - origin), 100)) << ray;
  }
}

}  // namespace
}  // namespace earshot
