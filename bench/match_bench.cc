// Plays a whole match through a running `earshot serve`: one game-server stream that sends
// everyone's pose, and a connection of its own for each listener. See docs/server.md.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "bench/level.h"
#include "cli/or_throw.h"
#include "client/connection/connection.h"
#include "proto/packet_codec.h"

namespace earshot {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr double kTrackStepSeconds = 0.1;
constexpr auto kPosePeriod = std::chrono::microseconds(1'000'000 / 30);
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

struct Player {
  std::unique_ptr<ListenerStream> stream;
  Packet newest;
  std::uint64_t first_update = 0;
  std::uint64_t received = 0;
};

// Describes the players' newest packets, and times encoding them as the server does.
void ReportPackets(const std::vector<Player>& players, double updates_per_s) {
  constexpr int kRounds = 50;
  std::size_t bytes = 0;
  double best_s = INFINITY;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<std::string> encoded(players.size());
    bytes = 0;
    const Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < players.size(); ++i) {
      EncodePacket(players[i].newest, &encoded[i]);
      bytes += encoded[i].size();
    }
    best_s = std::min(best_s, SecondsSince(start));
  }
  std::size_t pairs = 0;
  std::size_t paths = 0;
  for (const Player& player : players) {
    pairs += player.newest.sources.size();
    paths += player.newest.paths.size();
  }
  const double mean_bytes = static_cast<double>(bytes) / players.size();
  absl::PrintF("last update     %d audible pairs, %d paths, %d bytes\n", pairs, paths, bytes);
  absl::PrintF("each listener   %.0f bytes a packet, %.2f Mbit/s\n", mean_bytes,
               mean_bytes * updates_per_s * 8e-6);
  absl::PrintF("encoding        %.2f ms an update on one thread, best of %d\n", best_s * 1e3,
               kRounds);
}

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

  std::vector<Player> players(tracks.listeners.size());
  for (ListenerId id = 0; id < players.size(); ++id) {
    players[id].stream = OrThrow(Connection::Open(address))->Listen(world, id);
  }
  for (Player& player : players) {
    player.newest = OrThrow(player.stream->Next(kTimeout));
    player.first_update = player.newest.update;
  }
  const double start_up_s = SecondsSince(opened);

  // As in a game, the frame loop sends poses and polls for packets.
  const Clock::time_point start = Clock::now();
  for (Clock::time_point frame = start; SecondsSince(start) < duration_s;) {
    OrThrow(game->Send(PosesAt(tracks, SecondsSince(start))));
    std::this_thread::sleep_until(frame += kPosePeriod);
    for (Player& player : players) {
      absl::StatusOr<Packet> packet = player.stream->Next({});
      if (absl::IsDeadlineExceeded(packet.status())) continue;
      player.newest = OrThrow(std::move(packet));
      ++player.received;
    }
  }
  const double elapsed_s = SecondsSince(start);
  for (const absl::Status& refusal : game->TakeRefusals()) OrThrow(refusal);

  const double updates_per_s = (players[0].newest.update - players[0].first_update) / elapsed_s;
  const auto [least, most] = std::ranges::minmax_element(players, {}, &Player::received);
  for (Player& player : players) player.stream.reset();  // The server goes idle.
  absl::PrintF("match           %d listeners x %d sources, %d triangles\n", players.size(),
               tracks.sources.size(), mesh.triangles.size());
  absl::PrintF("start-up        %.2f s from upload to everyone's first packet\n", start_up_s);
  absl::PrintF("update rate     %.1f Hz over %.0f s\n", updates_per_s, elapsed_s);
  absl::PrintF("packets taken   %.1f to %.1f a second by each listener, polling at 30 Hz\n",
               least->received / elapsed_s, most->received / elapsed_s);
  ReportPackets(players, updates_per_s);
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
