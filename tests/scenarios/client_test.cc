// Scenarios 22 to 27, on the audio that a player renders from real compact packets.

#include <cmath>
#include <random>

#include "engine/world.h"
#include "packet/compact/sender.h"
#include "packet/mesh_builder.h"
#include "tests/scenarios/game.h"

namespace earshot {
namespace {

using audio::Decibels;
using audio::Energy;

constexpr Position kEar = {7, 1.5, 5};

// Room(), and its like beyond the wall at x = 10.
MeshData Neighbours() {
  MeshData mesh;
  AddBox(mesh, {0, 0, 0}, {20, 4, 8});
  AddWall(mesh, 10, 0, 10, 8, 0, 4);
  return mesh;
}

// A hut round the source, whose walls reflect nothing.
MeshData Hut() {
  MeshData mesh;
  AddBox(mesh, {-2, -2, -2}, {2, 2, 2});
  return mesh;
}

TEST_F(GameTest, NoiseThroughAWallIsMuffledNotOnlyQuieter) {
  Material wall = Uniform(1, 0);
  wall.transmission_loss_db = {20, 20, 20, 35, 35, 50, 50, 50};
  Open(Hut(), wall, {4, 0, 0});
  Player player({4, 0, 0});
  Settle(player, {.sources = {{kSource}}}, 1);
  const Signal noise = Noise(kRate);
  const Signal heard = Run(player, noise, 12);
  for (int band = 0; band < kBandCount; ++band) {
    const auto near_centre = [&](const Signal& signal) {
      return audio::EnergyBetween(signal, kRate, 0.95 * kBandCentresHz[band],
                                  1.05 * kBandCentresHz[band]);
    };
    EXPECT_NEAR(Decibels(near_centre(heard) / near_centre(noise)),
                -wall.transmission_loss_db[band] - 12.04, 2)
        << kBandCentresHz[band];
  }
}

enum class Way : std::uint8_t { kStreamed, kMuted, kMadeUp };

// The shot is in the next room. The reference is a source that has long been there.
TEST_F(GameTest, AShotBehindAWallIsRightFromItsFirstBlock) {
  const Signal shot = Noise(kRate / 20);
  const Source gun = {.id = kSource, .position_m = {14, 1.5, 3}, .level_db = 140, .generation = 1};
  const auto open = [&] { Open(Neighbours(), Uniform(0.3f, 0.5f, 40), kEar); };
  open();
  Player settled(kEar);
  settled.voice.generation = 1;
  Settle(settled, {.sources = {gun}});
  const Signal expected = Run(settled, shot, 3);
  const double arrival_s = std::hypot(7, 2) / kSpeedOfSound + settled.latency_s();
  const auto first_block = [&](const Signal& signal) {
    return Energy(Between(signal, 0, arrival_s + 512.0 / kRate));
  };
  EXPECT_NEAR(Decibels(first_block(expected) / Energy(std::span(shot).first(512))), -40 - 17.2, 3);

  for (const Way way : {Way::kStreamed, Way::kMuted, Way::kMadeUp}) {
    for (const double round_trip_s : {0.0, 0.05, 0.15}) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(way) << " at " << round_trip_s);
      open();
      Player player(kEar);
      player.voice = {.source = kSource, .generation = 1, .position = gun.position_m};
      Source warm = gun;
      warm.muted = way == Way::kMuted;
      player.Post(Step(way == Way::kMadeUp ? WorldEdits{} : WorldEdits{.sources = {warm}}),
                  round_trip_s / 2);
      Run(player, {}, 2, round_trip_s / 2);
      if (way != Way::kStreamed) {
        // The answer comes with the sound event, however long that takes.
        EXPECT_NE(player.state(), SourceState::kHeard);
        const Query query =
            way == Way::kMuted ? Query{.source_ids = {kSource}} : Query{.sources = {gun}};
        player.Post({Must(connection_->Query(world_, query)).at(0).one_shot});
      }
      const Signal heard = Run(player, shot, 3, round_trip_s / 2);
      EXPECT_NEAR(Decibels(first_block(heard) / first_block(expected)), 0, 1);
      EXPECT_NEAR(Decibels(Energy(heard) / Energy(expected)), 0, 3);
    }
  }
}

