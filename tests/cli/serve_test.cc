#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "proto/names.h"
#include "server/monitor.h"
#include "tests/cli/command_test.h"
#include "tests/connection/cable.h"
#include "tests/server/certificate.h"
#include "tests/server/scrape.h"
#include "tests/server/server_fixture.h"

namespace earshot {
namespace {

using testing::HasSubstr;
using testing::Not;

// As Notepad saves it.
std::string Dos(const std::string& text) {
  return "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
}

// The tests that use it start no thread first.
auto SetVariable(const char* name, const char* value) {
  setenv(name, value, 1);                            // NOLINT(concurrency-mt-unsafe)
  return absl::Cleanup([name] { unsetenv(name); });  // NOLINT(concurrency-mt-unsafe)
}

class ServeTest : public CommandTest {
 protected:
  void TearDown() override {
    if (server_ != 0 && kill(server_, SIGKILL) == 0) Wait(server_);
    CommandTest::TearDown();
  }

  // Its log is the file "log".
  void Serve(const std::string& flags) {
    server_ = Start("serve " + flags);
    std::filesystem::rename("stderr", "log");
  }

  // Waits for these words in the log, and returns the address after them.
  static std::string Logged(const std::string& words) {
    for (int i = 0; i < 6000; ++i) {
      const std::string log = Read("log");
      if (const std::size_t at = log.find(words); at != std::string::npos) {
        const std::string rest = log.substr(at + words.size());
        return rest.substr(0, rest.find_first_of("/\"\n"));
      }
      if (log.starts_with("earshot: ")) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    throw std::runtime_error("the server did not start: " + Read("log"));
  }

  pid_t server_ = 0;
};

TEST_F(ServeTest, AGuardedServerRunsAJobAndShowsNoSecretInItsLogOrItsMetrics) {
  const std::string secret = RandomId(), lapsed = RandomId(), key = RandomId(), wrong = RandomId();
  const Certificate own = MakeCertificate("earshot.test"), client = MakeCertificate("game.test");
  Write("credentials", Dos("# Tenants\narena " + secret + "  # New\n\narena\t" + lapsed +
                           " 2020-01-01T00:00:00Z\n"));
  Write("secret", Dos(secret + "\n"));
  Write("wrong", wrong);
  Write("token key", Dos(key + "\n"));
  Write("own.crt", Dos(own.cert));
  Write("own.key", Dos(own.key));
  Write("client.crt", Dos(client.cert));
  Write("client.key", Dos(client.key));
  Write("settings", Dos("listen = 127.0.0.1:0\nmetrics=127.0.0.1:0 # Any port.\n"
                        "credentials = credentials\ntoken-key = \"token key\"\ntls-cert = own.crt\n"
                        "tls-key = own.key\ntls-client-ca = client.crt\ntls-proxy = false\n"
                        "log-level = debug\nlog-format = json\n"));
  Serve("--config settings");
  const std::string address = Logged("listening on ");
  const std::string metrics = Logged("metrics at http://");
  EXPECT_EQ(Earshot("health --ready --config settings --metrics " + metrics).status, 0);

  const std::string job = "simulate empty.obj --updates 1 --server " + address;
  const std::string tls =
      " --tls-ca own.crt --tls-name earshot.test --tls-cert client.crt --tls-key client.key";
  const Outcome good = RunJob(job + tls + " --secret-file secret");
  EXPECT_EQ(good.status, 0) << good.err;
  const Outcome bad = RunJob(job + tls + " --secret-file wrong");
  EXPECT_EQ(bad.status, 1);
  EXPECT_THAT(bad.err, testing::AllOf(HasSubstr("secret is not known"), Not(HasSubstr(wrong))));

  const auto as = [&](const std::string& credential) {
    return Connection::Open(address, kPatience,
                            {credential, true, own.cert, client.cert, client.key, "earshot.test"});
  };
  const auto game = Must(as(secret));
  const std::string token = Must(game->IssueToken(Must(game->CreateWorld({.id = "finale"})), 1));
  EXPECT_FALSE(game->DeleteWorld("\"\\\n").ok());
  EXPECT_FALSE(Must(as(token))->DeleteWorld("finale").ok());
  EXPECT_FALSE(as(token + "x").ok());
  EXPECT_THAT(as(lapsed), FailsWith(absl::StatusCode::kUnauthenticated, "expired"));
  EXPECT_FALSE(Connection::Open(address, kPatience, {secret}).ok());

  const std::string page = Scrape(metrics);
  const std::string log = Read("log");
  EXPECT_EQ(MetricIn(page, R"(earshot_refusals_total{code="UNAUTHENTICATED"})"), 3);
  EXPECT_THAT(log, HasSubstr("refused: the secret has expired"));
  for (const std::string& hidden : {secret, lapsed, key, wrong, token.substr(token.rfind('.')),
                                    own.key.substr(own.key.find('\n') + 1, 64)}) {
    EXPECT_THAT(log + page, Not(HasSubstr(hidden)));
  }
  EXPECT_THAT(page, Not(testing::ContainsRegex("arena|finale")));
  for (const absl::string_view line :
       absl::StrSplit(log.substr(0, log.rfind('\n')), '\n', absl::SkipEmpty())) {
    const auto entry = nlohmann::json::parse(line.begin(), line.end());
    EXPECT_TRUE(entry.contains("time") && entry.contains("level") && entry.contains("message"));
  }
}

TEST_F(ServeTest, AFlagOutranksAVariableAndAVariableTheFile) {
  Write("settings", "listen = unix:from-file\ndata = from-file\nlog-format = json\n");
  const auto config = SetVariable("EARSHOT_CONFIG", "settings");
  const auto listen = SetVariable("EARSHOT_LISTEN", "unix:from-variable");
  const auto data = SetVariable("EARSHOT_DATA", "from-variable");
  Serve("--listen unix:from-flag");
  EXPECT_EQ(Logged("listening on "), "unix:from-flag");
  EXPECT_TRUE(std::filesystem::is_directory("from-variable"));
  EXPECT_THAT(Read("log"), testing::StartsWith("{"));
  EXPECT_EQ(RunJob("simulate empty.obj --updates 1 --server unix:from-flag").status, 0);
}

TEST_F(ServeTest, ABadSettingOrFileIsNamedAndNoSecretIsQuoted) {
  const std::string secret = RandomId();
  const auto refusal = [&](const std::string& flag, const std::string& text) {
    const Outcome outcome = Earshot("serve --listen unix:socket " + flag + " " + Write("f", text));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, Not(HasSubstr(secret)));
    return outcome.err;
  };
  EXPECT_THAT(refusal("--config", "\nlissen = 1\n"), HasSubstr("f, line 2: \"lissen\" is not"));
  EXPECT_THAT(refusal("--config", "rate = fast"), HasSubstr("f, line 1: "));
  EXPECT_THAT(refusal("--config", "arena " + secret + "==\n"), HasSubstr("f, line 1: "));
  EXPECT_THAT(refusal("--credentials", "# None yet.\n"), HasSubstr("f: is empty"));
  EXPECT_THAT(refusal("--credentials", secret + " arena"), HasSubstr("f, line 1: a secret"));
  EXPECT_THAT(refusal("--credentials", "arena " + secret + " soon"), HasSubstr("expiry"));
  EXPECT_THAT(refusal("--tls-client-ca", ""), HasSubstr("f: is not in PEM"));
  const auto backend = SetVariable("EARSHOT_BACKEND", "abacus");
  EXPECT_THAT(refusal("--config", ""), HasSubstr("EARSHOT_BACKEND: "));
}

TEST_F(ServeTest, ASecretInPlaceOfItsFileIsNotShown) {
  const std::string secret = RandomId();
  const auto expect_hidden = [&](const std::string& command, const std::string& words) {
    const Outcome outcome = Earshot(command);
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr(words), Not(HasSubstr(secret))));
  };
  const std::string serve = "serve --listen unix:socket ";
  const std::string job = "simulate empty.obj --sources s.txt --listeners l.txt --server unix:s ";
  expect_hidden(serve + "--credentials arena:" + secret, "--credentials names: No such file");
  expect_hidden(serve + "--token-key \"" + secret + "\"", "--token-key names: No such file");
  expect_hidden(serve + "--tls-key " + secret + std::string(300, 'A'), "names: File name too long");
  expect_hidden(job + "--secret-file /" + secret, "--secret-file names: No such file");
  expect_hidden(job + "--tls-key -----BEGIN\\n" + secret, "--tls-key names: No such file");
  expect_hidden(serve + "--credentials arena " + secret, "argument 6 was not expected");
  expect_hidden(job + "--tls-key -----BEGIN PRIVATE KEY----- " + secret, "was not expected");
  expect_hidden(job + "--secret=" + secret, "--secret was not expected");
}

