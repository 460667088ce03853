#pragma once

#include <string>
#include <tuple>

#include "tests/engine/room.h"

namespace earshot {

// Faces the air outside it, as the solids of a level do. A room is one turned inside out.
void AddSolid(MeshData& mesh, const Position& low, const Position& high);
void Flip(MeshData& mesh);
// A sheet across the x axis, from (y0, z0) to (y1, z1), that faces the way of `facing`'s sign.
void AddSheet(MeshData& mesh, double x, double facing, double y0, double z0, double y1, double z1);

Material Lossy(float absorption, float scattering, float loss_db);
// Applies `inner` first.
Transform Compose(const Transform& outer, const Transform& inner);
Transform At(const Position& position);

// Of the paths of one kind.
double EnergyOf(const Heard& heard, PathKind kind, int band = k1kHz);
double TotalOf(const Heard& heard, int band = k1kHz);

// Runs a test upright on Embree, and tilted off every axis on each back end.
class TiltedTest : public testing::TestWithParam<std::tuple<Backend, bool>> {
 protected:
  void SetUp() override { SkipWithoutDevice(Options().backend); }

  [[nodiscard]] static WorldOptions Options(const TraceSettings& trace = {}) {
    return {.trace = trace, .backend = std::get<Backend>(GetParam())};
  }
  // Floors are still nearer to level than walls are.
  [[nodiscard]] static Transform Lean();
  [[nodiscard]] static Room Build(const MeshData& mesh, const Material& material,
                                  const TraceSettings& trace = {}) {
    return {mesh, material, Options(trace), Lean()};
  }
  // Where Lean() takes a direction.
  [[nodiscard]] static Vector Turned(const Vector& direction) {
    return Apply({Lean().linear}, direction);
  }
  static void Put(Room& room, InstanceId id, const MeshData& mesh, const Transform& transform = {},
                  const InstanceTraits& traits = {});
};

#define EARSHOT_TEST_UPRIGHT_AND_TILTED(Suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(                                                                    \
      Backends, Suite,                                                                         \
      testing::Values(std::tuple(Backend::kEmbree, false), std::tuple(Backend::kEmbree, true), \
                      std::tuple(Backend::kCudaHost, true), std::tuple(Backend::kCuda, true)), \
      [](const auto& test) {                                                                   \
        return testing::PrintToString(std::get<Backend>(test.param)) +                         \
               (std::get<bool>(test.param) ? "Tilted" : "");                                   \
      })

}  // namespace earshot