TEST_F(GameTest, AShotInTheOpenKeepsItsAttackWhileItsDataIsOnTheWay) {
  const Signal shot = Noise(kRate / 20);
  for (const double round_trip_s : {0.0, 0.05, 0.15}) {
    Open({}, {}, {});
    Player player({});
    Run(player, {}, 2);
    player.voice = {.source = kSource, .generation = 5, .position = Position{0, 0, -4}};
    EXPECT_EQ(player.state(), SourceState::kPending);
    player.Post(Step({.sources = {{.id = kSource, .position_m = {0, 0, -4}, .generation = 5}}}),
                round_trip_s);
    const Signal heard = player.Play(shot, 0.3);
    EXPECT_EQ(player.state(), SourceState::kHeard);
    const double arrival_s = 4 / kSpeedOfSound + player.latency_s();
    for (const double length_s : {0.002, 0.05}) {
      EXPECT_NEAR(Decibels(Energy(Between(heard, 0, arrival_s + length_s)) /
                           Energy(Between(shot, 0, length_s))),
                  -12.04, 1)
          << round_trip_s;
    }
  }
}

// Scenario 4's room: reflections at -2.67 dB, and a decay time of 0.8 s.
TEST_F(GameTest, WithTheServiceDownASoundStillPlaysInItsRoom) {
  Open(Room(), Uniform(0.2f, 1), kEar);
  Player player(kEar);
  Run(player, {}, 5);
  server_.reset();
  player.Play({}, 1);
  player.voice.position = {2, 1.5, 3};
  EXPECT_EQ(player.state(), SourceState::kStale);
  const Signal response = player.Play(Signal{1}, 1.2);
  EXPECT_NEAR(Decibels(audio::BandEnergy(response, kRate, 1000)), -2.4, 1.5);
  EXPECT_NEAR(audio::T30(audio::OctaveBand(response, kRate, 1000), kRate), 0.8, 0.15);
}

TEST_F(GameTest, AReusedIdStartsClean) {
  MeshData far;
  AddBox(far, {48, -2, -2}, {52, 2, 2});
  const Signal tone = Tone(1000, kRate);
  for (const bool has_generations : {true, false}) {
    for (const float loss_db : {kOpaqueDb, 20.0f}) {
      SCOPED_TRACE(testing::Message() << has_generations << " through " << loss_db);
      Open(far, Uniform(1, 0, loss_db), {});
      Player player({});
      player.voice.position = {1, 0, 0};
      Settle(player, {.sources = {{kSource, {1, 0, 0}}}}, 1);
      const std::vector<std::string> straggler = Step({.sources = {{kSource, {1, 0, 0.1}}}});
      EXPECT_NEAR(Peak(Run(player, tone, 3)), 1, 0.1);

      const Tick generation = has_generations ? 9 : 0;
      player.voice = {.source = kSource, .generation = generation, .position = Position{50, 0, 0}};
      player.Post(
          Step({.sources = {{.id = kSource, .position_m = {50, 0, 0}, .generation = generation}}}),
          0.075);
      for (const double late_s : {0.02, 0.15, 0.4}) player.Post(straggler, late_s);
      const Signal heard = Run(player, tone, 8, 0.075);
      const auto after = Between(heard, player.latency_s() + 0.01, 0.8);
      if (loss_db == kOpaqueDb) {
        EXPECT_LT(Peak(after), 1e-5);
        EXPECT_EQ(player.state(), SourceState::kInaudible);
      } else {
        EXPECT_NEAR(Peak(after), 0.002, 0.0004);
        EXPECT_NEAR(PitchHz(Between(heard, 0.16, 0.3)), 1000, 1);
      }
    }
  }
}

TEST_F(GameTest, AShotStillArrivesAfterItsSourceIsRemoved) {
  Open({}, {}, {});
  Player player({});
  Settle(player, {.sources = {{kSource, {150, 0, 0}}}}, 1);
  const Signal shot = Noise(kRate / 20);
  player.Play(shot, 0.1);
  player.Post(Step({.removed_sources = {kSource}}));
  EXPECT_NEAR(Decibels(Energy(Run(player, {}, 6)) / Energy(shot)), -43.5, 0.5);
  EXPECT_EQ(Peak(Run(player, shot, 6)), 0);
}

