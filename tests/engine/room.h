#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "engine/geometry/layout.h"
#include "engine/world.h"
#include "packet/mesh_builder.h"

namespace earshot {

inline constexpr int k1kHz = 4;
inline constexpr double kSpeed = 343.2;

// The room of most tests, and its usual pair.
inline constexpr Position kRoomSize = {10, 4, 8};
inline constexpr Position kRoomSource = {2, 1.5, 3};
inline constexpr Position kRoomListener = {7, 1.5, 5};

MeshData BoxMesh(const Position& size);
MeshData Ground(double half_width);
// Two rooms of kRoomSize in a row along x, with a 1 x 2 m doorway between them.
MeshData TwoRooms();

// A rotation that lines up with no axis.
Transform Tilt();

Material Uniform(float absorption, float scattering);
double Db(double energy);
double Distance(const Position& a, const Position& b);
double DegreesBetween(const Direction& direction, const Position& from, const Position& to);

// What a packet says of one source.
struct Heard {
  // With no metrics.
  static Heard In(const Packet& packet, SourceId source = 0);

  [[nodiscard]] double Unreflected(int band = k1kHz) const;
  [[nodiscard]] double Reflected(int band = k1kHz) const;  // Taps and late reverb.
  [[nodiscard]] std::vector<Path> Near(double delay_s, double tolerance_s) const;

  bool audible = false;
  std::vector<Path> paths;
  bool has_late = false;
  LateReverb late;
  RoomMetrics metrics;
};

// A world of one mesh and one material, with no air absorption and no noise floor to speak of.
class Room {
 public:
  Room(const MeshData& mesh, const Material& material, const WorldOptions& options,
       const Transform& transform = {});

  void PlaceSource(SourceId id, const Position& position);
  void PlaceListener(ListenerId id, const Position& position);
  void Update(int count = 10);
  [[nodiscard]] Heard Hear(ListenerId listener = 0, SourceId source = 0) const;
  // Places pair 0, runs ten updates and hears it.
  Heard Settle(const Position& source, const Position& listener);

  World& world() { return *world_; }

 private:
  std::unique_ptr<World> world_;
  Transform transform_;
};

// Skips the test if the back end needs a GPU and there is none.
void SkipWithoutDevice(Backend backend);

// Runs a test on every back end that this machine has.
class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override { SkipWithoutDevice(GetParam()); }
  [[nodiscard]] static WorldOptions Options(const TraceSettings& trace = {}) {
    return {.trace = trace, .backend = GetParam()};
  }
};

void PrintTo(Backend backend, std::ostream* out);

#define EARSHOT_TEST_ON_EVERY_BACKEND(Suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(Backends, Suite,                                                       \
                           testing::Values(Backend::kEmbree, Backend::kCudaHost, Backend::kCuda), \
                           testing::PrintToStringParamName())

}  // namespace earshot
