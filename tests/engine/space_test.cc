#include <cmath>

#include "tests/engine/tilted.h"

namespace earshot {
namespace {

class SpaceTest : public TiltedTest {
 protected:
  static constexpr float kScattering = 0.3f;

  static Position In(const Space& space, const Position& point) {
    Position moved;
    for (int i = 0; i < 3; ++i) {
      moved[i] =
          (space.right[i] * point[0] + space.up[i] * point[1] - space.forward[i] * point[2]) /
          space.metres_per_unit;
    }
    return moved;
  }

  // The room and its pair, as a game in that space would give them.
  static Heard HearRoom(const Space& space) {
    MeshData mesh = BoxMesh(kRoomSize);
    for (auto& vertex : mesh.vertices_m) {
      const Position point = In(space, Apply(Lean(), {vertex[0], vertex[1], vertex[2]}));
      for (int i = 0; i < 3; ++i) vertex[i] = static_cast<float>(point[i]);
    }
    WorldOptions options = Options();
    options.space = space;
    Room room({}, Uniform(0.2f, kScattering), options);
    EXPECT_EQ(room.world().SetInstance(0, Mesh::Create(mesh, space.metres_per_unit).value()),
              absl::OkStatus());
    return room.Settle(In(space, Apply(Lean(), kRoomSource)),
                       In(space, Apply(Lean(), kRoomListener)));
  }

  static void ExpectRoom(const Heard& heard) {
    ASSERT_FALSE(heard.paths.empty());
    EXPECT_NEAR(heard.paths[0].delay_s, std::hypot(5, 2) / kSpeed, 2e-6);
    EXPECT_NEAR(Db(heard.paths[0].energy[k1kHz]), -14.62, 0.01);
    EXPECT_EQ(heard.Near(std::hypot(5, 2, 3) / kSpeed, 1e-5).size(), 1);
    EXPECT_NEAR(Db(heard.Reflected()), -2.47, 0.4);
    EXPECT_NEAR(heard.metrics.t30_s[k1kHz], 0.8, 0.04);
  }
};

TEST_P(SpaceTest, EveryEnginesTermsGiveTheSameRoomWithDirectionsInThoseTerms) {
  for (const Space& space : {Space::Unreal(), Space::Unity(), Space::Godot()}) {
    const Heard heard = HearRoom(space);
    ExpectRoom(heard);
    EXPECT_LT(DegreesBetween(heard.paths.at(0).direction, {}, In(space, Turned({-5, 0, -2}))), 0.1);
  }
}

TEST_P(SpaceTest, FlippedWindingAndAMirroredInstanceChangeNothing) {
  MeshData mesh = BoxMesh(kRoomSize);
  Flip(mesh);
  Room room = Build(mesh, Uniform(0.2f, kScattering));
  ExpectRoom(room.Settle(kRoomSource, kRoomListener));
  Put(room, 0, mesh, {{{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, {10, 0, 0}});
  ExpectRoom(room.Settle(kRoomSource, kRoomListener));
}

TEST_P(SpaceTest, ARoomFarFromTheOriginIsExactAndTightWhateverElseTheWorldHolds) {
  Room room = Build(BoxMesh({3, 3, 3}), Uniform(0.2f, kScattering));
  for (const double far : {2e4, -1e5, 1e6}) {
    SCOPED_TRACE(far);
    const Transform place = At({far, 0.1 * far, -0.7 * far});
    Put(room, 1, BoxMesh(kRoomSize), place);
    room.PlaceListener(1, Apply(place, {10.1, 4.1, 8.1}));
    ExpectRoom(room.Settle(Apply(place, kRoomSource), Apply(place, kRoomListener)));
    EXPECT_FALSE(room.Hear(1).audible);
  }
}

EARSHOT_TEST_UPRIGHT_AND_TILTED(SpaceTest);

}  // namespace
}  // namespace earshot
