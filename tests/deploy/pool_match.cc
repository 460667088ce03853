// Plays matches through a pool in real time, by the C API and with no code for recovery. Each line
// of input is answered with a line of JSON: what the players have heard since the last.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <exception>
#include <iostream>
#include <numbers>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "earshot/link.h"
#include "earshot/player.h"
#include "earshot/world.h"
#include "packet/mesh_builder.h"
#include "tests/support/audio_measure.h"

namespace earshot {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kWorlds = 5;
constexpr std::chrono::milliseconds kFrame(10);
constexpr std::size_t kBlock = 480;
constexpr std::size_t kWindow = 10 * kBlock;  // Both sounds repeat after this, so are steady in it.
constexpr double kToneRadians = 2 * std::numbers::pi * 1000 / 48'000;
constexpr std::uint32_t kPatienceMs = 60'000;
constexpr std::uint64_t kSound = 0, kRelayed = 1, kDirect = 2;
constexpr earshot_vec3 kSoundAt = {2, 1.5, 3}, kInside = {7, 1.5, 5}, kOutside = {-2, 1.5, 3};

void Check(earshot_result result) {
  if (result != EARSHOT_OK) throw std::runtime_error(earshot_last_error());
}

template <typename T>
T Default(void (*init)(T*, std::size_t)) {
  T value;
  init(&value, sizeof value);
  return value;
}

// The longest time for which something did not happen.
class Gap {
 public:
  void End() { longest_s_ = std::max(longest_s_, Since(std::exchange(last_, Clock::now()))); }
  double TakeLongest() { return std::max(std::exchange(longest_s_, 0), Since(last_)); }

 private:
  static double Since(Clock::time_point then) {
    return std::chrono::duration<double>(Clock::now() - then).count();
  }

  Clock::time_point last_ = Clock::now();
  double longest_s_ = 0;
};

// Listens to the match's sound. It also has a silent source of its own, restarted whenever it is
// heard, to time the whole way from the game through the server to the player.
class Player {
 public:
  Player(std::uint64_t id, earshot_vec3 position) : id_(id) {
    earshot_player_config config = Default(earshot_player_config_init);
    config.layout = EARSHOT_LAYOUT_MONO;
    config.voice_count = 1;
    config.ceiling = 100;
    head_ = {position, config.space.forward, config.space.up};
    Check(earshot_player_create(&config, &handle));
  }
  Player(const Player&) = delete;
  ~Player() { earshot_player_destroy(handle); }

  void Edit(earshot_world* world) {
    earshot_listener listener = Default(earshot_listener_init);
    listener.id = id_;
    listener.position = head_.position;
    Check(earshot_world_set_listener(world, &listener));

    std::uint32_t generation = 0;
    earshot_source_state state = EARSHOT_SOURCE_HEARD;
    if (earshot_world_source_generation(world, id_, &generation) == EARSHOT_OK) {
      Check(earshot_player_source_state(handle, id_, generation, &state));
    }
    if (state != EARSHOT_SOURCE_HEARD) return;
    unheard_.End();
    earshot_source probe = Default(earshot_source_init);
    probe.id = id_;
    probe.position = kSoundAt;
    Check(earshot_world_restart_source(world, &probe));
  }

  void Render(std::span<const float> sound, std::uint32_t generation) {
    Check(earshot_player_update(handle));
    earshot_voice voice = Default(earshot_voice_init);
    voice.source = kSound;
    voice.generation = generation;
    voice.position = &kSoundAt;
    voice.samples = &sound[heard_.size() % kWindow];
    voice.sample_count = kBlock;
    heard_.resize(heard_.size() + kBlock);
    Check(
        earshot_player_render(handle, &head_, &voice, 1, &heard_[heard_.size() - kBlock], kBlock));
  }

