#include "tests/engine/tilted.h"

#include <cmath>
#include <utility>

namespace earshot {

void AddSolid(MeshData& mesh, const Position& low, const Position& high) {
  for (int axis = 0; axis < 3; ++axis) {
    const int u = (axis + 1) % 3, v = (axis + 2) % 3;
    for (const bool is_high : {false, true}) {
      const auto corner = [&](bool u_high, bool v_high) {
        Position point = is_high ? high : low;
        point[u] = (u_high ? high : low)[u];
        point[v] = (v_high ? high : low)[v];
        return point;
      };
      AddQuad(mesh, corner(false, false), corner(is_high, !is_high), corner(true, true),
              corner(!is_high, is_high));
    }
  }
}

void Flip(MeshData& mesh) {
  for (auto& triangle : mesh.triangles) std::swap(triangle[1], triangle[2]);
}

void AddSheet(MeshData& mesh, double x, double facing, double y0, double z0, double y1, double z1) {
  if (facing < 0) std::swap(z0, z1);
  AddQuad(mesh, {x, y0, z0}, {x, y1, z0}, {x, y1, z1}, {x, y0, z1});
}

Material Lossy(float absorption, float scattering, float loss_db) {
  Material material = Uniform(absorption, scattering);
  material.transmission_loss_db.fill(loss_db);
  return material;
}

Transform Compose(const Transform& outer, const Transform& inner) {
  Transform both = {.translation_m = Apply(outer, inner.translation_m)};
  for (int i = 0; i < 3; ++i) {
    const Position column =
        Apply({outer.linear}, {inner.linear[0][i], inner.linear[1][i], inner.linear[2][i]});
    for (int row = 0; row < 3; ++row) both.linear[row][i] = column[row];
  }
  return both;
}

Transform At(const Position& position) { return {.translation_m = position}; }

double EnergyOf(const Heard& heard, PathKind kind, int band) {
  double energy = 0;
  for (const Path& path : heard.paths) energy += path.kind == kind ? path.energy[band] : 0;
  return energy;
}

double TotalOf(const Heard& heard, int band) {
  double energy = heard.late.energy[band];
  for (const Path& path : heard.paths) energy += path.energy[band];
  return energy;
}

Transform TiltedTest::Lean() {
  if (!std::get<bool>(GetParam())) return {};
  Transform lean = At({13, -7, 29});
  for (int axis = 0; axis < 3; ++axis) {
    const double angle = axis == 1 ? 0.58 : 0.3 + 0.06 * axis;
    const int u = (axis + 1) % 3, v = (axis + 2) % 3;
    Transform turn;
    turn.linear[u][u] = turn.linear[v][v] = std::cos(angle);
    turn.linear[v][u] = std::sin(angle);
    turn.linear[u][v] = -std::sin(angle);
    lean = Compose(lean, turn);
  }
  return lean;
}

void TiltedTest::Put(Room& room, InstanceId id, const MeshData& mesh, const Transform& transform,
                     const InstanceTraits& traits) {
  EXPECT_EQ(
      room.world().SetInstance(id, Mesh::Create(mesh).value(), Compose(Lean(), transform), traits),
      absl::OkStatus());
}

}  // namespace earshot
