#include <algorithm>
#include <string>

#include "gmock/gmock.h"
#include "tests/cli/command_test.h"

namespace earshot {
namespace {

using testing::HasSubstr;

class BadInputTest : public CommandTest {
 protected:
  static void ExpectRefusal(const Outcome& outcome, int status, const std::string& message) {
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }
};

TEST_F(BadInputTest, ABadFlagIsNamed) {
  for (const std::string flag :
       {"--absorption 1.5", "--scattering nan", "--temperature 300", "--humidity wet", "--taps 33",
        "--updates 0", "--threads -1", "--quality best", "--backend metal", "--colour red",
        "--transmission-loss -3", "--space cryengine", "--walls thick", "--source-level 300",
        "--source-radius -1", "--directivity tuba", "--source-forward 1 0 0",
        "--source-forward 0 0 0 --directivity horn", "--layer wall snow"}) {
    ExpectRefusal(RunJob("simulate room.obj " + flag), 2, flag.substr(0, flag.find(' ')));
  }
  ExpectRefusal(Earshot("simulate room.obj --sources s.txt"), 2, "--listeners");
  ExpectRefusal(Earshot("simulat"), 2, "simulat");
}

TEST_F(BadInputTest, ABadFileIsNamed) {
  ExpectRefusal(RunJob("simulate höhle.glb"), 1, "höhle.glb: No such file");
  ExpectRefusal(RunJob("simulate " + Write("bad.obj", "v 0 0 0\nf 1 2 3\n")), 1, "bad.obj, line 2");
  ExpectRefusal(RunJob("simulate " + Write("far.obj", "v 0 0 0\nv 1 0 0\nv 0 1e20 0\nf 1 2 3\n")),
                1, "far.obj: ");
  ExpectRefusal(RunJob("simulate room.obj --tracks " + Write("t.txt", "source 4 0 0 0\n")), 1,
                "t.txt, line 1");
  ExpectRefusal(RunJob("simulate room.obj --materials " + Write("m.csv", "name,tl63\nwall,-3\n")),
                1, "m.csv, line 2: column tl63");
  ExpectRefusal(RunJob("simulate level.GLB --space unreal"), 1, "level.GLB: has its own units");
  ExpectRefusal(RunJob("simulate room.obj --layer wall moss 1"), 1, "\"moss\" is neither");
  Write("l.txt", "7 inf 5\n");
  ExpectRefusal(RunJob("simulate room.obj"), 1, "l.txt, line 1: column 2 (y)");
}

TEST_F(BadInputTest, TheEnginesLimitsAreNamed) {
  std::string crowd;
  for (int i = 0; i < 257; ++i) crowd += "1 1 1\n";
  Write("l.txt", crowd);
  ExpectRefusal(RunJob("simulate room.obj"), 1, "l.txt: holds 257 points; the limit is 256");
  Write("l.txt", "1 1 1\n1e30 1 1\n");
  ExpectRefusal(RunJob("simulate room.obj"), 1, "listener 1");
}

TEST_F(BadInputTest, AServerThatCannotStartSaysWhy) {
  ExpectRefusal(Earshot("serve --listen 127.0.0.1:port"), 1, "127.0.0.1:port");
}

TEST_F(BadInputTest, NoCommandShowsTheCommands) {
  const Outcome outcome = Earshot("");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("simulate"));
  EXPECT_EQ(Earshot("render --help").status, 0);
}

}  // namespace
}  // namespace earshot
