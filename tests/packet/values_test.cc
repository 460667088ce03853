// What one datagram carries, and what it must not.

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <set>

#include "absl/strings/escaping.h"
#include "fuzz/receiver_fuzz.h"
#include "packet/compact/frame.h"
#include "tests/packet/link.h"
#include "tests/packet/made_up.h"
#include "tests/packet/measure.h"

namespace earshot {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

void ExpectSameEnergy(const BandValues& got, const BandValues& sent) {
  for (int band = 0; band < kBandCount; ++band) {
    EXPECT_NEAR(ToDb(got[band]), ToDb(sent[band]), 0.5) << "band " << band;
  }
}

void ExpectSameTail(const LateReverb& got, const LateReverb& sent) {
  EXPECT_NEAR(got.onset_s, sent.onset_s, 2e-4);
  ExpectSameEnergy(got.energy, sent.energy);
  ExpectSameEnergy(got.slow_energy, sent.slow_energy);
  for (int band = 0; band < kBandCount; ++band) {
    EXPECT_NEAR(got.decay_s[band], sent.decay_s[band], 0.03 * sent.decay_s[band]);
    EXPECT_NEAR(got.slow_decay_s[band], sent.slow_decay_s[band], 0.03 * sent.slow_decay_s[band]);
  }
  EXPECT_NEAR(got.SpreadDegrees(), sent.SpreadDegrees(), 3);
  if (got.direction != Direction{}) {
    EXPECT_LT(DegreesBetween(got.direction, sent.direction), 3);
  }
}

void ExpectSameLevel(const Packet& got, const Packet& sent, double tolerance_db = 0.5) {
  ASSERT_EQ(got.sources.size(), 1u);
  for (int band = 0; band < kBandCount; ++band) {
    EXPECT_NEAR(ToDb(EnergyOf(got, got.sources[0], band)),
                ToDb(EnergyOf(sent, sent.sources[0], band)), tolerance_db);
  }
}

Packet AsOneShot(const Packet& packet, std::size_t max_bytes) {
  const std::string bytes = EncodeOneShot(packet, packet.sources[0], max_bytes);
  EXPECT_LE(bytes.size(), max_bytes);
  return Link().Deliver({bytes});
}

TEST(CompactValues, QuantisationStaysUnderWhatCanBeHeard) {
  MadeUp made_up(1);
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    const float start_s = trial % 3 == 0 ? made_up.Between(0, 100) : 0;
    const float step_db = trial % 2 == 0 ? 1 : 14;
    std::vector<Path> paths;
    for (int i = 0; i < 1 + trial % kMaxPathsPerSource; ++i) {
      paths.push_back(
          {static_cast<std::uint32_t>(i * 510), static_cast<PathKind>(trial % 2 + (i == 0 ? 0 : 2)),
           start_s + 0.003f * static_cast<float>(i) + made_up.Between(0, 0.002f),
           made_up.AnyDirection(), made_up.Spectrum(made_up.Between(-70, 10), step_db)});
      paths.back().energy[7 - trial % 4] *= trial % 5 == 0 ? 0.0f : 1.0f;
    }
    LateReverb late = made_up.Tail(made_up.Between(-70, 0), start_s + 0.02f);
    for (int band = 0; band < trial % 9; ++band) {
      late.decay_s[band] = 0.05f * std::pow(600.0f, made_up.Between(0, 1));
      late.slow_energy[band] = late.energy[band] * made_up.Between(0.001f, 0.9f);
      late.slow_decay_s[band] = made_up.Between(3, 30);
    }
    Packet sent = {.open_air = {made_up.Between(0, 1), made_up.AnyDirection(0.6f)},
                   .standing = made_up.Tail(-12, 0.004f)};
    AddSource({.has_late = true, .late = late}, paths, sent);

    const Packet got = Link().Pass(sent);
    ASSERT_EQ(got.paths.size(), sent.paths.size());
    std::set<std::uint32_t> ids;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      EXPECT_TRUE(ids.insert(got.paths[i].id).second);
      EXPECT_EQ(got.paths[i].id == 0, i == 0);
      EXPECT_EQ(got.paths[i].kind, paths[i].kind);
      EXPECT_NEAR(got.paths[i].delay_s, paths[i].delay_s, i == 0 ? 4e-6 : 2e-5);
      EXPECT_LT(DegreesBetween(got.paths[i].direction, paths[i].direction), i == 0 ? 1 : 2);
      ExpectSameEnergy(got.paths[i].energy, paths[i].energy);
    }
    ExpectSameTail(got.sources[0].late, late);
    ExpectSameTail(got.standing, sent.standing);
    EXPECT_NEAR(got.open_air.openness, sent.open_air.openness, 0.002);
    EXPECT_LT(DegreesBetween(got.open_air.direction, sent.open_air.direction), 3);
  }
}

