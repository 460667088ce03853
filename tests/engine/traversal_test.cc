#include <random>

#include "engine/geometry/embree_scene.h"
#include "engine/geometry/mesh_geometry.h"
#include "engine/geometry/scenery.h"
#include "engine/geometry/screen.h"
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

  // As a world does, with its loose instances apart.
  void Set(Scenery& scenery) {
    scenery.Revise({});
    embree_.Set(scenery.layout());
    bvh_.Set(scenery.layout());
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

TEST_F(TraversalTest, TreesThatAreKeptFindWhatATestOfEveryTriangleFinds) {
  const std::shared_ptr<const MeshGeometry> meshes[] = {Soup(2), Soup(5), Soup(60)};
  Scenery scenery;
  int hits = 0, kept = 0;
  for (int step = 0; step < 40; ++step) {
    // A crowd comes, a few keep moving, and now and then another goes, or the largest moves.
    for (int id = 0; id < (step == 3 ? 100 : 3); ++id)
      scenery.Set(id, Instance{meshes[id % 2], AnyTransform()});
    if (step % 7 == 6) scenery.Set(step, std::nullopt);
    if (step % 9 == 1) scenery.Set(500, Instance{meshes[2], AnyTransform()});
    const std::shared_ptr<const Layout> old = scenery.layout();
    Set(scenery);
    const Layout& layout = *scenery.layout();
    kept += layout.IsSettledAs(old.get()) && layout.settled_count > 90;
    for (int ray = 0; ray < 100; ++ray) {
      const Vec3 origin = Within(8), direction = Normalized(Within(1));
      float expected_m = 20;
      for (std::size_t i = 0; i < layout.meshes.size(); ++i) {
        for (std::size_t k = 0; k < layout.meshes[i]->triangle_count(); ++k) {
          std::array<Vec3, 3> corners = layout.meshes[i]->Corners(k);
          for (Vec3& corner : corners) corner = layout.placements[i].Place(corner) - origin;
          const auto [a, b, c] = corners;
          const float u = Dot(Cross(a, b), direction), v = Dot(Cross(b, c), direction);
          const float w = Dot(Cross(c, a), direction), along_m = Dot(Cross(a, b), c) / (u + v + w);
          if (u * v > 0 && v * w > 0 && along_m > 0) expected_m = Min(expected_m, along_m);
        }
      }
      ASSERT_NEAR(embree().Intersect(origin, direction, 20).distance_m, expected_m, 0.01);
      ASSERT_NEAR(bvh().Intersect(origin, direction, 20).distance_m, expected_m, 0.01);
      hits += expected_m < 20;
    }
  }
  EXPECT_GT(hits, 400);
  EXPECT_GT(kept, 20);
}

TEST_F(TraversalTest, AScreenHidesWhatRaysDoNotReach) {
  const std::shared_ptr<const MeshGeometry> meshes[] = {Soup(1500), Soup(300)};
  int hidden = 0, differing = 0;
  for (const int count : {1, 2, 6}) {
    std::map<InstanceId, Instance> instances;
    for (int i = 0; i < count; ++i)
      instances[i] = {meshes[i > 0], count == 1 ? Transform() : AnyTransform()};
    Set(instances);
    for (int place = 0; place < 100; ++place) {
      const Vec3 centre = Within(6), light = centre + Within(1);
      ScreenBlock blocks[64];
      const std::uint32_t size = MakeScreen(embree(), Box{centre, centre}.Padded(1), light, blocks);
      for (int ray = 0; ray < 100; ++ray) {
        const Vec3 point = centre + Within(1);
        const bool is_hidden = !Sees(bvh(), point, light);
        ASSERT_GE(IsScreened(blocks, size, point - light), is_hidden);
        hidden += is_hidden;
        differing += IsScreened(blocks, size, point - light) != is_hidden;
      }
    }
  }
  EXPECT_GT(hidden, 5000);
  EXPECT_LT(differing, 10);  // At the very edges of shadows.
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
    ScreenBlock blocks[2];
    const std::uint32_t size = MakeScreen(embree(), box->bounds().Padded(9), origin, blocks);
    ASSERT_TRUE(IsScreened(blocks, size, (target - origin) * 1.001f)) << ray;
  }
}

}  // namespace
}  // namespace earshot
