// Times the C API in a match of 64 listeners and 64 sources, against a server in this process: a
// commit, a player's receive, and the way back after the server is replaced. See docs/client.md.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <iostream>
#include <span>
#include <stdexcept>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "cli/bench/level.h"
#include "cli/or_throw.h"
#include "earshot/world.h"
#include "server/server.h"

namespace earshot {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kPlayers = 64;

void Check(earshot_result result) {
  if (result != EARSHOT_OK) throw std::runtime_error(earshot_last_error());
}

double Seconds(const auto& work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Leaves out the time for which the server's threads have the core.
double ThreadSeconds(const auto& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
  };
  const double start = now();
  work();
  return now() - start;
}

void Print(const char* what, std::vector<double> seconds, double scale, const char* unit) {
  std::ranges::sort(seconds);
  absl::PrintF("%-32s median %.0f %s, 99%% %.0f, worst %.0f, of %d\n", what,
               seconds[seconds.size() / 2] * scale, unit,
               seconds[seconds.size() * 99 / 100] * scale, seconds.back() * scale, seconds.size());
}

void Place(earshot_world* world, const MeshData& data) {
  earshot_mesh mesh;
  earshot_mesh_init(&mesh, sizeof mesh);
  mesh.vertices = data.vertices_m[0].data();
  mesh.vertex_count = data.vertices_m.size();
  mesh.indices = data.triangles[0].data();
  mesh.triangle_count = data.triangles.size();
  earshot_instance instance;
  earshot_instance_init(&instance, sizeof instance);
  Check(earshot_world_add_mesh(world, &mesh, &instance.mesh));
  Check(earshot_world_set_instance(world, &instance));
}

void CommitPoses(earshot_world* world, const Tracks& tracks, double step) {
  for (std::size_t id = 0; id < kPlayers; ++id) {
    const Position mouth = WalkerAt(tracks.sources, id, step);
    earshot_source source;
    earshot_source_init(&source, sizeof source);
    source.id = id;
    source.position = {mouth[0], mouth[1], mouth[2]};
    Check(earshot_world_set_source(world, &source));
    const Position ears = WalkerAt(tracks.listeners, id, step);
    earshot_listener listener;
    earshot_listener_init(&listener, sizeof listener);
    listener.id = id;
    listener.position = {ears[0], ears[1], ears[2]};
    Check(earshot_world_set_listener(world, &listener));
  }
  Check(earshot_world_commit(world, nullptr));
}

std::span<const earshot_datagram> Take(earshot_world* world, uint32_t timeout_ms) {
  const earshot_datagram* datagrams = nullptr;
  size_t count = 0;
  Check(earshot_world_take_datagrams(world, timeout_ms, &datagrams, &count));
  return {datagrams, count};
}

void Run(const Level& level) {
  auto server = OrThrow(Server::Start({.listen = "127.0.0.1:0", .log_level = "error"}));
  const std::string address = server->address();
  earshot_world_config config;
  earshot_world_config_init(&config, sizeof config);
  config.address = address.c_str();
  earshot_world* world = nullptr;
  Check(earshot_world_create(&config, &world));
  earshot_player_config player_config;
  earshot_player_config_init(&player_config, sizeof player_config);
  earshot_player* player = nullptr;
  Check(earshot_player_create(&player_config, &player));
  Place(world, level.mesh);

  std::vector<double> commits;
  std::vector<double> receives;
  for (int frame = 0; frame < 600; ++frame) {
    commits.push_back(ThreadSeconds([&] { CommitPoses(world, level.tracks, frame / 6.0); }));
    for (const earshot_datagram& datagram : Take(world, 0)) {
      if (datagram.listener != 0) continue;
      receives.push_back(ThreadSeconds(
          [&] { Check(earshot_player_receive(player, datagram.bytes, datagram.size)); }));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(1'000'000 / 60));
  }
  if (receives.empty()) throw std::runtime_error("no datagram came");
  Print("setting and committing 128 poses", commits, 1e6, "us of CPU");
  Print("receiving a datagram", receives, 1e6, "us of CPU");

  std::vector<double> replays;
  std::vector<double> returns;
  for (int round = 0; round < 20; ++round) {
    server.reset();
    // Outages of different lengths meet the backoff at different points.
    std::this_thread::sleep_for(std::chrono::milliseconds(600 + 31 * round));
    Take(world, 0);
    server = OrThrow(Server::Start({.listen = address, .log_level = "error"}));
    replays.push_back(Seconds([&] { Check(earshot_world_sync(world, 60'000)); }));
    returns.push_back(replays.back() + Seconds([&] { Take(world, 60'000); }));
  }
  Print("a new server to its replay", replays, 1e3, "ms");
  Print("a new server to first datagram", returns, 1e3, "ms");
  earshot_player_destroy(player);
  earshot_world_destroy(world);
}

}  // namespace
}  // namespace earshot

int main(int argc, char** argv) try {
  earshot::Run(argc > 1 ? earshot::OrThrow(earshot::ReadLevel(argv[1])) : earshot::BuildTown());
} catch (const std::exception& error) {
  std::cerr << "client_bench [LEVEL_DIR]: " << error.what() << '\n';
  return EXIT_FAILURE;
}