TEST(CompactValues, CountersNamesAndUnityComeBackExactly) {
  for (const std::uint64_t big : {std::uint64_t{2}, std::uint64_t{1} << 32, ~std::uint64_t{0}}) {
    const auto tick = static_cast<Tick>(big - 1);
    Packet sent = {
        .listener = big, .update = big, .tick = tick, .pass = tick, .speed_m_per_s = 331.37f};
    AddSource({.id = 0, .generation = tick / 3}, {{.direction = {0, 0, -1}, .energy = Flat(1)}},
              sent);
    AddSource({.id = big, .generation = tick - 1}, {{.energy = Flat(1)}}, sent);
    const Packet got = Link().Pass(sent);
    EXPECT_EQ(got.listener, big);
    EXPECT_EQ(got.update, big);
    EXPECT_EQ(got.tick, tick);
    EXPECT_EQ(got.pass, tick);
    EXPECT_EQ(got.speed_m_per_s, 331.37f);
    EXPECT_EQ(got.StateOf(0, tick / 3), SourceState::kHeard);
    EXPECT_EQ(got.StateOf(big, tick - 1), SourceState::kHeard);
    ASSERT_EQ(got.paths.size(), 2u);
    EXPECT_EQ(got.paths[0].energy, Flat(1));
    EXPECT_EQ(got.paths[0].direction, (Direction{0, 0, -1}));
    EXPECT_EQ(got.paths[1].direction, Direction{});
    EXPECT_FALSE(got.sources[0].has_late);
    EXPECT_EQ(got.standing.energy, BandValues{});
  }
}

