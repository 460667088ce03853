// An impulse through a server, its compact packets and the renderer, against what the server
// traced.

#include <cmath>
#include <string>

#include "packet/mesh_builder.h"
#include "tests/scenarios/game.h"

namespace earshot {
namespace {

struct Case {
  const char* name;
  Position size;
  BandValues absorption;
  float scattering;
  Position source;
  Position listener;
  bool has_doorway = false;  // Half way along x.
};

class ImpulseTest : public GameTest, public testing::WithParamInterface<Case> {};

TEST_P(ImpulseTest, HasTheLevelDecayAndClarityThatWereTraced) {
  const Case& room = GetParam();
  MeshData mesh;
  AddBox(mesh, {0, 0, 0}, room.size);
  if (room.has_doorway) {
    const auto [x, y, z] = room.size;
    AddWall(mesh, x / 2, 0, x / 2, z / 2 - 0.5, 0, y);
    AddWall(mesh, x / 2, z / 2 - 0.5, x / 2, z / 2 + 0.5, 2, y);
    AddWall(mesh, x / 2, z / 2 + 0.5, x / 2, z, 0, y);
  }
  Material material = Uniform(0, room.scattering);
  material.absorption = room.absorption;
  Open(mesh, material, room.listener, true);
  Player player(room.listener);
  Settle(player, {.sources = {{kSource, room.source}}});
  const Packet traced = Must(connection_->Step(world_, {})).packets.front();
  const RoomMetrics metrics = Must(connection_->Metrics(world_, kPlayerId)).front();
  player.Post(Must(stream_->NextDatagrams(kPatience)).datagrams);

  const Signal response = player.Play(Signal{1}, 0.3 + metrics.t30_s[1]);
  const double first_s = traced.paths.front().delay_s + player.latency_s();
  double worst[3] = {};
  for (int band = 1; band <= 6; ++band) {
    SCOPED_TRACE(kBandCentresHz[band]);
    double energy = traced.sources.front().late.energy[band];
    for (const Path& path : traced.paths) energy += path.energy[band];
    const Signal octave = audio::OctaveBand(response, kRate, kBandCentresHz[band]);
    const double errors[3] = {
        audio::Decibels(audio::BandEnergy(response, kRate, kBandCentresHz[band]) / energy),
        100 * (audio::T30(octave, kRate) / metrics.t30_s[band] - 1),
        audio::C80(octave, kRate, std::lround(first_s * kRate)) - metrics.c80_db[band]};
    EXPECT_NEAR(errors[0], 0, 1) << "level";
    EXPECT_NEAR(errors[1], 0, 10) << "T30";
    EXPECT_NEAR(errors[2], 0, 1.5) << "C80";
    for (int i = 0; i < 3; ++i) worst[i] = std::max(worst[i], std::abs(errors[i]));
  }
  RecordProperty("level_db", std::to_string(worst[0]));
  RecordProperty("t30_percent", std::to_string(worst[1]));
  RecordProperty("c80_db", std::to_string(worst[2]));
}

constexpr BandValues kCarpeted = {0.08f, 0.1f, 0.13f, 0.18f, 0.24f, 0.3f, 0.36f, 0.4f};

INSTANTIATE_TEST_SUITE_P(
    Rooms, ImpulseTest,
    testing::Values(
        Case{"Rough", {10, 4, 8}, Flat(0.2f), 1, {2, 1.5, 3}, {7, 1.5, 5}},
        Case{"Smooth", {10, 4, 8}, Flat(0.2f), 0.05f, {2, 1.5, 3}, {7, 1.5, 5}},
        Case{"Live", {10, 4, 8}, Flat(0.05f), 0.5f, {2, 1.5, 3}, {7, 1.5, 5}},
        Case{"Office", {6, 2.8, 4.5}, kCarpeted, 0.4f, {1.2, 1.1, 1.7}, {4.1, 1.6, 3}},
        Case{"Hall", {30, 12, 20}, kCarpeted, 0.3f, {6, 1.7, 8}, {21, 1.5, 13}},
        Case{"NextDoor", {20, 4, 8}, Flat(0.15f), 0.5f, {15, 1.5, 1}, {6, 1.5, 2}, true}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace earshot
