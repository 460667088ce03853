#include <oneapi/tbb/parallel_for.h>

#include <atomic>
#include <cmath>
#include <future>
#include <latch>
#include <thread>

#include "proto/try_later.h"
#include "server/compute.h"
#include "server/governor.h"
#include "server/load.h"
#include "tests/cli/folder_test.h"
#include "tests/connection/cable.h"
#include "tests/server/server_fixture.h"

namespace earshot {
namespace {

using absl::StatusCode;
using Work = Scheduler::Seat::Work;

class CpuQuotaTest : public FolderTest {
 protected:
  static void Put(const std::filesystem::path& file, const std::string& text) {
    std::filesystem::create_directories(file.parent_path());
    Write(file, text);
  }
};

TEST_F(CpuQuotaTest, TheTightestAncestorOfVersion2Binds) {
  EXPECT_EQ(CpuQuota("."), INFINITY);
  Put("proc/self/cgroup", "0::/pods/a:b/earshot\n");
  Put("sys/fs/cgroup/pods/a:b/earshot/cpu.max", "max 100000\n");
  EXPECT_EQ(CpuQuota("."), INFINITY);
  Put("sys/fs/cgroup/pods/a:b/cpu.max", "125000 50000\n");
  Put("sys/fs/cgroup/pods/cpu.max", "800000 100000\n");
  EXPECT_EQ(CpuQuota("."), 2.5);
}

TEST_F(CpuQuotaTest, AContainerOfVersion1SeesItsGroupAtTheTop) {
  Put("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/abc\n0::/\n");
  Put("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n");
  Put("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
  Put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  Put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(CpuQuota("."), INFINITY);
  Put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(CpuQuota("."), 1.5);
}

TEST(ComputeTest, TheQuotaSetsTheThreadsUnlessTheyAreGiven) {
  EXPECT_EQ(Compute(0, 1.9).threads(), 1);
  EXPECT_EQ(Compute(0, 0.5).threads(), 1);
  EXPECT_EQ(Compute(3, 0.5).threads(), 3);
  EXPECT_EQ(Compute(3, 0.5).cores(), 0.5);
}

// A world that wants `work_ms` of CPU time in every 100 ms.
struct Simulated {
  int work_ms = 0;
  Claim claim;
  int left_ms = 0;
  int had_ms = 0;
};

// For ten seconds, in steps of 1 ms.
void Simulate(int threads, std::vector<Simulated>& worlds) {
  FairShares shares(threads);
  for (int ms = 0; ms < 10'000; ++ms) {
    std::vector<Claim*> claims;
    for (Simulated& world : worlds) {
      if (ms % 100 == 0) world.left_ms = world.work_ms;
      if (world.left_ms > 0) claims.push_back(&world.claim);
    }
    shares.Deal(claims);
    int running = 0;
    for (Simulated& world : worlds) {
      const int got = world.left_ms > 0 ? world.claim.threads : 0;
      running += got;
      world.left_ms -= got;
      world.had_ms += got;
      world.claim.spent_s += 1e-3 * got;
    }
    ASSERT_LE(running, threads);
  }
}

TEST(FairSharesTest, ASmallWorldGetsAllThatItWantsAndHugeOnesSplitTheRest) {
  std::vector<Simulated> worlds = {{20}, {10'000, {.width = 2}}, {500}, {500}};
  Simulate(2, worlds);
  EXPECT_EQ(worlds[0].had_ms, 2000);
  for (int i = 1; i <= 3; ++i) EXPECT_NEAR(worlds[i].had_ms, 6000, 100);
}

TEST(FairSharesTest, AFloodOfUrgentWorkGetsNoMoreThanItsShare) {
  std::vector<Simulated> worlds = {{500, {.is_urgent = true}}, {500}};
  Simulate(1, worlds);
  EXPECT_NEAR(worlds[1].had_ms, 5000, 200);
}

TEST(FairSharesTest, UrgentWorkComesFirstAndTimeThatNobodyWantedIsNotOwed) {
  FairShares shares(4);
  Claim huge = {.width = 4, .spent_s = 1000}, other = {.width = 4};
  std::vector<Claim*> claims = {&huge};
  shares.Deal(claims);
  EXPECT_EQ(huge.threads, 4);
  huge.is_urgent = true;
  huge.width = 3;
  claims = {&other, &huge};
  shares.Deal(claims);
  EXPECT_EQ(huge.threads, 3);
  EXPECT_EQ(other.threads, 1);
}

TEST(SchedulerTest, UrgentWorkDoesNotWaitForAPauseAndBulkWorkWaitsForIt) {
  Scheduler scheduler(1);
  Scheduler::Seat slow(scheduler), quick(scheduler);
  slow.Occupy([&] {
    slow.Take(Work::kBulk, 1);
    std::latch has_begun(1), may_end(1);
    const std::jthread other([&] {
      quick.Occupy([&] {
        quick.Take(Work::kUrgent, 1);
        has_begun.count_down();
        may_end.wait();
        quick.Release();
      });
    });
    has_begun.wait();
    slow.Nudge();
    EXPECT_FALSE(slow.TryTake(Work::kBulk, 1, Scheduler::Seat::Clock::now() + kPatience));
    may_end.count_down();
    slow.Take(Work::kBulk, 1);
    slow.Release();
  });
}

TEST(SchedulerTest, HelpersGoFromOneWorldToTheNext) {
  Scheduler scheduler(3);
  for (int world = 0; world < 2; ++world) {
    Scheduler::Seat seat(scheduler);
    std::atomic<int> inside = 0;
    seat.Occupy([&] {
      seat.Take(Work::kBulk, 3);
      tbb::parallel_for(0, 3, [&](int) {
        ++inside;
        EXPECT_TRUE(Eventually([&] { return inside == 3; }));
      });
      EXPECT_GT(seat.account().bulk_s, 0);
      seat.Release();
    });
  }
}

class GovernorTest : public testing::Test {
 protected:
  // Returns the thrift after them.
  int Laps(int count, double took_s, double cpu_s = 0.04,
           const UpdateStats& stats = {.work = 400}) {
    for (int i = 0; i < count; ++i) governor_.Record({took_s, cpu_s, 0.1, 0.01}, stats);
    return governor_.BudgetFor(1).thrift;
  }

  Governor governor_{0.1};
};

TEST_F(GovernorTest, ThriftComesOnlyWithLatenessAndGoesAgain) {
  EXPECT_EQ(governor_.BudgetFor(1).work, INFINITY);
  EXPECT_EQ(Laps(1, 2), 0);
  EXPECT_EQ(Laps(60, 0.085), 0);
  EXPECT_EQ(Laps(3, 0.12), Budget::kMaxQuietThrift);
  EXPECT_EQ(Laps(1, 0.12), Budget::kMaxThrift);
  EXPECT_EQ(Laps(10, 0.03), Budget::kMaxThrift - 1);
  EXPECT_EQ(Laps(100, 0.085), 0);
}

TEST_F(GovernorTest, NeitherFillingNorSheddingHidesWhatAWorldNeeds) {
  const UpdateStats filling = {.stages = {{"rays", 0.02}, {"cache_fill", 0.03}},
                               .is_filling = true};
  Laps(10, 0.05, 0.1, filling);
  EXPECT_EQ(governor_.need(), std::nullopt);
  Laps(10, 0.05, 0.1, filling);
  EXPECT_NEAR(governor_.need().value_or(0), 0.5, 1e-6);
  Laps(10, 0.05);
  EXPECT_GT(governor_.BudgetFor(2).work, 2 * governor_.BudgetFor(1).work);
  Laps(100, 0.2, 0.022, {.slowed_pairs = 1, .work = 400});
  EXPECT_NEAR(governor_.need().value_or(0), 0.5, 0.05);
  EXPECT_LT(governor_.BudgetFor(2).work, 400);  // It is not getting those cores.
}

TEST_F(GovernorTest, FillingANewLevelsCachesShedsNothingUnlessItGoesOn) {
  const UpdateStats filling = {.stages = {{"rays", 0.05}, {"cache_fill", 0.1}}, .is_filling = true};
  EXPECT_EQ(Laps(30, 0.15, 0.3, filling), 0);
  EXPECT_EQ(Laps(30, 0.15, 0.3, filling), Budget::kMaxThrift);
}

TEST_F(GovernorTest, OneSlowUpdateDoesNotFillTheServer) {
  Laps(40, 0.05);
  governor_.Record({.took_s = 1, .cpu_s = 2, .since_s = 1}, {});
  EXPECT_LT(governor_.need().value_or(2), 0.8);
}

TEST(LoadTest, ABurstOfWorldsIsTakenAsFarAsThereIsRoom) {
  Load load(4, 0.9);
  std::list<Load::Part> worlds;
  for (const double cores : {0.5, 0.5, 0.8, 0.0}) worlds.emplace_back(load).Set(cores);
  int taken = 0;
  for (; taken < 100 && load.CheckRoom().ok(); ++taken) worlds.emplace_back(load);
  EXPECT_EQ(taken, 3);
  EXPECT_TRUE(IsTryLater(load.CheckRoom()));
  EXPECT_NEAR(worlds.front().Available(), 1.2, 1e-9);
  worlds.pop_front();
  worlds.pop_front();
  worlds.pop_back();
  EXPECT_EQ(load.CheckRoom(), absl::OkStatus());
}

// At 1,000 updates a second, any machine is short of time.
using OverloadTest = ServerFixture;

TEST_F(OverloadTest, OfFiveHundredOneShotsTheLoudestComeFirstAndTheShedWorkIsCounted) {
  Restart({.metrics = kAnyPort, .rate_hz = 1000});
  const auto game = connection_->Drive(Must(connection_->CreateWorld({})));
  ASSERT_TRUE(game->Send(Furnish(0, 2)).ok());
  while (Must(game->Next(kPatience))[0].update < 2) continue;
  constexpr std::size_t kShots = 500;
  WorldEdits spike;
  for (SourceId id = 0; id < kShots; ++id) {
    spike.sources.push_back(
        {.id = id, .position_m = {2, 1.5, 3}, .level_db = 60 + 0.1f * static_cast<float>(id)});
  }
  ASSERT_TRUE(game->Send(spike).ok());
  for (std::size_t heard = 0; heard < kShots;) {
    const Packet packet = Must(game->Next(kPatience))[0];
    heard = packet.sources.size();
    if (heard == 0) continue;
    ASSERT_EQ(packet.sources.front().id, kShots - heard);
    const double metres = std::hypot(5, 2 - 0.5 * static_cast<double>(packet.listener));
    EXPECT_NEAR(PathsDb(packet, kShots - 1, PathKind::kDirect), -20 * std::log10(metres), 0.1);
    EXPECT_TRUE(packet.sources.back().has_late);
  }
  EXPECT_GT(Metric(R"(earshot_shed_pairs_total{kind="waiting"})"), kShots);
  EXPECT_GT(Metric(R"(earshot_shed_pairs_total{kind="slowed"})"), kShots);
}

TEST_F(OverloadTest, AFullServerRefusesNewWorldsButNotItsOwnUntilThereIsRoom) {
  Restart({.rate_hz = 1000, .threads = 1, .limits = {.max_load = 0.1}});
  const WorldConfig spare = {.id = "spare", .lock_step = true, .owner = "game"};
  Must(connection_->CreateWorld(spare));
  const std::string world = Must(connection_->CreateWorld({}));
  const auto game = connection_->Drive(world);
  absl::Status status;
  WorldEdits edits = Furnish(2, 1);
  ASSERT_TRUE(Eventually([&] {
    edits.sources[0].position_m[0] = 5 - edits.sources[0].position_m[0];  // So that it never rests.
    EXPECT_TRUE(game->Send(edits).ok());
    edits = {.sources = {edits.sources[0]}};
    status = connection_->CreateWorld({.id = "new", .lock_step = true}).status();
    return !status.ok() || !connection_->DeleteWorld("new").ok();
  }));
  EXPECT_THAT(status, FailsWith(StatusCode::kResourceExhausted, "--max-load 0.1; try again later"));
  EXPECT_EQ(connection_->CreateWorld(spare).status(), absl::OkStatus());
  ASSERT_TRUE(connection_->DeleteWorld(world).ok());
  EXPECT_TRUE(Eventually([&] { return connection_->CreateWorld({}).ok(); }));
}

TEST_F(OverloadTest, ADrainingServerTakesNoNewWorldAndPlaysOnUntilTheLastEnds) {
  Restart({.limits = {.drain_s = 3600}});
  const std::string world = Must(connection_->CreateWorld({}));
  const auto game = connection_->Drive(world);
  ASSERT_TRUE(game->Send(Furnish(1, 1)).ok());
  Must(game->Sync(kPatience));
  const auto drained = std::async(std::launch::async, [&] { server_->Drain(); });
  absl::Status status;
  EXPECT_TRUE(Eventually([&] {
    status = connection_->CreateWorld({.id = "new"}).status();
    return !status.ok() || !connection_->DeleteWorld("new").ok();
  }));
  EXPECT_THAT(status, FailsWith(StatusCode::kUnavailable, "draining"));
  const std::uint64_t update = Must(game->Next(kPatience))[0].update;
  EXPECT_GT(Must(game->Next(kPatience))[0].update, update);
  EXPECT_EQ(drained.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  EXPECT_TRUE(connection_->DeleteWorld(world).ok());
  EXPECT_EQ(drained.wait_for(kPatience), std::future_status::ready);
}

}  // namespace
}  // namespace earshot