TEST_F(GameTest, AnOldOneShotDoesNotCarryASourceThroughWalls) {
  const Signal tone = Tone(1000, 3 * kRate);
  for (const bool was_muted : {false, true}) {
    Open(Hut(), Uniform(1, 0), {6, 0, 0});
    Player player({6, 0, 0});
    Settle(player, {.sources = {{.id = kSource, .position_m = {4, 0, 0}, .muted = was_muted}}}, 2);
    player.Post({Must(connection_->Query(world_, {.source_ids = {kSource}})).at(0).one_shot});
    EXPECT_NEAR(Peak(Between(Run(player, tone, was_muted ? 25 : 1), was_muted ? 2.4 : 0,
                             was_muted ? 2.5 : 0.1)),
                0.5, 0.05);
    Settle(player, {.sources = {{kSource}}}, 4);
    EXPECT_EQ(Peak(Run(player, tone, 2)), 0) << was_muted;
  }
}

TEST_F(GameTest, ARespawnBringsNoBurstThroughTheWalls) {
  Open(Hut(), Uniform(1, 0, 40), {4, 0, 0});
  Player player({4, 0, 0});
  player.voice.position = Position{};
  Settle(player, {.sources = {{kSource}}}, 1);
  const Signal tone = Tone(1000, kRate);
  const float muffled = Peak(Run(player, tone, 3));
  player.MoveTo({40, 0, 0});
  player.Post(Step({.listeners = {{.listener = {kPlayerId, {40, 0, 0}}}}}), 0.25);
  EXPECT_LT(Peak(Run(player, tone, 5, 0.25)), 1.1 * muffled);
}

TEST_F(GameTest, APlayerWhoJoinsLateSoonHearsWhatStandsStill) {
  Open({}, {}, {});
  Step({.sources = {{kSource, {2, 0, 0}}}});
  for (int step = 0; step < 90; ++step) Step();
  Player player({});
  EXPECT_NEAR(Peak(Run(player, Tone(1000, kRate), 5)), 0.5, 0.05);
}

// The engine runs in this process, so that its direct passes keep time with the audio.
TEST(PassingToneTest, HasNoZipperNoiseOverABadNetwork) {
  const auto place = [](double time_s) { return Position{30 * (time_s - 2), 0, -2}; };
  const std::unique_ptr<World> world = Must(World::Create({}));
  ASSERT_EQ(world->SetAtmosphere({.absorbs = false}), absl::OkStatus());
  ASSERT_EQ(world->SetListener({kPlayerId}), absl::OkStatus());
  Sender sender(1);
  std::vector<std::vector<std::string>> sent;
  for (int pass = 0; pass < 120; ++pass) {
    ASSERT_EQ(world->SetSource({kSource, place(pass / 30.0)}), absl::OkStatus());
    ASSERT_EQ(pass % 3 == 0 ? world->Update() : absl::OkStatus(), absl::OkStatus());
    sent.push_back(sender.Send(world->PassDirect().front(), pass / 30.0));
  }

  const Signal tone = Tone(1000, 4 * kRate);
  std::mt19937 random(25);
  std::uniform_real_distribution<double> uniform;
  for (const std::size_t block : {64, 480, 1024}) {
    for (const int mode : {0, 1, 2, 3}) {
      const bool doppler = mode < 2, knows_position = mode % 2 == 1;
      SCOPED_TRACE(testing::Message() << "block " << block << ", mode " << mode);
      Player player({});
      player.voice.controls.doppler = doppler;
      for (std::size_t pass = 0; pass < sent.size(); ++pass) {
        if (uniform(random) > 0.05) player.Post(sent[pass], pass / 30.0 + 0.03 * uniform(random));
      }
      Signal heard;
      while (heard.size() + block <= tone.size()) {
        if (knows_position) player.voice.position = place(std::floor(60 * player.now_s()) / 60);
        const Signal part =
            player.Play(std::span(tone).subspan(heard.size()), 1.0 * block / kRate, block);
        heard.insert(heard.end(), part.begin(), part.end());
      }
      EXPECT_LT(OutsideDb(Between(heard, 0.5, 3.9), 800, 1250), -60);
      EXPECT_NEAR(PitchHz(Between(heard, 0.7, 1.6)), doppler ? 1096 : 1000, doppler ? 5 : 0.5);
      EXPECT_NEAR(PitchHz(Between(heard, 2.8, 3.8)), doppler ? 920 : 1000, doppler ? 5 : 0.5);
    }
  }
}