  // Levels are relative to `sound`. A pure tone is the sum of its neighbours over 2 cos w, so
  // `click_db` is the most by which a sample strays from that.
  std::string Report(std::span<const float> sound) {
    double quietest = INFINITY, loudest = 0, click = 0;
    std::size_t done = 0;
    for (; done + kWindow < heard_.size() - 1; done += kWindow) {
      const double energy = audio::Energy(std::span(heard_).subspan(done, kWindow));
      quietest = std::min(quietest, energy);
      loudest = std::max(loudest, energy);
    }
    for (std::size_t i = 0; i < done; ++i) {
      const double stray = heard_[i] - 2 * std::cos(kToneRadians) * heard_[i + 1] + heard_[i + 2];
      click = std::max(click, stray * stray);
    }
    heard_.erase(heard_.begin(), heard_.begin() + static_cast<std::ptrdiff_t>(done));
    const auto db = [](double ratio) { return audio::Decibels(std::max(ratio, 1e-20)); };
    return absl::StrFormat(
        R"({"unheard_s": %.3f, "quietest_db": %.2f, "loudest_db": %.2f, "click_db": %.1f})",
        unheard_.TakeLongest(), db(quietest / audio::Energy(sound)),
        db(loudest / audio::Energy(sound)), db(click / (2 * loudest / kWindow)));
  }

  earshot_player* handle = nullptr;

 private:
  const std::uint64_t id_;
  earshot_head head_{};
  Gap unheard_;
  std::vector<float> heard_;
};

struct Pool {
  const char* game_address;
  const char* player_address;
  const char* authority;
  const char* secret;
};

// Either a tone behind the wall of a dead room, which an estimate would make 20 dB louder, or noise
// in a live room, which would be 12 dB quieter without its reflections.
class PoolMatch {
 public:
  PoolMatch(const Pool& pool, const std::string& id, bool is_tone)
      : is_tone_(is_tone),
        relayed_(kRelayed, is_tone ? kOutside : kInside),
        direct_(kDirect, is_tone ? kOutside : kInside) {
    std::mt19937 random(1);
    for (std::size_t i = 0; i < kWindow; ++i) {
      sound_[i] = is_tone ? static_cast<float>(std::sin(kToneRadians * static_cast<double>(i)))
                          : std::uniform_real_distribution<float>(-1, 1)(random);
    }
    earshot_access access = Default(earshot_access_init);
    access.tls_ca = pool.authority;
    access.tls_name = "earshot";
    access.credential = pool.secret;
    earshot_world_config config = Default(earshot_world_config_init);
    config.address = pool.game_address;
    config.id = id.c_str();
    config.access = &access;
    Check(earshot_world_create(&config, &world_));
    BuildLevel();
    Commit();
    Check(earshot_world_source_generation(world_, kSound, &generation_));

    earshot_token token;
    Check(earshot_world_issue_token(world_, kDirect, 3600, kPatienceMs, &token));
    access.credential = token.text;
    earshot_link_config link = Default(earshot_link_config_init);
    link.address = pool.player_address;
    link.world = id.c_str();
    link.listener = kDirect;
    link.access = &access;
    Check(earshot_link_create(&link, &link_));
  }
  PoolMatch(const PoolMatch&) = delete;
  ~PoolMatch() {
    earshot_query_destroy(query_);
    earshot_link_destroy(link_);
    earshot_world_destroy(world_);
  }

  void RunFrame() {
    const earshot_datagram* datagrams = nullptr;
    std::size_t count = 0;
    Check(earshot_world_take_datagrams(world_, 0, &datagrams, &count));
    for (const earshot_datagram& datagram : std::span(datagrams, count)) {
      if (datagram.listener != kRelayed) continue;
      Check(earshot_player_receive(relayed_.handle, datagram.bytes, datagram.size));
    }
    Check(earshot_link_deliver(link_, direct_.handle));
    relayed_.Render(sound_, generation_);
    direct_.Render(sound_, generation_);
    if (++frames_ % 3 == 0) Commit();
    if (frames_ % 10 == 0) Ask();
  }