TEST_F(ServeTest, CommentsAndStrayWhiteSpaceAreNoPartOfASetting) {
  Write("settings", "; Storage\ndata = my meshes;1,#2 ; here\nrate = '10' ; Hz\n");
  const auto listen = SetVariable("EARSHOT_LISTEN", "unix:socket \r");
  const auto threads = SetVariable("EARSHOT_THREADS", "\r");
  Serve("--config settings");
  EXPECT_EQ(Logged("listening on "), "unix:socket");
  EXPECT_TRUE(std::filesystem::is_directory("my meshes;1,#2"));
}

TEST_F(ServeTest, AFailureToStartIsLoggedAsJson) {
  const auto format = SetVariable("EARSHOT_LOG_FORMAT", "json");
  const auto failure = [](const std::string& flags) {
    const Outcome outcome = Earshot("serve --listen unix:socket --log-level off " + flags);
    EXPECT_EQ(outcome.status, 1);
    const auto entry = nlohmann::json::parse(outcome.err);
    EXPECT_EQ(entry.at("level"), "error");
    return entry.at("message").get<std::string>();
  };
  EXPECT_THAT(failure("--tls-proxy"), HasSubstr("needs --credentials"));
  EXPECT_THAT(failure("--config " + Write("f", "rate = fast")), HasSubstr("f, line 1: "));
  EXPECT_THAT(failure("--config absent"), HasSubstr("absent: No such file"));
}