TEST_F(GameTest, BadPacketsDoNoHarmAndTheNextGoodOneRecovers) {
  Open(Room(), Uniform(0.2f, 1), kEar);
  const Signal noise = Noise(2 * kRate);
  Player player(kEar);
  EXPECT_EQ(Peak(player.Play(noise, 0.1)), 0);
  Settle(player, {.sources = {{kSource, {2, 1.5, 3}}}}, 5);
  const double expected = Energy(Between(Run(player, noise, 10), 0.5, 1));

  std::mt19937 random(26);
  const std::string good = Step({.sources = {{kSource, {2, 1.5, 3.01}}}}).at(0);
  for (std::size_t size = 0; size < good.size(); ++size) {
    std::string shuffled = good;
    std::ranges::shuffle(shuffled, random);
    player.Post({good.substr(0, size), shuffled}, 0.001 * static_cast<double>(size % 200));
  }
  EXPECT_NEAR(Decibels(Energy(Run(player, noise, 5)) / expected), 0, 1);
  EXPECT_EQ(player.refused, 2 * good.size());

  // Well-formed datagrams of nonsense, as from a server that has gone wrong and is then replaced.
  Sender broken(7);
  for (const float decay_s : {0.0f, -0.0f, NAN}) {
    Packet packet = PacketOf({FlatPath(NAN, NAN)}, FlatLate(decay_s));
    packet.listener = kPlayerId;
    player.Post(broken.Send(packet, player.now_s(), kMaxBitsPerSecond));
    EXPECT_LT(Peak(player.Play(noise, 0.3)), 5);
  }
  Open(Room(), Uniform(0.2f, 1), kEar);
  Settle(player, {.sources = {{kSource, {2, 1.5, 3}}}}, 0);
  EXPECT_NEAR(Decibels(Energy(Between(Run(player, noise, 10), 0.5, 1)) / expected), 0, 1);
}

// Scenario 1's room: the floor's tap comes 2.27 ms after the direct sound, from 5.39 m.
TEST_F(GameTest, DesignersStayInCharge) {
  Open(Room(), Uniform(0.2f, 0.05f), kEar);
  std::vector<std::string> datagrams = Step({.sources = {{kSource, {2, 1.5, 3}}}});
  double latency_s = 0;
  const auto respond = [&](const VoiceControls& controls) {
    Player player(kEar);
    player.voice.controls = controls;
    player.Post(datagrams);
    latency_s = player.latency_s();
    return player.Play(Signal{1}, 1);
  };
  const Signal plain = respond({}), prompt = respond({.travel_delay = false});
  for (const double offset_s : {0.0, 0.00227, 0.00572}) {
    const auto around = [&](const Signal& signal, double delay_s) {
      return Energy(Between(signal, latency_s + delay_s - 0.0003, latency_s + delay_s + 0.0003));
    };
    EXPECT_GT(Decibels(around(prompt, offset_s)), -20);
    EXPECT_NEAR(Decibels(around(prompt, offset_s) / around(plain, 0.01569 + offset_s)), 0, 0.5);
  }

  const Signal curved = respond({.roll_off = {{{{0, 1}, {10, 0}}}, 2}});
  const double gain_db = 20 * std::log10((1 - 0.5385) * 5.385);
  for (const auto& [from_s, to_s] :
       {std::pair(0.0, 0.02), std::pair(0.02, 0.04), std::pair(0.15, 1.0)}) {
    EXPECT_NEAR(
        Decibels(Energy(Between(curved, from_s, to_s)) / Energy(Between(plain, from_s, to_s))),
        gain_db, 0.1);
  }
}

}  // namespace
}  // namespace earshot
