#include "tests/engine/room.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace earshot {

MeshData BoxMesh(const Position& size) {
  MeshData mesh;
  AddBox(mesh, {0, 0, 0}, size);
  return mesh;
}

MeshData Ground(double half_width) {
  const double w = half_width;
  MeshData mesh;
  AddQuad(mesh, {-w, 0, -w}, {w, 0, -w}, {w, 0, w}, {-w, 0, w});
  return mesh;
}

MeshData TwoRooms() {
  MeshData mesh = BoxMesh({20, 4, 8});
  AddWall(mesh, 10, 0, 10, 3.5, 0, 4);
  AddWall(mesh, 10, 3.5, 10, 4.5, 2, 4);
  AddWall(mesh, 10, 4.5, 10, 8, 0, 4);
  return mesh;
}

Transform Tilt() {
  return {.linear = {{{0.36, 0.48, -0.8}, {-0.8, 0.6, 0}, {0.48, 0.64, 0.6}}},
          .translation_m = {13, -7, 29}};
}

Material Uniform(float absorption, float scattering) {
  Material material;
  material.absorption.fill(absorption);
  material.scattering.fill(scattering);
  return material;
}

double Db(double energy) { return 10 * std::log10(energy); }

double Distance(const Position& a, const Position& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

double DegreesBetween(const Direction& direction, const Position& from, const Position& to) {
  double dot = 0;
  for (int i = 0; i < 3; ++i) dot += direction[i] * (to[i] - from[i]);
  const double length = std::hypot(direction[0], direction[1], direction[2]);
  return std::acos(std::min(dot / (length * Distance(from, to)), 1.0)) * 180 / std::numbers::pi;
}

Heard Heard::In(const Packet& packet, SourceId source) {
  const auto heard = std::ranges::find(packet.sources, source, &HeardSource::id);
  if (heard == packet.sources.end()) return {};
  const auto paths = packet.PathsOf(*heard);
  return {true, {paths.begin(), paths.end()}, heard->has_late, heard->late};
}

double Heard::Unreflected(int band) const {
  double energy = 0;
  for (const Path& path : paths)
    energy += path.kind != PathKind::kReflected ? path.energy[band] : 0;
  return energy;
}

double Heard::Reflected(int band) const {
  double energy = has_late ? late.energy[band] : 0;
  for (const Path& path : paths)
    energy += path.kind == PathKind::kReflected ? path.energy[band] : 0;
  return energy;
}

std::vector<Path> Heard::Near(double delay_s, double tolerance_s) const {
  std::vector<Path> near = paths;
  std::erase_if(near, [&](const Path& p) { return std::fabs(p.delay_s - delay_s) > tolerance_s; });
  return near;
}

Room::Room(const MeshData& mesh, const Material& material, const WorldOptions& options,
           const Transform& transform)
    : world_(World::Create(options).value()), transform_(transform) {
  EXPECT_EQ(world_->SetInstance(0, Mesh::Create(mesh).value(), transform), absl::OkStatus());
  EXPECT_EQ(world_->SetMaterials({.others = material}), absl::OkStatus());
  EXPECT_EQ(world_->SetAtmosphere({.absorbs = false}), absl::OkStatus());
}

void Room::PlaceSource(SourceId id, const Position& position) {
  EXPECT_EQ(world_->SetSource({id, Apply(transform_, position)}), absl::OkStatus());
}

void Room::PlaceListener(ListenerId id, const Position& position) {
  EXPECT_EQ(world_->SetListener({id, Apply(transform_, position), -100}), absl::OkStatus());
}

void Room::Update(int count) {
  for (int i = 0; i < count; ++i) {
    ASSERT_EQ(world_->Update(), absl::OkStatus());
    ASSERT_EQ(world_->stats().device_fault, "");
  }
}

Heard Room::Hear(ListenerId listener, SourceId source) const {
  const std::vector<RoomMetrics> metrics = world_->Metrics(listener).value();
  const Packet& packet = *std::ranges::find(world_->packets(), listener, &Packet::listener);
  Heard heard = Heard::In(packet, source);
  if (heard.audible) {
    heard.metrics = metrics[std::ranges::find(packet.sources, source, &HeardSource::id) -
                            packet.sources.begin()];
  }
  return heard;
}

Heard Room::Settle(const Position& source, const Position& listener) {
  PlaceSource(0, source);
  PlaceListener(0, listener);
  Update();
  return Hear();
}

void SkipWithoutDevice(Backend backend) {
  // A world that leaves the GPU at once has none. A wrong GPU must fail, not be skipped.
  if (backend != Backend::kCuda) return;
  const std::unique_ptr<World> world = World::Create({.backend = backend}).value();
  ASSERT_EQ(world->Update(), absl::OkStatus());
  if (!world->stats().device_fault.empty()) GTEST_SKIP() << world->stats().device_fault;
}

void PrintTo(Backend backend, std::ostream* out) {
  *out << (backend == Backend::kEmbree ? "Embree"
           : backend == Backend::kCuda ? "Cuda"
                                       : "CudaHost");
}

}  // namespace earshot
