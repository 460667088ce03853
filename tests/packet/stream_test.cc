// The budget, and what a receiver makes of a bad network.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "tests/packet/link.h"
#include "tests/packet/made_up.h"
#include "tests/packet/measure.h"

namespace earshot {
namespace {

using enum SourceState;

Packet Lone(SourceId id, Tick generation, float db, Tick tick) {
  Packet packet = {.update = tick, .tick = tick};
  AddSource({.id = id, .generation = generation}, {{.energy = Flat(FromDb(db))}}, packet);
  return packet;
}

double LevelDb(const Packet& packet, SourceId id, Tick generation = 0) {
  const HeardSource* source = packet.Find(id, generation);
  return ToDb(source == nullptr ? 0 : EnergyOf(packet, *source, 4));
}

const Path& StraightOf(const Packet& packet, SourceId id) {
  return *std::ranges::find(packet.PathsOf(*packet.Find(id, 0)), 0u, &Path::id);
}

TEST(CompactBudget, HoldsOverEverySecondAtAnyPace) {
  for (const std::uint32_t rate : {8'000, 64'000, 128'000, 400'000}) {
    for (const float frame_s : {1.0f / 30, 0.1f, 0.0f}) {
      MadeUp made_up(rate);
      Packet packet = made_up.Crowd(64);
      Link link = {.bits_per_second = rate};
      std::map<double, double> bits_by = {{link.now_s, 0}};
      for (int frame = 0; link.now_s < 1004; ++frame) {
        link.frame_s = frame_s > 0 ? frame_s : made_up.Between(0.001f, 0.1f);
        made_up.Stir(frame_s == 0.1f ? 3 * frame : frame, packet);
        EXPECT_FALSE(link.Pass(packet).is_stale && link.now_s > 1001);
        const auto before = bits_by.upper_bound(link.now_s - 1);
        const double earlier = before == bits_by.begin() ? 0 : std::prev(before)->second;
        // A second's worth, and the burst.
        ASSERT_LE(link.bits - earlier, 1.14 * rate) << rate << " at " << frame_s;
        bits_by[link.now_s] = link.bits;
      }
      EXPECT_GT(link.bits, 0.8 * 4 * rate);
    }
  }
}

TEST(CompactBudget, TheLoudestAreSentAtEveryChangeAndNoneStarves) {
  MadeUp made_up(1);
  Packet packet = made_up.Crowd(64);
  packet.sources[40].level_db = 110;
  Link link;
  link.Pass(packet, 30);
  std::map<SourceId, int> straights, tails;
  for (int frame = 0; frame < 90; ++frame) {
    const Packet last = link.receiver.packet();
    made_up.Stir(frame, packet);
    const Packet& got = link.Pass(packet);

    for (SourceId id = 0; id < 64; ++id) {
      straights[id] += StraightOf(got, id).delay_s != StraightOf(last, id).delay_s ? 1 : 0;
      tails[id] += got.sources[id].late.onset_s != last.sources[id].late.onset_s ? 1 : 0;
    }
  }
  for (const SourceId id : {40, 0, 1, 2}) {
    EXPECT_GE(straights[id], 87) << id;
    EXPECT_GE(tails[id], 29) << id;
  }
  EXPECT_LT(tails[63], 20);
  EXPECT_GT(link.receiver.packet().sources[40].path_count,
            link.receiver.packet().sources[63].path_count);
  for (SourceId id = 0; id < 64; ++id) {
    EXPECT_GE(tails[id], 2) << id;
    EXPECT_NEAR(LevelDb(link.receiver.packet(), id), LevelDb(packet, id), 1.5) << id;
  }
}

TEST(CompactBudget, ACrowdOfNewcomersDoesNotHoldUpTheLoudest) {
  MadeUp made_up(10);
  Packet packet = made_up.Crowd(1000, 2);
  packet.sources[640].level_db = 86;
  Link link;
  for (int frame = 0; frame < 120; ++frame) {
    made_up.Stir(frame, packet);
    const Packet& got = link.Pass(packet);
    ASSERT_EQ(got.StateOf(640, 0), kHeard);
    if (frame < 15) continue;  // The other loud ones are new too, and are being repeated.
    EXPECT_NEAR(StraightOf(got, 640).delay_s, StraightOf(packet, 640).delay_s, 4e-4) << frame;
  }
  EXPECT_GT(std::ranges::count(link.receiver.packet().sources, true, &HeardSource::has_late), 400);
}

TEST(CompactBudget, TheQuietestAreSentBetweenUpdatesWhenThereAreBitsToSpare) {
  Packet packet = MadeUp(11).Crowd(200, 2);
  Link link;
  for (packet.pass = 0; packet.pass < 120; ++packet.pass) link.Pass(packet);
  for (SourceId id = 0; id < 200; ++id) {
    EXPECT_NEAR(LevelDb(link.receiver.packet(), id), LevelDb(packet, id), 0.5) << id;
  }
}

TEST(CompactBudget, TapsOfLikeStrengthDoNotTakeTurns) {
  MadeUp made_up(8);
  Packet packet = made_up.Crowd(12);
  for (Path& path : packet.paths) path.delay_s = 0.01f + 1e-5f * static_cast<float>(path.id);
  Link link = {.bits_per_second = 64'000};
  std::vector<std::uint32_t> settled;
  for (int frame = 0; frame < 150; ++frame) {
    made_up.Stir(frame, packet);
    for (Path& path : packet.paths) {
      path.energy = Flat(FromDb(path.id <= 1000 ? -10 : -20 + made_up.Between(0, 2.5f)));
    }
    std::vector<std::uint32_t> ids;
    for (const Path& path : link.Pass(packet).paths) ids.push_back(path.id);
    std::ranges::sort(ids);
    if (frame <= 30) settled = ids;
    ASSERT_EQ(ids, settled) << frame;
  }
  EXPECT_LT(settled.size(), packet.paths.size() / 2);
}

TEST(CompactBudget, AStillWorldCostsLittleAndComesToFullDetail) {
  for (const int count : {0, 64}) {
    const Packet packet = MadeUp(2).Crowd(count);
    Link link;
    const Packet settled = link.Pass(packet, 12 * 30);
    ASSERT_EQ(settled.paths.size(), packet.paths.size());
    link.bits = 0;
    for (int frame = 0; frame < 8 * 30; ++frame) ASSERT_FALSE(link.Pass(packet).is_stale);
    EXPECT_LT(link.bits / 8, count == 0 ? 3000 : 0.2 * kDefaultBitsPerSecond);
    for (std::size_t i = 0; i < packet.paths.size(); ++i) {
      const Path& path = link.receiver.packet().paths[i];
      EXPECT_EQ(path.id, settled.paths[i].id);
      EXPECT_EQ(path.delay_s, settled.paths[i].delay_s);
      EXPECT_EQ(path.energy, settled.paths[i].energy);
    }
  }
}

TEST(CompactBudget, WhatIsNewOrSuddenGoesAtOnceAndIsRepeated) {
  for (const bool is_lost : {false, true}) {
    MadeUp made_up(3);
    Packet packet = made_up.Crowd(64);
    Link link = {.bits_per_second = 64'000};
    for (int frame = 0; frame <= 180; ++frame) {
      made_up.Stir(frame, packet);
      if (frame < 180) link.Pass(packet);
    }
    made_up.Add(99, 0, -45, 8, packet);
    const HeardSource& behind_door = packet.sources[50];
    for (std::uint32_t i = 0; i < behind_door.path_count; ++i) {
      for (float& band : packet.paths[behind_door.first_path + i].energy) band *= 0.01f;
    }
    for (float& band : packet.sources[50].late.energy) band *= 0.01f;
    link.Deliver(is_lost ? (link.Send(packet), std::vector<std::string>{}) : link.Send(packet));
    for (int frame = 181; is_lost && frame <= 186; ++frame) {
      made_up.Stir(frame, packet);
      link.Pass(packet);
    }
    for (const SourceId id : {50, 99}) {
      EXPECT_NEAR(LevelDb(link.receiver.packet(), id), LevelDb(packet, id), 1.5) << id << is_lost;
    }
  }
}

TEST(CompactStates, WhatTheBudgetLeavesOutIsShedAndNeverInaudible) {
  MadeUp made_up(4);
  Packet packet = made_up.Crowd(4096, 0);
  Link link;
  for (int frame = 0; frame < 30; ++frame) {
    made_up.Stir(frame, packet);
    const Packet& got = link.Pass(packet);
    for (SourceId id = 0; id < 4096; ++id) ASSERT_NE(got.StateOf(id, 0), kInaudible);
  }
  EXPECT_EQ(link.receiver.packet().StateOf(0, 0), kHeard);
  EXPECT_EQ(link.receiver.packet().StateOf(4095, 0), kShed);
  EXPECT_EQ(link.receiver.packet().StateOf(4096, 0), kInaudible);

  link.bits_per_second = kMaxBitsPerSecond;
  const Packet& got = link.Pass(packet, 10);
  EXPECT_EQ(std::ranges::count(got.sources, kHeard, &HeardSource::state), 4096);
}

TEST(CompactBudget, TheLeastBudgetStillCarriesLongNamesAndRichSources) {
  MadeUp made_up(9);
  Packet packet = {.listener = ~ListenerId{0}, .tick = 0xf000'0000};
  for (SourceId id = 1; id <= 3; ++id)
    made_up.Add(id << 62, 0x7000'0000 + id, -20, kMaxTaps, packet);
  Link link = {.bits_per_second = kMinBitsPerSecond};
  const Packet& got = link.Pass(packet, 90);
  for (const HeardSource& source : packet.sources) {
    EXPECT_NEAR(LevelDb(got, source.id, source.generation),
                LevelDb(packet, source.id, source.generation), 0.5);
  }
}

TEST(CompactStates, ASourceThatCannotKeepUpIsShedWithWhatItHad) {
  MadeUp made_up(5);
  Link link;
  link.Pass(made_up.Crowd(64), 60);
  link.bits_per_second = 16'000;
  for (int frame = 0; frame < 30; ++frame) link.Pass(made_up.Crowd(64));
  const Packet& got = link.receiver.packet();
  EXPECT_GT(std::ranges::count(got.sources, kShed, &HeardSource::state), 10);
  for (const HeardSource& source : got.sources) EXPECT_TRUE(source.has_late);
}

TEST(CompactStates, PendingInaudibleAndStaleAreToldApart) {
  Link link;
  EXPECT_EQ(link.receiver.packet().StateOf(1, 0), kStale);
  const Packet& got = link.Pass(Lone(1, 0, -10, 50));
  EXPECT_EQ(got.StateOf(1, 0), kHeard);
  EXPECT_EQ(got.StateOf(2, 50), kInaudible);
  EXPECT_EQ(got.StateOf(2, 51), kPending);
  EXPECT_FALSE(link.Wait(0.4).is_stale);
  EXPECT_EQ(link.Wait(0.2).StateOf(1, 0), kStale);
  EXPECT_EQ(got.StateOf(2, 50), kStale);
  EXPECT_NEAR(LevelDb(got, 1), -10, 0.1);
  EXPECT_TRUE(link.Wait(60).sources.empty());
  EXPECT_EQ(link.Pass(Lone(1, 0, -10, 2000), 3).StateOf(1, 0), kHeard);
}

TEST(CompactStates, LateDataOfAReusedOrRemovedSourceIsDropped) {
  Link link;
  const auto first = link.Send(Lone(1, 10, 0, 10));
  const auto moved = link.Send(Lone(1, 10, -3, 11));
  const auto reused = link.Send(Lone(1, 12, -60, 12));
  const auto removed = link.Send({.tick = 13});
  link.Deliver(moved);
  EXPECT_NEAR(LevelDb(link.Deliver(first), 1, 10), -3, 0.1);
  link.Deliver(reused);
  const Packet& got = link.Deliver(moved);
  ASSERT_EQ(got.paths.size(), 1u);
  EXPECT_NEAR(LevelDb(got, 1, 12), -60, 0.1);
  link.Deliver(removed);
  EXPECT_TRUE(link.Deliver(reused).sources.empty());
  EXPECT_EQ(got.StateOf(1, 12), kInaudible);
}

// The model is the list of what was audible at each tick.
TEST(CompactStates, NoNetworkMakesAnAudibleSourceInaudibleOrTakesOneBackInTime) {
  for (std::uint32_t seed = 0; seed < 12 && !HasFailure(); ++seed) {
    std::mt19937_64 random(seed);
    const std::uint64_t spacing = seed % 2 == 0 ? 1 : 0x0312'3456'789a'bcdf;
    Link link = {.bits_per_second = seed % 3 == 0 ? 32'000u : 600'000u};
    std::map<SourceId, Tick> live;
    std::vector<std::map<SourceId, Tick>> history = {{}};
    std::multimap<Tick, std::string> in_flight;
    std::map<SourceId, std::pair<Tick, float>> newest;
    Packet packet;
    int current = 0;
    // On the poorest link the roll call takes five seconds to go round, and then may be lost.
    for (Tick tick = 1; tick <= 900; ++tick) {
      for (int i = 0; i < (tick == 1 ? 60 : tick < 300 && tick % 3 == 0 ? 2 : 0); ++i) {
        const SourceId id = random() % 80 * spacing;
        if (random() % 3 == 0) {
          live.erase(id);
        } else {
          live[id] = tick;
        }
      }
      history.push_back(live);
      packet = {.update = 1 + tick / 3, .tick = tick, .pass = tick % 3};
      for (const auto& [id, generation] : live) {
        const float delay_s = 1e-3f * static_cast<float>(std::min(tick, 300u));
        AddSource({.id = id, .generation = generation},
                  {{.delay_s = delay_s, .energy = Flat(0.1f)}}, packet);
      }
      for (const std::string& bytes : link.Send(packet)) {
        const bool is_outage = tick > 100 && tick < 120;
        for (int copy = 0; copy < 2 && !is_outage; ++copy) {
          if (random() % 2 == 0) in_flight.emplace(tick + random() % 6, bytes);
        }
      }
      std::vector<std::string> arrivals;
      while (auto node = in_flight.extract(tick)) arrivals.push_back(node.mapped());
      const Packet& got = link.Deliver(arrivals);

      for (const auto& [id, generation] : history[got.tick]) {
        if (!live.contains(id) || live[id] != generation) continue;
        ASSERT_NE(got.StateOf(id, generation), kInaudible) << seed << " " << tick;
      }
      for (const HeardSource& source : got.sources) {
        if (source.path_count == 0) continue;
        const std::pair now(source.generation, got.PathsOf(source)[0].delay_s);
        ASSERT_GE(now, newest[source.id]);
        newest[source.id] = now;
      }
      current += tick <= 420 && got.tick + 10 >= tick ? 1 : 0;
    }
    EXPECT_GT(current, seed % 6 == 3 ? 60 : 300) << seed;
    std::map<SourceId, Tick> listed;
    for (const HeardSource& source : link.receiver.packet().sources) {
      listed[source.id] = source.generation;
    }
    EXPECT_EQ(listed, live) << seed;
  }
}

TEST(CompactStreams, EachDatagramIsUsableAlone) {
  const Packet packet = MadeUp(6).Crowd(64);
  const std::vector<std::string> datagrams = Link{.bits_per_second = 2'000'000}.Send(packet);
  EXPECT_GT(datagrams.size(), 5u);
  std::size_t heard = 0;
  for (const std::string& bytes : datagrams) {
    const Packet got = Link().Deliver({bytes});
    EXPECT_EQ(got.listener, packet.listener);
    for (const HeardSource& source : packet.sources) {
      EXPECT_NE(got.StateOf(source.id, 0), kInaudible);
      if (got.StateOf(source.id, 0) != kHeard) continue;
      EXPECT_NEAR(LevelDb(got, source.id), LevelDb(packet, source.id), 0.5);
      ++heard;
    }
  }
  EXPECT_EQ(heard, 64u);
}

TEST(CompactStreams, ALateJoinerCatchesUpAndResendMakesThatQuick) {
  const Packet packet = MadeUp(7).Crowd(8);
  for (const bool resends : {false, true}) {
    Link link;
    link.Pass(packet, 300);
    link.receiver = {};
    if (resends) link.sender.Resend();
    const Packet& got = link.Pass(packet, resends ? 1 : 130);
    EXPECT_EQ(got.paths.size(), packet.paths.size());
    EXPECT_EQ(got.StateOf(9, 0), kInaudible);
    EXPECT_GT(got.standing.energy[0], 0);
  }
}

TEST(CompactStreams, ANewServerTakesOverWithoutAGapOrStragglers) {
  Link link;
  Packet two = Lone(1, 0, -10, 5000);
  AddSource({.id = 2}, {{.energy = Flat(0.01f)}}, two);
  link.Pass(two, 100);
  const auto straggler = link.Send(Lone(1, 0, 0, 5001));
  link.Wait(2);

  link.sender = Sender(2);
  const Packet& got = link.Pass({.update = 1, .tick = 5060}, 6);
  EXPECT_EQ(got.update, 1u);
  EXPECT_EQ(got.StateOf(1, 0), kStale);
  EXPECT_NEAR(LevelDb(got, 1), -10, 0.1);
  link.Pass(Lone(1, 0, -30, 5070));
  EXPECT_NEAR(LevelDb(link.Deliver(straggler), 1), -30, 0.1);
  EXPECT_EQ(got.StateOf(1, 0), kHeard);
  EXPECT_EQ(got.StateOf(2, 0), kStale);
  EXPECT_EQ(link.Pass(Lone(1, 0, -30, 5100), 30).StateOf(2, 0), kInaudible);
}

TEST(CompactStreams, AStragglerFromAnUnknownStreamDoesNotEndTheLiveOne) {
  Link link;
  link.Pass(Lone(1, 0, -10, 5), 3);
  link.Deliver(Sender(9).Send(Lone(1, 0, 0, 1), 0));
  EXPECT_NEAR(LevelDb(link.Pass(Lone(1, 0, -10, 5), 60), 1), -10, 0.1);
  EXPECT_EQ(link.receiver.packet().StateOf(1, 0), kHeard);
}

TEST(CompactStreams, OrderHoldsThroughALongMatch) {
  Link link = {.frame_s = 0.1};
  const auto first = link.Send(Lone(1, 0, 0, 1));
  const Packet packet = Lone(1, 0, -10, ~Tick{0});
  for (int i = 0; i < 70'000; ++i) link.Send(packet);
  link.Pass(Lone(1, 0, -20, ~Tick{0}));
  EXPECT_NEAR(LevelDb(link.Deliver(first), 1), -20, 0.1);
}

std::vector<std::string> Shot(SourceId id, Tick generation, float db, Tick tick) {
  const Packet packet = Lone(id, generation, db, tick);
  return {EncodeOneShot(packet, packet.sources[0], kMinOneShotBytes)};
}

TEST(CompactOneShots, NeedNoStreamOutliveItsListAndThenGo) {
  Link link;
  EXPECT_EQ(link.Deliver(Shot(4, 20, -40, 20)).StateOf(4, 20), kHeard);
  const Packet& got = link.Pass(Lone(1, 0, -10, 30), 15 * 30);
  EXPECT_EQ(got.StateOf(4, 20), kHeard);
  EXPECT_NEAR(LevelDb(got, 4, 20), -40, 0.1);
  EXPECT_EQ(link.Pass(Lone(1, 0, -10, 30), 6 * 30).StateOf(4, 20), kInaudible);
}

TEST(CompactOneShots, TheNewerOfAShotAndTheStreamWins) {
  Link link;
  const auto older = link.Send(Lone(4, 20, -10, 21));
  link.Deliver(Shot(4, 20, -40, 25));
  EXPECT_NEAR(LevelDb(link.Deliver(older), 4, 20), -40, 0.1);
  EXPECT_NEAR(LevelDb(link.Deliver(Shot(4, 20, 0, 22)), 4, 20), -40, 0.1);
  EXPECT_NEAR(LevelDb(link.Pass(Lone(4, 20, -20, 26)), 4, 20), -20, 0.1);
  EXPECT_NEAR(LevelDb(link.Deliver(Shot(4, 20, -40, 25)), 4, 20), -20, 0.1);
  link.Deliver(Shot(4, 30, -50, 30));
  EXPECT_NEAR(LevelDb(link.Pass(Lone(4, 20, -25, 29)), 4, 30), -50, 0.1);
}

TEST(CompactOneShots, TheOldestMakeRoom) {
  Link link;
  for (SourceId id = 1500; id > 0; --id) {
    ASSERT_TRUE(link.receiver.Receive(Shot(id, 1, -10, 1)[0], link.now_s).ok());
  }
  const Packet& got = link.Deliver({});
  EXPECT_EQ(got.sources.size(), 1024u);
  EXPECT_EQ(got.sources.back().id, 1024u);
}

}  // namespace
}  // namespace earshot