  std::string Report() {
    earshot_link_status game, player;
    Check(earshot_world_get_status(world_, &game));
    Check(earshot_link_get_status(link_, &player));
    return absl::StrFormat(
        R"({"is_tone": %s, "reconnections": %d, "player_reconnections": %d, )"
        R"("unanswered_s": %.3f, "players": [%s, %s]})",
        is_tone_ ? "true" : "false",
        game.connections - std::exchange(game_connections_, game.connections),
        player.connections - std::exchange(player_connections_, player.connections),
        unanswered_.TakeLongest(), relayed_.Report(sound_), direct_.Report(sound_));
  }

 private:
  void BuildLevel() {
    MeshData room;
    AddBox(room, {0, 0, 0}, {10, 4, 8});
    earshot_mesh mesh = Default(earshot_mesh_init);
    mesh.vertices = room.vertices_m[0].data();
    mesh.vertex_count = room.vertices_m.size();
    mesh.indices = room.triangles[0].data();
    mesh.triangle_count = room.triangles.size();
    earshot_instance instance = Default(earshot_instance_init);
    Check(earshot_world_add_mesh(world_, &mesh, &instance.mesh));
    Check(earshot_world_set_instance(world_, &instance));

    earshot_material wall = Default(earshot_material_init);
    std::ranges::fill(wall.absorption, is_tone_ ? 1 : 0.2f);
    std::ranges::fill(wall.scattering, 1);
    std::ranges::fill(wall.transmission_loss_db, 20);
    Check(earshot_world_set_materials(world_, &wall, 1, nullptr, 0));

    earshot_source source = Default(earshot_source_init);
    source.id = kSound;
    source.position = kSoundAt;
    Check(earshot_world_set_source(world_, &source));
  }

  void Commit() {
    relayed_.Edit(world_);
    direct_.Edit(world_);
    Check(earshot_world_commit(world_, nullptr));
  }

  // Each query is a new call, which the proxy must send to where the world's streams are.
  void Ask() {
    if (query_ != nullptr) {
      const earshot_hearing* hearings = nullptr;
      std::size_t count = 0;
      const earshot_result result = earshot_query_result(query_, 0, &hearings, &count);
      if (result == EARSHOT_NOT_YET) return;
      if (result == EARSHOT_OK && count == 2) unanswered_.End();
      earshot_query_destroy(std::exchange(query_, nullptr));
    }
    earshot_query_config config = Default(earshot_query_config_init);
    config.source_ids = &kSound;
    config.source_id_count = 1;
    Check(earshot_query_start(world_, &config, &query_));
  }

  const bool is_tone_;
  std::array<float, kWindow> sound_{};
  Player relayed_;
  Player direct_;
  earshot_world* world_ = nullptr;
  earshot_link* link_ = nullptr;
  earshot_query* query_ = nullptr;
  std::uint32_t generation_ = 0;
  std::uint64_t frames_ = 0;
  std::uint64_t game_connections_ = 0;
  std::uint64_t player_connections_ = 0;
  Gap unanswered_;
};

void Play(const Pool& pool) {
  std::deque<PoolMatch> matches;
  for (int i = 0; i < kWorlds; ++i) {
    matches.emplace_back(pool, absl::StrFormat("match-%d", i), i % 2 == 0);
  }
  for (Clock::time_point due = Clock::now();; std::this_thread::sleep_until(due += kFrame)) {
    for (PoolMatch& match : matches) match.RunFrame();
    if (pollfd input = {.fd = STDIN_FILENO, .events = POLLIN}; poll(&input, 1, 0) == 0) continue;
    if (std::string line; !std::getline(std::cin, line)) return;
    const char* before = "[";
    for (PoolMatch& match : matches) std::cout << std::exchange(before, ", ") << match.Report();
    std::cout << "]\n" << std::flush;
  }
}

}  // namespace
}  // namespace earshot

int main(int argc, char** argv) try {
  if (argc != 5)
    throw std::runtime_error("give the game's address, the players', a CA and a secret");
  earshot::Play({argv[1], argv[2], argv[3], argv[4]});
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "pool_match: " << error.what() << "\n";
  return EXIT_FAILURE;
}
