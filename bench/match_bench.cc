// Plays a whole match through a running `earshot serve`: one game-server stream that sends
// everyone's pose, and a connection of its own for each listener. See docs/server.md.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "bench/level.h"
#include "bench/quantile.h"
#include "cli/or_throw.h"
#include "client/connection/connection.h"
#include "packet/compact/receiver.h"

namespace earshot {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr double kTrackStepSeconds = 0.1;
constexpr auto kPosePeriod = std::chrono::microseconds(1'000'000 / 30);
constexpr int kPollsPerPose = 4;
constexpr std::chrono::minutes kTimeout(2);

double SecondsSince(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

WorldEdits PosesAt(const Tracks& tracks, double time_s) {
  const double step = time_s / kTrackStepSeconds;
  WorldEdits edits;
  for (std::size_t i = 0; i < tracks.sources.size(); ++i) {
    edits.sources.push_back({.id = i, .position_m = WalkerAt(tracks.sources, i, step)});
  }
  for (std::size_t i = 0; i < tracks.listeners.size(); ++i) {
    // The lowest floor that `simulate` uses, so that as few pairs as possible are left out.
    edits.listeners.push_back(
        {.listener = {
             .id = i, .position_m = WalkerAt(tracks.listeners, i, step), .noise_floor_db = 0}});
  }
  return edits;
}

// What one player's machine gets.
class Player {
 public:
  Player(const std::string& address, const std::string& world, ListenerId id)
      : stream_(OrThrow(Connection::Open(address))->Listen(world, id, {PacketForm::kCompact})) {}

  void Poll(std::chrono::milliseconds timeout, double now_s) {
    const absl::StatusOr<Datagrams> received = stream_->NextDatagrams(timeout);
    if (absl::IsDeadlineExceeded(received.status())) return;
    for (const std::string& bytes : OrThrow(received).datagrams) {
      OrThrow(receiver_.Receive(bytes, now_s));
      bits += 8 * static_cast<double>(bytes.size());
    }
    receiver_.Refresh(now_s);
    if (now_s > 0) gaps_ms.push_back(1000 * (now_s - std::exchange(last_s_, now_s)));
  }

  [[nodiscard]] const Packet& packet() const { return receiver_.packet(); }

  double bits = 0;
  std::vector<double> gaps_ms;

 private:
  std::unique_ptr<ListenerStream> stream_;
  Receiver receiver_;
  double last_s_ = 0;
};

void Run(const std::string& address, const std::filesystem::path& level, double duration_s) {
  const auto [mesh, tracks] = OrThrow(ReadLevel(level));
  Material material;
  material.absorption.fill(0.2f);
  material.scattering.fill(0.5f);

  const Clock::time_point opened = Clock::now();
  const std::unique_ptr<Connection> connection = OrThrow(Connection::Open(address));
  WorldEdits setup = PosesAt(tracks, 0);
  setup.materials = {.others = material};
  setup.instances = {{.mesh = OrThrow(connection->UploadMesh(mesh))}};
  const std::string world = OrThrow(connection->CreateWorld({}));
  const absl::Cleanup delete_world = [&] { connection->DeleteWorld(world).IgnoreError(); };
  const std::unique_ptr<WorldStream> game = connection->Drive(world, {.receive_packets = false});
  OrThrow(game->Send(setup));
  for (const absl::Status& refusal : OrThrow(game->Sync(kTimeout)).refusals) OrThrow(refusal);

  std::vector<Player> players;
  players.reserve(tracks.listeners.size());
  for (ListenerId id = 0; id < tracks.listeners.size(); ++id)
    players.emplace_back(address, world, id);
  for (Player& player : players) player.Poll(kTimeout, 0);
  const double start_up_s = SecondsSince(opened);
  const std::uint64_t first_update = players[0].packet().update;

  // As in a game, the frame loop sends poses and polls for packets. Three shots are fired a second.
  const Clock::time_point start = Clock::now();
  std::vector<double> queries_ms;
  {
    const std::jthread gunner([&](const std::stop_token& stop) {
      for (SourceId shot = 0; !stop.stop_requested(); ++shot) {
        std::this_thread::sleep_for(std::chrono::milliseconds(317));
        const Clock::time_point asked = Clock::now();
        if (connection->Query(world, {.source_ids = {shot % tracks.sources.size()}}).ok())
          queries_ms.push_back(1000 * SecondsSince(asked));
      }
    });
    for (int poll = 0; SecondsSince(start) < duration_s; ++poll) {
      if (poll % kPollsPerPose == 0) OrThrow(game->Send(PosesAt(tracks, SecondsSince(start))));
      std::this_thread::sleep_until(start + (poll + 1) * kPosePeriod / kPollsPerPose);
      for (Player& player : players) player.Poll({}, SecondsSince(start));
    }
  }
  for (const absl::Status& refusal : game->TakeRefusals()) OrThrow(refusal);

  std::vector<double> rates, gaps_ms;
  for (const Player& player : players) {
    rates.push_back(player.bits / duration_s / 1000);
    gaps_ms.insert(gaps_ms.end(), player.gaps_ms.begin(), player.gaps_ms.end());
  }
  absl::PrintF("match           %d listeners x %d sources, %d triangles\n", players.size(),
               tracks.sources.size(), mesh.triangles.size());
  absl::PrintF("start-up        %.2f s from upload to everyone's first packet\n", start_up_s);
  absl::PrintF("update rate     %.1f Hz over %.0f s\n",
               static_cast<double>(players[0].packet().update - first_update) / duration_s,
               duration_s);
  absl::PrintF(
      "datagrams       %.1f times a second; gaps of %.0f ms at the 99th percentile\n",
      static_cast<double>(gaps_ms.size()) / static_cast<double>(players.size()) / duration_s,
      Quantile(gaps_ms, 0.99));
  absl::PrintF("each listener   %.0f kbit/s median, %.0f at most\n", Quantile(rates, 0.5),
               Quantile(rates, 1));
  absl::PrintF("warm query      %.1f ms median, %.1f ms at most, of %d\n",
               Quantile(queries_ms, 0.5), Quantile(queries_ms, 1), queries_ms.size());
}

}  // namespace
}  // namespace earshot

int main(int argc, char** argv) {
  double duration_s = 20;
  if (argc < 3 || argc > 4 ||
      (argc == 4 && !(absl::SimpleAtod(argv[3], &duration_s) && duration_s > 0))) {
    std::cerr << "usage: match_bench HOST:PORT LEVEL_DIR [SECONDS]\n"
                 "LEVEL_DIR holds scene.obj, sources.txt, listeners.txt and tracks.txt.\n";
    return EXIT_FAILURE;
  }
  try {
    earshot::Run(argv[1], argv[2], duration_s);
  } catch (const std::exception& error) {
    std::cerr << "match_bench: " << error.what() << "\n";
    return EXIT_FAILURE;
  }
}
