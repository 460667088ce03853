// An impulse through a server, its compact packets and the renderer, against what the server
// traced.

#include <array>
#include <cmath>
#include <ostream>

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

void PrintTo(const Case& room, std::ostream* out) { *out << room.name; }

using Errors = std::array<double, 3>;

void ExpectSmall(const Errors& errors, int band) {
  EXPECT_NEAR(errors[0], 0, 1) << "level at " << kBandCentresHz[band];
  EXPECT_NEAR(errors[1], 0, 10) << "T30 at " << kBandCentresHz[band];
  EXPECT_NEAR(errors[2], 0, 1.5) << "C80 at " << kBandCentresHz[band];
}

class ImpulseTest : public GameTest, public testing::WithParamInterface<Case> {
 protected:
  Tick tick_ = 0;
};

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

  // Paths interfere, which a traced energy leaves out. As in ISO 3382, low bands are therefore
  // judged by their mean over places.
  constexpr int kPlaces = 8;
  constexpr int kFirstSteadyBand = 5;
  std::array<Errors, kBandCount> means{};
  for (int place = 0; place < kPlaces; ++place) {
    Position ear = room.listener;
    ear[0] -= 0.035 * place * (room.listener[0] - room.source[0]);
    ear[1] += 0.2 * (place % 3);
    ear[2] += 0.3 * (place % 4);
    Player player(ear);
    Settle(player,
           {.sources = {{.id = kSource, .position_m = room.source, .generation = ++tick_}},
            .listeners = {{.listener = {kPlayerId, ear}}}},
           3);
    const Packet traced = Must(connection_->Step(world_, {})).packets.front();
    const RoomMetrics metrics = Must(connection_->Metrics(world_, kPlayerId)).front();
    player.Post(Must(stream_->NextDatagrams(kPatience)).datagrams);
    player.voice.generation = tick_;

    const Signal response = player.Play(Signal{1}, 0.2 + 0.85 * metrics.t30_s[1]);
    const double first_s = traced.paths.front().delay_s + player.latency_s();
    for (int band = 1; band <= 6; ++band) {
      double energy = traced.sources.front().late.energy[band];
      for (const Path& path : traced.paths) energy += path.energy[band];
      const Signal octave = audio::OctaveBand(response, kRate, kBandCentresHz[band]);
      const Errors errors = {
          audio::Decibels(audio::BandEnergy(response, kRate, kBandCentresHz[band]) / energy),
          100 * (audio::T30(octave, kRate) / metrics.t30_s[band] - 1),
          audio::C80(octave, kRate, std::lround(first_s * kRate)) - metrics.c80_db[band]};
      if (band >= kFirstSteadyBand) ExpectSmall(errors, band);
      for (std::size_t i = 0; i < errors.size(); ++i) means[band][i] += errors[i] / kPlaces;
    }
  }
  for (int band = 1; band <= 6; ++band) ExpectSmall(means[band], band);
}

constexpr BandValues kCarpeted = {0.08f, 0.1f, 0.13f, 0.18f, 0.24f, 0.3f, 0.36f, 0.4f};

// The hall's source is high up. Near the floor and far off, its reflection would come within a
// millisecond, and lift the lowest band at every place.
INSTANTIATE_TEST_SUITE_P(
    Rooms, ImpulseTest,
    testing::Values(
        Case{"Rough", {10, 4, 8}, Flat(0.2f), 1, {2, 1.5, 3}, {7, 1.5, 5}},
        Case{"Smooth", {10, 4, 8}, Flat(0.2f), 0.05f, {2, 1.5, 3}, {7, 1.5, 5}},
        Case{"Live", {10, 4, 8}, Flat(0.05f), 0.5f, {2, 1.5, 3}, {7, 1.5, 5}},
        Case{"Office", {6, 2.8, 4.5}, kCarpeted, 0.4f, {1.2, 1.1, 1.7}, {4.1, 1.6, 3}},
        Case{"Hall", {30, 12, 20}, kCarpeted, 0.3f, {6, 6, 8}, {21, 1.5, 13}},
        Case{"NextDoor", {20, 4, 8}, Flat(0.15f), 0.5f, {15, 1.5, 1}, {6, 1.5, 2}, true}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace earshot
