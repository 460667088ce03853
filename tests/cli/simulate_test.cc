#include <chrono>
#include <cmath>
#include <csignal>
#include <string>
#include <thread>

#include "gmock/gmock.h"
#include "nlohmann/json.hpp"
#include "server/server.h"
#include "tests/cli/command_test.h"

namespace earshot {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr int k1kHz = 4;
constexpr int k8kHz = 7;

class SimulateTest : public CommandTest {
 protected:
  static json Pairs(const std::string& arguments) {
    const Outcome outcome = RunJob("simulate --json " + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out).at("pairs");
  }

  static json DirectPath(const std::string& arguments) {
    return Pairs(arguments).at(0).at("paths").at(0);
  }
};

TEST_F(SimulateTest, FreeFieldHasOnlyTheDirectPath) {
  const json pair = Pairs("empty.obj --no-air").at(0);
  const double distance_m = std::hypot(5, 2);
  EXPECT_EQ(pair["audible"], true);
  ASSERT_EQ(pair["paths"].size(), 1);
  const json& path = pair["paths"][0];
  EXPECT_EQ(path["kind"], "direct");
  EXPECT_NEAR(path["delay_s"], distance_m / kSpeedOfSound, 1e-5);
  EXPECT_NEAR(path["direction"][0], -5 / distance_m, 1e-4);
  EXPECT_NEAR(path["direction"][2], -2 / distance_m, 1e-4);
  EXPECT_NEAR(path["gain_db"][k8kHz], -20 * std::log10(distance_m), 0.01);
  EXPECT_TRUE(pair["late"].is_null());
  EXPECT_TRUE(pair["metrics"]["t30_s"][k1kHz].is_null());
}

TEST_F(SimulateTest, TheAtmosphereSetsSpeedAndAbsorption) {
  Write("l.txt", "102 1.5 3\n");
  const json path = DirectPath("empty.obj --temperature 10 --humidity 70");
  EXPECT_NEAR(path["delay_s"], 100 / (kSpeedOfSound * std::sqrt(283.15 / 293.15)), 1e-4);
  EXPECT_NEAR(path["gain_db"][k8kHz], -40 - 11.7, 0.3);  // ISO 9613-1 gives 117 dB/km.
}

TEST_F(SimulateTest, TheNoiseFloorIsZeroDecibels) {
  // 80 dB at 1 m falls to 0 dB at 10 km.
  Write("s.txt", "8000 0 0\n12000 0 0\n");
  const json pairs = Pairs("empty.obj --no-air");
  EXPECT_EQ(pairs.at(0)["audible"], true);
  EXPECT_EQ(pairs.at(1)["audible"], false);
}

TEST_F(SimulateTest, ADiffuseRoomDecaysAsEyringPredicts) {
  const json pair = Pairs("room.obj --absorption 0.2 --scattering 1 --no-air").at(0);
  const double eyring_s = 0.161 * (10 * 4 * 8) / (-2 * (40 + 32 + 80) * std::log(0.8));
  // The spread of free paths lengthens the decay by 5%; the rest is for sampling noise.
  EXPECT_NEAR(pair["metrics"]["t30_s"][k1kHz], eyring_s, 0.15 * eyring_s);
  EXPECT_NEAR(pair["late"]["decay_s"][k1kHz], eyring_s, 0.15 * eyring_s);
}

TEST_F(SimulateTest, EveryPairIsListedAndSealedOnesAreInaudible) {
  Write("s.txt", "-5 1.5 3\n2 1.5 3\n");
  Write("l.txt", "7 1.5 5\n-9 1.5 3\n");
  const json pairs = Pairs("room.obj --absorption 0.1 --taps 2 --updates 2");
  ASSERT_EQ(pairs.size(), 4);
  EXPECT_EQ(pairs[0], json::parse(R"({"listener": 0, "source": 0, "audible": false, "paths": [],
                                      "late": null, "metrics": null})"));
  EXPECT_EQ(pairs[1]["source"], 1);
  EXPECT_EQ(pairs[1]["paths"].size(), 1 + 2);
  EXPECT_EQ(pairs[2]["listener"], 1);
  EXPECT_EQ(pairs[2]["audible"], true);
  EXPECT_EQ(pairs[3]["audible"], false);
}

TEST_F(SimulateTest, TheMaterialsFileComesBeforeTheFlags) {
  // Only the floor reflects, and not at 8 kHz. Its scattering comes from the flag.
  Write("m.csv", "name,a1000,a8000\nrug,0.5,1\nmarble,0,0\n");
  const std::string job = "room.obj --materials m.csv --absorption 1 --scattering 0 --no-air";
  const json paths = Pairs(job).at(0)["paths"];
  ASSERT_EQ(paths.size(), 2);
  EXPECT_EQ(paths[1]["kind"], "reflected");
  EXPECT_NEAR(paths[1]["gain_db"][k1kHz], 10 * std::log10(0.5 / (25 + 9 + 4)), 0.1);
  EXPECT_TRUE(paths[1]["gain_db"][k8kHz].is_null());
  EXPECT_THAT(ErrorsSoFar(),
              HasSubstr("warning: m.csv, line 3: no surface in the scene is named \"marble\""));
}

TEST_F(SimulateTest, AWallTransmitsOnlyIfItIsGivenALoss) {
  Write("s.txt", "-3 1.5 5\n");  // Outside, 10 m away.
  const std::string job = "room.obj --no-air --updates 1 ";
  const json path = DirectPath(job + "--transmission-loss 25");
  EXPECT_EQ(path["kind"], "transmitted");
  EXPECT_NEAR(path["gain_db"][k1kHz], -20 - 25, 0.1);
  EXPECT_EQ(Pairs(job + "--scattering 0.5").at(0)["audible"], false);

  Write("m.csv", "name,tl1000,tl8000\nwall,10,40\n");
  const json gain_db = DirectPath(job + "--transmission-loss 25 --materials m.csv")["gain_db"];
  EXPECT_NEAR(gain_db[k1kHz], -20 - 10, 0.1);
  EXPECT_NEAR(gain_db[k8kHz], -20 - 40, 0.1);
  Write("m.csv", "name,a500\nwall,0.5\nrug,0.5\n");
  EXPECT_EQ(Pairs(job + "--transmission-loss 25 --materials m.csv").at(0)["audible"], false);
}

TEST_F(SimulateTest, WallsSaysHowFacesAddUp) {
  Write("s.txt", "-5 1.5 5\n");
  Write("l.txt", "15 1.5 5\n");
  Write("slab.obj",
        "v 0 -90 -90\nv 0 90 -90\nv 0 90 90\nv 0 -90 90\nv 3 -90 -90\nv 3 90 -90\nv 3 90 90\n"
        "v 3 -90 90\nf 4 3 2 1\nf 5 6 7 8\n");
  const std::string job = "slab.obj --no-air --updates 1 --transmission-loss 10 --walls ";
  const double free_field_db = -20 * std::log10(20);
  EXPECT_NEAR(DirectPath(job + "auto")["gain_db"][k1kHz], free_field_db - 20, 0.1);
  EXPECT_NEAR(DirectPath(job + "solids")["gain_db"][k1kHz], free_field_db - 10, 0.1);
}

TEST_F(SimulateTest, SurfacesMayBeIgnoredOrCovered) {
  Write("m.csv", "name,a500,s500\nfelt,1,0\n");
  const json paths = Pairs(
                         "room.obj --absorption 0 --scattering 0 --no-air --materials m.csv "
                         "--ignore WALL --layer rug felt 0.75")
                         .at(0)["paths"];
  ASSERT_EQ(paths.size(), 2);
  EXPECT_NEAR(paths[1]["gain_db"][k1kHz], 10 * std::log10(0.25 / (25 + 9 + 4)), 0.1);
  EXPECT_THAT(ErrorsSoFar(), testing::Not(HasSubstr("warning")));
}

TEST_F(SimulateTest, SourcesHaveALevelARangeAndADirectivity) {
  Write("s.txt", "-3 1.5 5\n");  // 10 m to the left.
  const auto audible = [](const std::string& flags) {
    return Pairs("empty.obj --no-air " + flags).at(0)["audible"] == true;
  };
  EXPECT_TRUE(audible("--source-level 22 --source-range 11"));
  EXPECT_FALSE(audible("--source-level 18"));
  EXPECT_FALSE(audible("--noise-floor 62"));
  EXPECT_FALSE(audible("--source-range 9"));
  const std::string job = "empty.obj --no-air --directivity cardioid";
  EXPECT_NEAR(DirectPath(job)["gain_db"][k1kHz], -20 + 20 * std::log10(0.5), 0.1);
  EXPECT_NEAR(DirectPath(job + " --source-forward 1 0 0")["gain_db"][k1kHz], -20, 0.1);
  EXPECT_LT(DirectPath(job + " --source-forward -1,0,0")["gain_db"][k1kHz], -40);
}

TEST_F(SimulateTest, ASpaceSetsTheUnitsOfEveryFile) {
  Write("s.txt", "0 500 150\n");
  Write("l.txt", "0 -500 150\n");
  Write("ground.obj", "v -900 -900 0\nv 900 -900 0\nv 900 900 0\nv -900 900 0\nf 1 2 3 4\n");
  const std::string job = "ground.obj --space unreal --absorption 0 --scattering 0";
  const json paths = Pairs(job).at(0)["paths"];
  EXPECT_NEAR(paths.at(0)["delay_s"], 10 / kSpeedOfSound, 1e-5);
  EXPECT_NEAR(paths.at(0)["direction"][1], 1, 1e-4);
  EXPECT_NEAR(paths.at(1)["delay_s"], std::hypot(10, 3) / kSpeedOfSound, 1e-5);
  const std::string table = RunJob("simulate " + job).out;
  EXPECT_THAT(table, HasSubstr("18.0 x 18.0 x 0.0 m"));
  EXPECT_THAT(table, ContainsRegex("0 +0 +10\\.00 "));
}

TEST_F(SimulateTest, TheReportGivesTheTailsSpreadAndEachListenersOpenAir) {
  Write("l.txt", "7 1.5 5\n5 30 4\n");
  const json report = json::parse(RunJob("simulate room.obj --absorption 0.1 --json").out);
  const json& late = report["pairs"][0]["late"];
  EXPECT_GT(late["spread_deg"], 240);  // A live room's tail comes from all round.
  EXPECT_TRUE(late["slow_level_db"].at(k1kHz).is_null());
  EXPECT_TRUE(late["slow_decay_s"].at(k1kHz).is_null());
  EXPECT_EQ(report["listeners"].at(0)["open_air"]["openness"], 0);
  EXPECT_GT(report["listeners"].at(1)["open_air"]["openness"], 0.95);
}

TEST_F(SimulateTest, TracksEndAtThePointFile) {
  Write("t.txt", "source 0 50 0 0 40 0 0\nlistener 0 0 9 0\n");
  EXPECT_EQ(DirectPath("empty.obj --tracks t.txt"), DirectPath("empty.obj"));
}

TEST_F(SimulateTest, TheSeedDecidesTheResultAndTheThreadCountDoesNot) {
  const json one_thread = Pairs("room.obj --updates 2 --seed 5 --threads 1");
  EXPECT_EQ(Pairs("room.obj --updates 2 --seed 5 --threads 3"), one_thread);
  EXPECT_NE(Pairs("room.obj --updates 2 --seed 6 --threads 1"), one_thread);
}

TEST_F(SimulateTest, TheTableGivesTheSceneSizeAndALineForEachPair) {
  Write("s.txt", "2 1.5 3\n-5 1.5 5\n");
  const Outcome outcome = RunJob("simulate room.obj --absorption 0.1 --no-air --updates 1");
  EXPECT_THAT(outcome.out, HasSubstr("room.obj: 12 triangles, 10.0 x 4.0 x 8.0 m"));
  EXPECT_THAT(outcome.out, ContainsRegex("0 +0 +5\\.39 +15\\.7 +[-.0-9]+ +-14\\.6 "));
  EXPECT_THAT(outcome.out, ContainsRegex("0 +1 +12\\.00 inaudible"));
}

TEST_F(SimulateTest, AServerGivesTheSameResult) {
  const auto server = Server::Start({.listen = "127.0.0.1:0", .log_level = "off"});
  ASSERT_TRUE(server.ok()) << server.status();
  Write("s.txt", "2 1.5 3\n-5 1.5 3\n9 3 1\n");
  Write("l.txt", "7 1.5 5\n1 1 1\n");
  Write("t.txt", "listener 1 2 1 1 1.5 1 1\n");
  Write("m.csv", "name,a125,a4000,s500,tl500\nRug,0.1,0.6,0.3,40\n");
  const std::string job =
      "room.obj --materials m.csv --absorption 0.2 --tracks t.txt --temperature 5 --taps 5 "
      "--seed 3 --updates 3 --transmission-loss 20 --walls sheets --space unity --source-radius "
      "0.5 "
      "--directivity voice --layer wall snow 0.2";
  const Outcome local = RunJob("simulate --json " + job);
  ASSERT_EQ(local.status, 0) << local.err;
  EXPECT_EQ(RunJob("simulate --json " + job + " --server " + (*server)->address()).out, local.out);
}

using ServeCommandTest = CommandTest;

TEST_F(ServeCommandTest, StopsCleanlyOnSigterm) {
  const pid_t server = Start("serve --listen 127.0.0.1:0 --metrics 127.0.0.1:0 --data meshes");
  for (int i = 0; i < 6000 && ErrorsSoFar().find("127.0.0.1:") == std::string::npos; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  ASSERT_EQ(kill(server, SIGTERM), 0);
  const Outcome outcome = Wait(server);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, ContainsRegex("127\\.0\\.0\\.1:[1-9]"));
}

}  // namespace
}  // namespace earshot
