#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/engine/room.h"

namespace earshot {
namespace {

using QueryTest = BackendTest;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

Heard AskAbout(World& world, const Query& query, SourceId source = 0) {
  return Heard::In(world.Ask(query).value().front(), source);
}

TEST_P(QueryTest, AMadeUpPairHasTheRoomsLevelAndDecayWithNoUpdate) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 1), Options());
  const Query query = {.sources = {{0, kRoomSource}}, .listeners = {{0, kRoomListener}}};
  const Heard heard = AskAbout(room.world(), query);
  EXPECT_NEAR(Db(heard.Unreflected()), -14.62, 0.05);  // Scenarios 1 and 4.
  EXPECT_NEAR(Db(heard.Reflected()), -2.67, 0.5);
  EXPECT_NEAR(heard.late.decay_s[k1kHz], 0.8, 0.08);

  MeshData wall;
  AddWall(wall, 5, -1, 5, 9, -1, 5);
  ASSERT_EQ(room.world().SetInstance(1, Mesh::Create(wall).value()), absl::OkStatus());
  EXPECT_FALSE(AskAbout(room.world(), query).audible);
}

TEST_P(QueryTest, AShotInARoomThatNobodyHasBeenInSoundsAsASourceThereWould) {
  MeshData sealed = BoxMesh({20, 4, 8});
  AddWall(sealed, 10, 0, 10, 8, 0, 4);
  Material material = Uniform(0.2f, 0.5f);
  material.transmission_loss_db.fill(40);
  for (const MeshData& mesh : {sealed, TwoRooms()}) {
    WorldOptions options = Options();
    options.spreads_fills = true;
    Room room(mesh, material, options);
    room.PlaceListener(0, {7, 1.5, 7});
    room.Update(2);
    const Heard shot = AskAbout(room.world(), {.sources = {{0, {15, 1.5, 7}}}});
    EXPECT_THAT(room.world().packets().front().sources, testing::IsEmpty());
    const Heard settled = room.Settle({15, 1.5, 7}, {7, 1.5, 7});
    EXPECT_NEAR(Db(shot.Unreflected()), Db(settled.Unreflected()), 0.5);
    EXPECT_NEAR(Db(shot.Reflected()), Db(settled.Reflected()), 2);
  }
}

TEST_P(QueryTest, WarmPairsComeFromTheUpdateAndTheOthersAreTraced) {
  Room room(BoxMesh(kRoomSize), Uniform(0.2f, 1), Options());
  World& world = room.world();
  ASSERT_EQ(world.SetListener({2, kRoomListener}), absl::OkStatus());
  room.PlaceSource(5, kRoomSource);
  ASSERT_EQ(world.SetSource({.id = 6, .position_m = kRoomSource, .muted = true}), absl::OkStatus());
  ASSERT_EQ(world.SetSource({.id = 7, .position_m = kRoomSource, .level_db = 0}), absl::OkStatus());
  room.Update(2);
  room.PlaceSource(7, kRoomSource);  // It was too quiet to be kept.

  const std::vector<Packet> packets = world
                                          .Ask({.sources = {{1, kRoomSource}},
                                                .source_ids = {7, 6, 5},
                                                .listeners = {{3, kRoomListener}, {1, {70, 1, 1}}},
                                                .listener_ids = {2}})
                                          .value();
  ASSERT_THAT(packets, ElementsAre(Field(&Packet::listener, 1), Field(&Packet::listener, 2),
                                   Field(&Packet::listener, 3)));
  EXPECT_THAT(packets[0].sources, testing::IsEmpty());
  for (const Packet& packet : {packets[1], packets[2]}) {
    EXPECT_TRUE(std::ranges::is_sorted(packet.sources, {}, &HeardSource::id));
    for (const SourceId id : {1, 5, 6, 7}) {
      EXPECT_NEAR(Db(Heard::In(packet, id).Reflected()), -2.67, 0.5) << id;
    }
  }
  EXPECT_EQ(Heard::In(packets[1], 5).late.energy, room.Hear(2, 5).late.energy);
}

