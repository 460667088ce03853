// Plays a whole match through a running `earshot serve`: one game-server stream that sends
// everyone's pose, and a connection of its own for each listener. See docs/server.md.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <exception>
#include <iostream>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "bench/level.h"
#include "bench/quantile.h"
#include "cli/or_throw.h"
#include "client/connection/connection.h"
#include "packet/compact/receiver.h"
#include "tests/server/scrape.h"

namespace earshot {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr double kTrackStepSeconds = 0.1;
constexpr auto kPosePeriod = std::chrono::microseconds(1'000'000 / 30);
constexpr int kPollsPerPose = 4;
constexpr std::chrono::minutes kTimeout(2);
// The players share the server's cores here, so only a few of them decode what they get.
constexpr ListenerId kDecoders = 2;
constexpr std::size_t kNearListeners = 4;

struct Settings {
  std::string address;
  std::string level;
  double seconds = 10;
  double warm_seconds = 3;
  std::string metrics;
  std::size_t listeners = 0;
  std::size_t sources = 0;
  float transmission_loss_db = 35;
  bool relays = false;
};

double SecondsSince(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

WorldEdits PosesAt(const Settings& settings, const Tracks& tracks, double time_s) {
  const double step = time_s / kTrackStepSeconds;
  WorldEdits edits;
  for (std::size_t i = 0; i < settings.sources; ++i) {
    edits.sources.push_back({.id = i, .position_m = WalkerAt(tracks.sources, i, step)});
  }
  for (std::size_t i = 0; i < settings.listeners; ++i) {
    // The lowest floor that `simulate` uses, so that as few pairs as possible are left out.
    edits.listeners.push_back(
        {.listener = {
             .id = i, .position_m = WalkerAt(tracks.listeners, i, step), .noise_floor_db = 0}});
  }
  return edits;
}

// What one player's machine gets.
struct Player {
  void Take(const Datagrams& received, double now_s) {
    for (const std::string& bytes : received.datagrams) {
      if (received.listener < kDecoders) OrThrow(receiver.Receive(bytes, now_s));
      bits += 8 * static_cast<double>(bytes.size());
    }
    receiver.Refresh(now_s);
    gaps_ms.push_back(1000 * (now_s - std::exchange(last_s, now_s)));
  }

  std::unique_ptr<ListenerStream> stream;  // Null if the game server relays.
  Receiver receiver;
  double bits = 0;
  double last_s = 0;
  std::vector<double> gaps_ms;
};

void Poll(WorldStream& game, std::vector<Player>& players, double now_s) {
  if (players[0].stream == nullptr) {
    const auto all = game.NextDatagrams({});
    if (absl::IsDeadlineExceeded(all.status())) return;
    for (const Datagrams& each : OrThrow(all)) players[each.listener].Take(each, now_s);
    return;
  }
  for (Player& player : players) {
    const auto own = player.stream->NextDatagrams({});
    if (!absl::IsDeadlineExceeded(own.status())) player.Take(OrThrow(own), now_s);
  }
}

// Round trips. The first two are the parts that all have in common.
struct QueryTimes {
  std::vector<double> bare_ms;     // To a world that does not exist: gRPC and the network.
  std::vector<double> empty_ms;    // With no source: and the wait for the world's thread.
  std::vector<double> near_ms;     // One of the world's sources, for the listeners nearest to it.
  std::vector<double> warm_ms;     // The same for all the listeners.
  std::vector<double> made_up_ms;  // A new source, for the listeners nearest to it.
};

Query ShotFrom(const WorldEdits& poses, std::size_t shooter) {
  const Position& at = poses.sources[shooter].position_m;
  Query query = {.sources = {{.id = poses.sources.size(), .position_m = at}}};
  query.listener_ids.resize(poses.listeners.size());
  std::iota(query.listener_ids.begin(), query.listener_ids.end(), 0);
  std::ranges::sort(query.listener_ids, {}, [&](ListenerId id) {
    const Position& ear = poses.listeners[id].listener.position_m;
    return std::hypot(ear[0] - at[0], ear[1] - at[1], ear[2] - at[2]);
  });
  query.listener_ids.resize(std::min(kNearListeners, poses.listeners.size()));
  return query;
}

// Asks at random times, up to 50 times a second of each kind, until it is stopped.
absl::Status Shoot(const std::stop_token& stop, Connection& connection, const std::string& world,
                   const auto& poses_now, QueryTimes& times) {
  std::mt19937 random(1);
  const auto time = [&](const std::string& of, const Query& query, std::vector<double>& ms) {
    std::this_thread::sleep_for(std::chrono::microseconds(1000 + random() % 7000));
    const Clock::time_point asked = Clock::now();
    absl::Status status = connection.Query(of, query).status();
    ms.push_back(1000 * SecondsSince(asked));
    return status;
  };
  absl::Status status;
  while (!stop.stop_requested() && status.ok()) {
    const WorldEdits poses = poses_now();
    const std::size_t shooter = random() % poses.sources.size();
    const Query shot = ShotFrom(poses, shooter);
    status.Update(time(world, shot, times.made_up_ms));
    status.Update(
        time(world, {.source_ids = {shooter}, .listener_ids = shot.listener_ids}, times.near_ms));
    status.Update(time(world, {.source_ids = {shooter}}, times.warm_ms));
    status.Update(time(world, {.listener_ids = {0}}, times.empty_ms));
    time(world + "-not", {}, times.bare_ms).IgnoreError();
  }
  return status;
}

std::string ScrapeOrThrow(const std::string& address) {
  if (address.empty()) return {};
  std::string page = Scrape(address);
  if (page.empty()) throw std::runtime_error("no metrics are served at " + address);
  return page;
}

void PrintStreams(const std::vector<Player>& players, double updates, double duration_s) {
  std::vector<double> rates, gaps_ms;
  for (const Player& player : players) {
    rates.push_back(player.bits / duration_s / 1000);
    gaps_ms.insert(gaps_ms.end(), player.gaps_ms.begin(), player.gaps_ms.end());
  }
  absl::PrintF("update rate     %.1f Hz over %.0f s\n", updates / duration_s, duration_s);
  absl::PrintF(
      "datagrams       %.1f times a second; gaps of %.0f ms at the 99th percentile\n",
      static_cast<double>(gaps_ms.size()) / static_cast<double>(players.size()) / duration_s,
      Quantile(gaps_ms, 0.99));
  absl::PrintF("each listener   %.0f kbit/s median, %.0f at most\n", Quantile(rates, 0.5),
               Quantile(rates, 1));
}

void PrintServer(const std::string& before, const std::string& after, double duration_s) {
  const auto rise = [&](const std::string& series) {
    return MetricIn(after, series) - MetricIn(before, series);
  };
  const auto mean_ms = [&](const std::string& name) {
    return 1000 * rise(name + "_sum") / rise(name + "_count");
  };
  const double all_s = rise("process_cpu_seconds_total");
  const double serving_s = all_s - rise("earshot_tracing_cpu_seconds_total");
  absl::PrintF("by the clock    %.1f ms an update; %.1f ms a direct pass, %.1f times a second\n",
               mean_ms("earshot_update_seconds"), mean_ms("earshot_direct_pass_seconds"),
               rise("earshot_direct_pass_seconds_count") / duration_s);
  absl::PrintF("server's CPU    %.0f ms a second\n", 1000 * all_s / duration_s);
  absl::PrintF("not the engine  %.0f ms a second, or %.1f%%: network, encoding and scheduling\n",
               1000 * serving_s / duration_s, 100 * serving_s / all_s);
  absl::PrintF("peak memory     %.0f MiB\n",
               MetricIn(after, "earshot_peak_memory_bytes") / (1 << 20));
}

void PrintQueries(const QueryTimes& times) {
  absl::PrintF("queries         median, 90th and 99th percentile of %d each, in ms\n",
               times.bare_ms.size());
  for (const auto& [name, ms] : {std::pair("bare call", &times.bare_ms),
                                 {"empty", &times.empty_ms},
                                 {"warm, near", &times.near_ms},
                                 {"warm, all", &times.warm_ms},
                                 {"made-up, near", &times.made_up_ms}}) {
    absl::PrintF("  %-14s%7.2f%7.2f%7.2f\n", name, Quantile(*ms, 0.5), Quantile(*ms, 0.9),
                 Quantile(*ms, 0.99));
  }
}

void Play(Settings settings) {
  const Level level = OrThrow(ReadLevel(settings.level));
  if (settings.listeners == 0) settings.listeners = level.tracks.listeners.size();
  if (settings.sources == 0) settings.sources = level.tracks.sources.size();
  Material material;
  material.absorption.fill(0.2f);
  material.scattering.fill(0.5f);
  material.transmission_loss_db.fill(settings.transmission_loss_db);

  const Clock::time_point opened = Clock::now();
  const auto poses_now = [&] { return PosesAt(settings, level.tracks, SecondsSince(opened)); };
  const std::unique_ptr<Connection> connection = OrThrow(Connection::Open(settings.address));
  WorldEdits setup = poses_now();
  setup.materials = {.others = material};
  setup.instances = {{.mesh = OrThrow(connection->UploadMesh(level.mesh))}};
  const std::string world = OrThrow(connection->CreateWorld({}));
  const absl::Cleanup delete_world = [&] { connection->DeleteWorld(world).IgnoreError(); };
  const std::unique_ptr<WorldStream> game =
      connection->Drive(world, {.receive_packets = settings.relays, .form = PacketForm::kCompact});
  OrThrow(game->Send(setup));
  for (const absl::Status& refusal : OrThrow(game->Sync(kTimeout)).refusals) OrThrow(refusal);

  std::vector<Player> players(settings.listeners);
  for (ListenerId id = 0; id < settings.listeners && !settings.relays; ++id) {
    players[id].stream =
        OrThrow(Connection::Open(settings.address))->Listen(world, id, {PacketForm::kCompact});
  }
  while (std::ranges::count(players, 0, &Player::bits) > 0) {
    if (Clock::now() > opened + kTimeout) throw std::runtime_error("no packets have come");
    std::this_thread::sleep_for(kPosePeriod / kPollsPerPose);
    Poll(*game, players, SecondsSince(opened));
  }
  absl::PrintF("match           %d listeners x %d sources, %d triangles\n", settings.listeners,
               settings.sources, level.mesh.triangles.size());
  absl::PrintF("start-up        %.2f s from upload to everyone's first packet\n",
               SecondsSince(opened));

  // As in a game, the frame loop sends poses and polls for packets.
  const auto play = [&](double duration_s) {
    const Clock::time_point start = Clock::now();
    for (int poll = 0; SecondsSince(start) < duration_s; ++poll) {
      if (poll % kPollsPerPose == 0) OrThrow(game->Send(poses_now()));
      std::this_thread::sleep_until(start + (poll + 1) * kPosePeriod / kPollsPerPose);
      Poll(*game, players, SecondsSince(opened));
    }
    return SecondsSince(start);
  };
  play(settings.warm_seconds);

  for (Player& player : players) player.bits = 0, player.gaps_ms.clear();
  const std::uint64_t first_update = players[0].receiver.packet().update;
  const std::string before = ScrapeOrThrow(settings.metrics);
  const double duration_s = play(settings.seconds);
  const std::string after = ScrapeOrThrow(settings.metrics);
  PrintStreams(players, static_cast<double>(players[0].receiver.packet().update - first_update),
               duration_s);
  if (!settings.metrics.empty()) PrintServer(before, after, duration_s);

  QueryTimes times;
  absl::Status status;
  {
    const std::jthread gunner([&](const std::stop_token& stop) {
      status = Shoot(stop, *connection, world, poses_now, times);
    });
    play(settings.seconds);
  }
  OrThrow(status);
  for (const absl::Status& refusal : game->TakeRefusals()) OrThrow(refusal);
  PrintQueries(times);
}

int Run(int argc, char** argv) {
  Settings settings;
  CLI::App app("Plays a match through a running server, and then again with queries.");
  app.option_defaults()->always_capture_default();
  app.add_option("address", settings.address, "The server's HOST:PORT")->required();
  app.add_option("level", settings.level,
                 "Folder of scene.obj, sources.txt, listeners.txt and tracks.txt")
      ->required();
  app.add_option("seconds", settings.seconds, "Of each part")->check(CLI::Range(0.1, 3600.0));
  app.add_option("--warm", settings.warm_seconds, "Seconds to play before measuring")
      ->check(CLI::Range(0.0, 3600.0));
  app.add_option("--metrics", settings.metrics, "The server's --metrics, for its CPU and memory");
  app.add_option("--listeners", settings.listeners, "0 is one for each track")
      ->check(CLI::Range(0, 65'536));
  app.add_option("--sources", settings.sources, "Likewise")->check(CLI::Range(0, 65'536));
  app.add_option("--transmission-loss", settings.transmission_loss_db, "Of every wall, in dB");
  app.add_flag("--relay", settings.relays, "The game server reads every listener's packets");
  CLI11_PARSE(app, argc, argv);
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As `earshot serve` does.
  Play(settings);
  return 0;
}

}  // namespace
}  // namespace earshot

int main(int argc, char** argv) {
  try {
    return earshot::Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "match_bench: " << error.what() << "\n";
    return 1;
  }
}