TEST_F(ServeTest, AClientWithoutTlsIsToldSoAndGrpcLogsItOnlyAtItsLevel) {
  const Certificate own = MakeCertificate("earshot.test");
  const std::string flags = "--listen unix:socket --tls-cert " + Write("own.crt", own.cert) +
                            " --tls-key " + Write("own.key", own.key) + " --log-level ";
  const auto log_at = [&](const std::string& level) {
    Serve(flags + level);
    const Access tls = {.tls_ca = own.cert, .tls_name = "earshot.test"};
    EXPECT_TRUE(Eventually([&] { return Connection::Open("unix:socket", kPatience, tls).ok(); }));
    EXPECT_THAT(Connection::Open("unix:socket", kPatience),
                FailsWith(absl::StatusCode::kUnavailable, "TLS or a certificate"));
    kill(server_, SIGKILL);
    std::filesystem::rename("log", "stderr");
    return Wait(std::exchange(server_, 0)).err;
  };
  EXPECT_THAT(log_at("error"), HasSubstr("gRPC: "));
  EXPECT_EQ(log_at("off"), "");
}

TEST_F(ServeTest, SigtermDrainsForABoundedTimeAndASecondEndsIt) {
  for (const bool signals_twice : {false, true}) {
    Serve(signals_twice ? "--listen 127.0.0.1:0 --metrics 127.0.0.1:0 --drain 3600"
                        : "--listen 127.0.0.1:0 --drain 0.1");
    const auto connection = Must(Connection::Open(Logged("listening on "), kPatience));
    const auto game = connection->Drive(Must(connection->CreateWorld({})));
    Must(game->Sync(kPatience));
    kill(server_, SIGTERM);
    Logged("draining");
    if (signals_twice) {
      const std::string metrics = Logged("metrics at http://");
      EXPECT_THAT(Fetch(metrics, kReadyPath, kPatience),
                  FailsWith(absl::StatusCode::kUnavailable, "503"));
      EXPECT_TRUE(game->Sync(kPatience).ok());
      kill(server_, SIGTERM);
    }
    EXPECT_EQ(Wait(std::exchange(server_, 0)).status, signals_twice ? 128 + SIGTERM : 0);
  }
}

TEST_F(ServeTest, BenchPlaysEachSizeOfWorldAndRefusesABadOne) {
  Write("credentials", "arena " + Read(Write("secret", RandomId())));
  Serve("--listen 127.0.0.1:0 --metrics 127.0.0.1:0 --credentials credentials --max-load 0");
  std::filesystem::copy("room.obj", "scene.obj");
  std::filesystem::copy("s.txt", "sources.txt");
  std::filesystem::copy("l.txt", "listeners.txt");
  Write("tracks.txt", "listener 0 6.5 1.5 5\n");
  const std::string bench = "bench --server " + Logged("listening on ") + " --metrics " +
                            Logged("metrics at http://") +
                            " --secret-file secret --level . --warm 0 ";
  const Outcome good =
      Earshot(bench + "--world 2x2 --world 1x1:2 --seconds 0.3 --upload 50 --queries");
  EXPECT_EQ(good.status, 0) << good.err;
  EXPECT_THAT(good.out, testing::ContainsRegex("2x2 +[01] of 1 worlds.*1x1 +[0-2] of 2 worlds.*"
                                               "memory +[1-9].*made-up, near"));
  for (const char* size : {"2", "0x1", "1x1:", "257x1", "1x1x1"}) {
    EXPECT_THAT(Earshot(bench + "--world " + size).err, HasSubstr("is not LISTENERSxSOURCES"))
        << size;
  }
}

TEST_F(ServeTest, HealthTellsAliveFromReadyFromGone) {
  std::string health = "health --metrics 127.0.0.1:";
  {
    Monitor monitor([] { return ""; });
    health += std::to_string(Must(monitor.Start({"127.0.0.1"})));
    EXPECT_EQ(Earshot(health).status, 0);
    const Outcome early = Earshot(health + " --ready");
    EXPECT_EQ(early.status, 1);
    EXPECT_THAT(early.err, HasSubstr("/readyz answered 503"));
  }
  EXPECT_EQ(Earshot(health).status, 1);
}

}  // namespace
}  // namespace earshot
