#include "cli/demo/demo_command.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <memory>
#include <vector>

#include "absl/strings/str_format.h"
#include "cli/audio_file.h"
#include "cli/demo/level.h"
#include "cli/demo/match.h"
#include "cli/job.h"
#include "cli/or_throw.h"
#include "cli/playback.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "client/connection/connection.h"
#include "server/server.h"

namespace earshot {
namespace demo {
namespace {

constexpr int kUpdateCount = static_cast<int>(kMatchSeconds * kUpdatesPerSecond);
constexpr auto kPatience = std::chrono::seconds(60);
constexpr float kPeak = 0.8f;
constexpr float kSilence = 1e-5f;

// Acts as the game server and as every player, each with a connection of its own, and returns the
// first player's packets. The world is in lock step, so the match runs as fast as it is traced.
std::vector<Packet> PlayMatch(const std::string& address, const std::vector<Player>& players) {
  Progress progress("Starting the match");
  const auto game = OrThrow(Connection::Open(address));
  const std::string world = OrThrow(game->CreateWorld({.lock_step = true}));
  const auto step = [&](const WorldEdits& edits) {
    const StepResult result = OrThrow(game->Step(world, edits));
    for (const absl::Status& refusal : result.report.refusals) OrThrow(refusal);
  };
  WorldEdits opening = PosesAt(players, 0);
  opening.instances = {{.mesh = OrThrow(game->UploadMesh(BuildLevel()))}};
  step(opening);

  std::vector<std::unique_ptr<ListenerStream>> streams;
  streams.reserve(players.size());
  for (ListenerId id = 0; id < players.size(); ++id) {
    streams.push_back(OrThrow(Connection::Open(address))->Listen(world, id));
  }
  std::vector<Packet> heard;
  for (int update = 0; update < kUpdateCount; ++update) {
    progress.Set(absl::StrFormat("Playing the match: %d%%", 100 * update / kUpdateCount));
    step(PosesAt(players, static_cast<double>(update) / kUpdatesPerSecond));
    for (const auto& stream : streams) {
      Packet packet = OrThrow(stream->Next(kPatience));
      if (packet.listener == 0) heard.push_back(std::move(packet));
    }
  }
  return heard;
}

Audio Mix(const std::vector<Player>& players, const std::vector<Packet>& packets) {
  std::vector<VoiceInput> voices;
  for (std::size_t i = 0; i < players.size(); ++i) {
    voices.push_back({FeetOf(i), players[i].feet});
    voices.push_back({UpperBodyOf(i), players[i].upper_body});
  }
  Audio audio = Play(packets, voices, kSampleRateHz, OutputLayout::kBinaural);
  const float gain = kPeak / audio.Peak();
  for (float& sample : audio.samples) sample *= gain;
  // The tail allows for the hall's long decay, but the match ends outdoors.
  while (!audio.samples.empty() && std::abs(audio.samples.back()) < kSilence) {
    audio.samples.resize(audio.samples.size() - audio.channel_count);
  }
  return audio;
}

void PrintClaps(const std::vector<Packet>& packets) {
  std::cout << "One player claps in each space. At 1 kHz, relative to the clap at 1 m:\n\n"
            << "     time  space       reflections     decay\n";
  for (const Space& space : kSpaces) {
    const double time_s = ClapSeconds(space);
    const Packet& packet = packets[static_cast<std::size_t>(time_s * kUpdatesPerSecond)];
    const auto clap = std::ranges::find(packet.sources, UpperBodyOf(0), &HeardSource::id);
    if (clap == packet.sources.end()) continue;
    float reflected = clap->has_late ? clap->late.energy[kBand1kHz] : 0;
    for (const Path& path : packet.PathsOf(*clap)) {
      if (path.kind == PathKind::kReflected) reflected += path.energy[kBand1kHz];
    }
    std::cout << absl::StrFormat(
        "  %5.1f s  %-12s%8.1f dB%10s\n", time_s, space.name, Decibels(reflected),
        clap->has_late ? absl::StrFormat("%.2f s", clap->late.decay_s[kBand1kHz]) : "none");
  }
}

}  // namespace
}  // namespace demo

void RunDemo(const std::string& wav_path) {
  OrThrow(CheckWritable(wav_path));
  const std::vector<demo::Player> players = demo::CastPlayers();
  const auto server = OrThrow(Server::Start({.listen = "127.0.0.1:0", .log_level = "warning"}));

  const auto start = std::chrono::steady_clock::now();
  const std::vector<Packet> packets = demo::PlayMatch(server->address(), players);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  const Audio audio = demo::Mix(players, packets);
  OrThrow(WriteWav(wav_path, audio));

  std::cout << absl::StrFormat(
      "%d players walked for %.0f s. A server on %s traced their %d updates in %.1f s.\n",
      players.size(), demo::kMatchSeconds, server->address(), packets.size(), took.count());
  demo::PrintClaps(packets);
  std::cout << "\nWrote " << wav_path << ": " << audio.Describe() << ". Listen on headphones.\n";
}

}  // namespace earshot