// Players' builds outlive servers'. These bytes were also read by a decoder written from the docs.
TEST(CompactValues, BytesOfVersion1KeepTheirMeaning) {
  const Packet got = Link().Deliver(
      {absl::HexStringToBytes("01efbeadde170b0342b1e073a0e151c60000aa4366e0cf7f0a400b24cdf4d7ccfec8"
                              "b21e4111241414a0cb492fff4f6f9ec52c92dcc63a6e53ab02748ca968731d2dc93d"
                              "10aff9914639863ca18f2d12538249ffffffff9f7f3433f8ff1150111b2968c1")});
  EXPECT_EQ(got.update, 12'345u);
  EXPECT_EQ(got.tick, 9000u);
  EXPECT_EQ(got.StateOf(SourceId{1} << 40, 3), SourceState::kHeard);
  EXPECT_EQ(got.StateOf(6, 0), SourceState::kInaudible);
  ASSERT_NE(got.Find(5, 8990), nullptr);
  ExpectSameTail(got.sources[0].late, {0.04f,
                                       {0.03f, 0.03f, 0.03f, 0.03f, 0.02f, 0.02f, 0.01f, 0.01f},
                                       {2, 2, 1.8f, 1.5f, 1.5f, 1.2f, 1, 0.6f},
                                       {0.3f, 0, 0},
                                       {0.003f, 0.003f, 0.003f, 0.003f},
                                       {6, 6, 5, 5}});
  ASSERT_EQ(got.paths.size(), 4u);
  ExpectSameEnergy(got.paths[0].energy, {1e-2f, 1e-2f, 1e-3f, 1e-3f, 1e-4f, 1e-5f, 1e-6f, 0});
  EXPECT_NEAR(got.paths[0].delay_s, 0.025, 4e-6);
  EXPECT_EQ(got.paths[1].kind, PathKind::kDiffracted);
  EXPECT_NEAR(got.paths[2].delay_s, 0.05, 2e-5);
  EXPECT_LT(DegreesBetween(got.paths[2].direction, {-0.48f, -0.6f, -0.64f}), 2);
}

TEST(CompactValues, FoldingKeepsTheLevelAndNearlyTheClarity) {
  MadeUp made_up(2);
  for (int trial = 0; trial < 100 && !HasFailure(); ++trial) {
    Packet sent;
    made_up.Add(3, 0, -20, kMaxTaps, sent);
    sent.sources[0].has_late = trial % 4 != 0;
    for (const std::size_t max_bytes : {64, 100, 200}) {
      const Packet got = AsOneShot(sent, max_bytes);
      EXPECT_LT(got.paths.size(), sent.paths.size());
      EXPECT_EQ(got.sources[0].has_late, sent.sources[0].has_late);
      ExpectSameLevel(got, sent);
      if (!sent.sources[0].has_late || max_bytes < 100) continue;
      const double start_s = sent.paths[0].delay_s;
      // 1 dB can just be heard (ISO 3382-1).
      EXPECT_NEAR(C80Db(got, got.sources[0], 3, start_s), C80Db(sent, sent.sources[0], 3, start_s),
                  1);
    }
  }
}

TEST(CompactValues, FaintReflectionsBringATailForwardOnlyAsFarAsClarityNeeds) {
  const auto with_faint_tap = [](float onset_s, float late_db) {
    Packet packet = {.noise_floor_db = 20};
    AddSource({.has_late = true, .late = {onset_s, Flat(FromDb(late_db)), Flat(0.5f)}},
              {{0, PathKind::kDirect, 0.1f, {1, 0, 0}, Flat(FromDb(-50))},
               {1, PathKind::kReflected, 0.11f, {0, 1, 0}, Flat(FromDb(-61))}},
              packet);
    return packet;
  };
  const Packet sent = with_faint_tap(0.16f, -62);
  const Packet got = AsOneShot(sent, 200);
  EXPECT_EQ(got.paths.size(), 1u);
  EXPECT_NEAR(C80Db(got, got.sources[0], 4, 0.1), C80Db(sent, sent.sources[0], 4, 0.1), 0.3);
  EXPECT_NEAR(AsOneShot(with_faint_tap(0.5f, -45), 200).sources[0].late.onset_s, 0.5, 1e-3);
}

TEST(CompactValues, TheSmallestOneShotHasTheLevelAndDecayWhateverItsName) {
  MadeUp made_up(3);
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    Packet sent = {.tick = 0xf000'0000, .speed_m_per_s = 340};
    made_up.Add(~SourceId{0}, 0x7000'0000, -30, 16, sent);
    const Packet got = AsOneShot(sent, kMinOneShotBytes);
    EXPECT_EQ(got.StateOf(~SourceId{0}, 0x7000'0000), SourceState::kHeard);
    EXPECT_EQ(got.speed_m_per_s, 340);
    ExpectSameLevel(got, sent);
    for (int band = 0; band < kBandCount; ++band) {
      EXPECT_NEAR(got.sources[0].late.decay_s[band] / sent.sources[0].late.decay_s[band], 1, 0.03);
    }
  }
}

// At 80 dB over a floor of 20, a gain of -60 dB can just be heard.
Packet RoundACorner(const Path& straight, float others_db, bool has_late) {
  Packet packet = {.noise_floor_db = 20};
  AddSource(
      {.id = 5, .has_late = has_late, .late = {0.09f, Flat(FromDb(-63)), Flat(1), {0.3f, 0, 0}}},
      {straight,
       {1, PathKind::kDiffracted, 0.07f, {1, 0, 0}, Flat(FromDb(others_db))},
       {2, PathKind::kReflected, 0.08f, {0, 1, 0}, Flat(FromDb(others_db))}},
      packet);
  return packet;
}

TEST(CompactSecrets, AFaintStraightPathLeavesItsEnergyAndNoOtherTrace) {
  const BandValues faint = Flat(FromDb(-60.5f));
  for (const float others_db : {-55.0f, -62.0f}) {
    for (const bool has_late : {false, true}) {
      const Packet here =
          RoundACorner({0, PathKind::kTransmitted, 0.01f, {0, 0, 1}, faint}, others_db, has_late);
      const Packet there =
          RoundACorner({0, PathKind::kTransmitted, 0.06f, {-1, 0, 0}, faint}, others_db, has_late);
      EXPECT_EQ(Link().Send(here), Link().Send(there));
      EXPECT_EQ(EncodeOneShot(here, here.sources[0], 200),
                EncodeOneShot(there, there.sources[0], 200));
      const Packet got = Link().Pass(here);
      EXPECT_EQ(got.paths.size(), others_db > -60 ? 2u : 0u);
      ExpectSameLevel(got, here);
    }
  }
}

TEST(CompactSecrets, InaudibleSourcesAndLevelsLeaveNoTrace) {
  Packet plain = {.noise_floor_db = 20};
  MadeUp(4).Add(1, 0, -20, 4, plain);
  Packet more = plain;
  more.sources[0].level_db = 95;
  MadeUp(5).Add(2, 0, -70, 4, more);
  EXPECT_EQ(Link().Send(plain), Link().Send(more));

  const Packet got = Link().Deliver({EncodeOneShot(more, more.sources[1], 1200)});
  EXPECT_EQ(got.StateOf(2, 0), SourceState::kInaudible);
  EXPECT_TRUE(got.paths.empty());
  EXPECT_FALSE(got.sources[0].has_late);
}

TEST(CompactDamage, CutShuffledOrFlippedBytesAreRefusedAndChangeNothing) {
  Link link;
  MadeUp made_up(6);
  link.Pass(made_up.Crowd(2, 2));
  const std::string good = link.Send(made_up.Crowd(3, 2)).at(0);
  link.Deliver({});
  std::mt19937 random(1);
  std::vector<std::string> damaged = {good + '\0', std::string(5000, 'x'), std::string(40, '\0')};
  for (std::size_t i = 0; i < good.size(); ++i) {
    damaged.push_back(good.substr(0, i));
    std::ranges::shuffle(damaged.emplace_back(good), random);
    damaged.emplace_back(good)[i] = static_cast<char>(good[i] ^ (1 << (i % 8)));
  }
  for (const std::string& bytes : damaged) {
    EXPECT_TRUE(absl::IsInvalidArgument(link.receiver.Receive(bytes, link.now_s)));
  }
  std::string later = good.substr(0, good.size() - compact::kChecksumBytes);
  later[0] = 2;
  EXPECT_TRUE(absl::IsUnimplemented(link.receiver.Receive(compact::Seal(later), link.now_s)));
  EXPECT_TRUE(absl::IsInvalidArgument(link.receiver.Receive(good, kNan)));
  EXPECT_FALSE(link.receiver.Refresh(link.now_s));
  EXPECT_EQ(link.Deliver({good}).sources.size(), 3u);
  EXPECT_TRUE(link.receiver.Receive(good, link.now_s).ok());
  EXPECT_FALSE(link.receiver.Refresh(link.now_s));
}

TEST(CompactDamage, AnyPacketMakesDatagramsThatCanBeRead) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<float> odd = {kNan, kInfinity, -kInfinity, 0, -0.0f, -1, 3e38f, 1e-42f, 1e-19f};
  std::mt19937 random(2);
  MadeUp made_up(7);
  Link link;
  for (int trial = 0; trial < 600 && !HasFailure(); ++trial) {
    const auto spoil = [&](auto& floats) {
      for (std::size_t at = 0; at < sizeof floats; at += sizeof(float)) {
        if (random() % (2 + trial % 20) != 0) continue;
        std::memcpy(reinterpret_cast<char*>(&floats) + at, &odd[random() % odd.size()],
                    sizeof(float));
      }
    };
    Packet packet = made_up.Crowd(4, trial % 60);
    packet.pass = trial % 3;
    for (Path& path : packet.paths) {
      path.id = random() % 8 == 0 ? random() % 3 : path.id;
      path.kind = static_cast<PathKind>(random() % 6);
      spoil(path.delay_s), spoil(path.direction), spoil(path.energy);
    }
    for (HeardSource& source : packet.sources) {
      source.id = random() % 6;
      source.first_path += random() % 16 == 0 ? random() : 0;
      spoil(source.late), spoil(source.level_db);
    }
    spoil(packet.standing), spoil(packet.open_air);
    spoil(packet.speed_m_per_s), spoil(packet.noise_floor_db);
    link.bits_per_second = trial % 100 < 50 ? 0 : ~0u;
    link.Deliver(link.sender.Send(packet, odd[trial % odd.size()]));
    link.Pass(packet);
    AsOneShot(packet, kMinOneShotBytes);
  }
  link.bits_per_second = kDefaultBitsPerSecond;
  const Packet good = made_up.Crowd(1);
  ExpectSameLevel(link.Pass(good, 3), good);
}

TEST(CompactDamage, TheFuzzTargetPassesOnSeededMutations) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 1500; ++trial) {
    std::vector<std::uint8_t> input;
    const auto add = [&](std::uint64_t byte) { input.push_back(static_cast<std::uint8_t>(byte)); };
    for (int step = 0; step < 20; ++step) {
      const std::uint64_t length = random() % 3;
      add(random() & (random() % 8 == 0 ? 0xff : 0x68));
      add(random()), add(random()), add(length);
      for (std::uint64_t i = 0; i < length; ++i) add(1 << (random() % 8));
    }
    ASSERT_EQ(LLVMFuzzerTestOneInput(input.data(), input.size()), 0);
  }
}

}  // namespace
}  // namespace earshot
