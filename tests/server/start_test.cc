#include <cmath>

#include "tests/server/server_fixture.h"

namespace earshot {
namespace {

using absl::StatusCode;
using StartTest = ServerFixture;

TEST(StartOptionsTest, RefusesToListenBeyondLoopbackUnlessTrusted) {
  for (const char* address : {"0.0.0.0:0", "[::]:0"}) {
    EXPECT_THAT(Server::Start({.listen = address}),
                FailsWith(StatusCode::kFailedPrecondition, "--trusted-network"));
    EXPECT_THAT(Server::Start({.listen = kAnyPort, .metrics = address}),
                FailsWith(StatusCode::kFailedPrecondition, "cannot serve metrics"));
  }
}

TEST(StartOptionsTest, ReportsTheNumericAddressThatItBound) {
  const auto server = Must(Server::Start({.listen = "localhost:0", .log_level = "off"}));
  EXPECT_THAT(server->address(), testing::MatchesRegex(R"(127\.0\.0\.1:[1-9][0-9]*)"));
  EXPECT_EQ(server->metrics_address(), "");
}

TEST(StartOptionsTest, NamesTheOptionThatIsWrong) {
  for (const char* address : {"", "7343", ":7343", "127.0.0.1:65536", "127.0.0.1:1,2"}) {
    EXPECT_THAT(Server::Start({.listen = address}),
                FailsWith(StatusCode::kInvalidArgument, "HOST:PORT"));
  }
  for (const double rate_hz : {0.0, -1.0, 1e6, double{NAN}}) {
    EXPECT_THAT(Server::Start({.listen = kAnyPort, .rate_hz = rate_hz}),
                FailsWith(StatusCode::kInvalidArgument, "rate"));
  }
  EXPECT_THAT(Server::Start({.listen = kAnyPort, .threads = -1}),
              FailsWith(StatusCode::kInvalidArgument, "threads"));
  EXPECT_THAT(Server::Start({.listen = kAnyPort, .log_level = "loud"}),
              FailsWith(StatusCode::kInvalidArgument, "'loud'"));
}

TEST_F(StartTest, ASecondServerCannotShareAPort) {
  Restart({.metrics = kAnyPort});
  EXPECT_THAT(Server::Start({.listen = server_->address()}),
              FailsWith(StatusCode::kUnavailable, "in use"));
  EXPECT_THAT(Server::Start({.listen = kAnyPort, .metrics = server_->metrics_address()}),
              FailsWith(StatusCode::kUnavailable, "in use"));
}

TEST_F(StartTest, StoppingEndsEveryStreamAndFreesThePort) {
  const std::string world = Must(connection_->CreateWorld({}));
  const auto game = connection_->Drive(world);
  ASSERT_TRUE(game->Send(Furnish(2, 2)).ok());
  Must(game->Sync(kPatience));
  const auto player = connection_->Listen(world, 1);
  Must(player->Next(kPatience));
  const std::string address = server_->address();

  server_.reset();

  absl::Status end;
  while (end.ok()) end = player->Next(kPatience).status();
  EXPECT_EQ(end.code(), StatusCode::kUnavailable) << end;
  for (end = {}; end.ok();) end = game->Next(kPatience).status();
  EXPECT_EQ(end.code(), StatusCode::kUnavailable) << end;
  EXPECT_EQ(game->Send({}).code(), StatusCode::kUnavailable);
  EXPECT_EQ(Server::Start({.listen = address, .log_level = "off"}).status(), absl::OkStatus());
}

TEST_F(StartTest, MetricsFollowTheWork) {
  Restart({.metrics = kAnyPort});
  const std::string world = SteppedWorld(3, 2);
  Must(connection_->Step(world, {.removed_sources = {3, 99}}));

  EXPECT_EQ(Metric("earshot_worlds"), 1);
  EXPECT_EQ(Metric("earshot_meshes"), 1);
  EXPECT_EQ(Metric("earshot_sources"), 2);
  EXPECT_EQ(Metric("earshot_listeners"), 2);
  EXPECT_EQ(Metric("earshot_update_seconds_count"), 2);
  EXPECT_EQ(Metric(R"(earshot_update_stage_seconds_count{stage="encode"})"), 2);
  EXPECT_EQ(Metric("earshot_packets_sent_total"), 4);
  EXPECT_GT(Metric("earshot_packet_bytes_sent_total"), 1000);
  EXPECT_EQ(Metric(R"(earshot_refusals_total{code="NOT_FOUND"})"), 1);
  EXPECT_EQ(Metric("earshot_device_faults_total"), 0);
  const double tracing_s = Metric("earshot_tracing_cpu_seconds_total");
  EXPECT_GT(tracing_s, 0);
  EXPECT_LT(tracing_s, Metric("process_cpu_seconds_total"));
  EXPECT_GT(Metric("earshot_peak_memory_bytes"), 1 << 20);

  ASSERT_TRUE(connection_->DeleteWorld(world).ok());
  EXPECT_EQ(Metric("earshot_worlds"), 0);
}

// With a GPU the fault is the budget, and without one it is the lack of a device.
TEST_F(StartTest, AWorldThatLosesItsGpuIsStillHeardAndIsCountedOnce) {
  Restart({.metrics = kAnyPort, .backend = Backend::kCuda, .device_budget_bytes = 1});
  const std::string world = SteppedWorld(3, 2);
  EXPECT_EQ(Must(connection_->Step(world, {})).packets.at(0).sources.size(), 3);
  EXPECT_EQ(Metric("earshot_device_faults_total"), 1);
  EXPECT_EQ(Metric("earshot_failed_updates_total"), 0);
}

}  // namespace
}  // namespace earshot