TEST_P(QueryTest, AMadeUpSourceOfTheWorldsOwnGenerationIsThatSourceAsItIsNow) {
  MeshData mesh = BoxMesh(kRoomSize);
  AddBox(mesh, {1, 0.5, 2}, {3, 2.5, 4});
  Room room(mesh, Uniform(0.2f, 1), Options());
  World& world = room.world();
  room.PlaceListener(0, kRoomListener);
  Source open = {.id = 0, .position_m = {5, 1.5, 6}, .generation = 3};
  Source boxed = {.id = 1, .position_m = kRoomSource, .generation = 3};
  for (const Source& source : {open, boxed}) ASSERT_EQ(world.SetSource(source), absl::OkStatus());
  room.Update(1);
  open.position_m[0] = 6;
  boxed.position_m[0] = 3.5;
  const Packet packet = world.Ask({.sources = {open, boxed}}).value().front();
  EXPECT_EQ(Heard::In(packet, 0).late.energy, room.Hear().late.energy);
  EXPECT_NEAR(Db(Heard::In(packet, 0).Unreflected()), -3.01, 0.1);
  EXPECT_TRUE(Heard::In(packet, 1).audible);
}

// The other world gets the same edits between its updates.
TEST_P(QueryTest, WhatHappensInAnUpdatesPausesDoesNotDisturbIt) {
  Room busy(TwoRooms(), Uniform(0.3f, 0.7f), Options()),
      calm(TwoRooms(), Uniform(0.3f, 0.7f), Options());
  std::mt19937 random(3);
  std::uniform_real_distribution<double> x(0.5, 9.5), z(0.5, 7.5);
  MeshData hut;
  AddBox(hut, {30, 0, 0}, {34, 3, 4});
  const auto place = [&](Room& room, int step) {
    room.PlaceSource(0, {15 + 0.2 * step, 1.5, 1});
    room.PlaceListener(0, {7, 1.5, 1 + 0.2 * step});
    ASSERT_EQ(room.world().SetInstance(1, Mesh::Create(hut).value(),
                                       {.translation_m = {5.0 * step, 0, 0}}),
              absl::OkStatus());
  };
  place(busy, 0);
  for (int step = 0; step < 2; ++step) {
    place(calm, step);
    calm.Update(1);
    int pauses = 0;
    const absl::Status status = busy.world().Update([&] {
      ++pauses;
      place(busy, step + 1);
      EXPECT_EQ(busy.world().PassDirect().size(), step);
      const Position source = {x(random), 1.5, z(random)}, listener = {x(random), 2.5, z(random)};
      const Heard heard = AskAbout(
          busy.world(),
          {.sources = {{0, source}, {1, {32 + 5.0 * step, 1, 2}}}, .listeners = {{0, listener}}});
      EXPECT_NEAR(Db(heard.Unreflected()), -20 * std::log10(Distance(source, listener)), 1.5);
      EXPECT_NEAR(Db(heard.Reflected()), -4, 3);
    });
    ASSERT_EQ(status, absl::OkStatus());
    EXPECT_GE(pauses, 3);
    EXPECT_NEAR(Db(busy.Hear().Unreflected()), Db(calm.Hear().Unreflected()), 0.1);
    EXPECT_NEAR(Db(busy.Hear().Reflected()), Db(calm.Hear().Reflected()), 1);
  }
}

EARSHOT_TEST_ON_EVERY_BACKEND(QueryTest);

TEST(QueryInputTest, ABadEntryFailsTheQueryByName) {
  const std::unique_ptr<World> world = World::Create({}).value();
  const auto refuses = [&](const Query& query, absl::StatusCode code, const char* words) {
    const absl::Status status = world->Ask(query).status();
    EXPECT_EQ(status.code(), code) << status;
    EXPECT_THAT(std::string(status.message()), HasSubstr(words));
  };
  using enum absl::StatusCode;
  refuses({.sources = {{4, {0, NAN, 0}}}}, kInvalidArgument, "source 4");
  refuses({.sources = {{4}, {4}}}, kInvalidArgument, "source 4 is in the query twice");
  refuses({.sources = {{.id = 4, .directivity = "kazoo", .forward = {1, 0, 0}}}}, kNotFound,
          "kazoo");
  refuses({.source_ids = {9}}, kNotFound, "unknown source id 9");
  refuses({.listener_ids = {9}}, kNotFound, "unknown listener id 9");
  refuses({.listeners = std::vector<Listener>(257)}, kResourceExhausted, "257 listeners");
  refuses({.sources = std::vector<Source>(200), .listeners = std::vector<Listener>(200)},
          kResourceExhausted, "40000 pairs");
  EXPECT_THAT(world->Ask({.sources = {{4}}}).value(), testing::IsEmpty());
}

}  // namespace
}  // namespace earshot
