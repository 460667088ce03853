#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "packet/compact/receiver.h"
#include "tests/renderer/rig.h"
#include "tests/server/server_fixture.h"

namespace earshot {

inline constexpr ListenerId kPlayerId = 1;

// A player's machine, and the network that leads to it. Time is that of the audio.
class Player {
 public:
  explicit Player(const Position& position, OutputLayout layout = OutputLayout::kMono)
      : renderer_(
            Must(Renderer::Create({.layout = layout, .voice_count = 1, .ceiling = kInfinity}))) {
    renderer_->SetListenerPosition(position);
  }

  void MoveTo(const Position& position) { renderer_->SetListenerPosition(position); }

  void Post(const std::vector<std::string>& datagrams, double delay_s = 0) {
    for (const std::string& bytes : datagrams) in_flight_.emplace(now_s() + delay_s, bytes);
  }

  // Plays `input` on `voice`, and then silence. The output has the renderer's latency in it.
  Signal Play(std::span<const float> input, double seconds, std::size_t block = 256) {
    const auto frames = static_cast<std::size_t>(std::lround(seconds * kRate));
    const std::size_t channels = renderer_->channel_count();
    Signal output(frames * channels);
    for (std::size_t done = 0; done < frames; done += block) {
      for (; !in_flight_.empty() && in_flight_.begin()->first <= now_s();
           in_flight_.erase(in_flight_.begin())) {
        refused += receiver_.Receive(in_flight_.begin()->second, now_s()).ok() ? 0 : 1;
      }
      if (receiver_.Refresh(now_s())) renderer_->SetPacket(receiver_.packet());
      const std::size_t count = std::min(block, frames - done);
      const std::span<const float> rest = input.subspan(std::min(done, input.size()));
      voice.samples = rest.first(std::min(count, rest.size()));
      renderer_->Render({&voice, 1}, std::span(output).subspan(done * channels, count * channels));
      frames_ += count;
    }
    return output;
  }

  [[nodiscard]] double now_s() const { return static_cast<double>(frames_) / kRate; }
  [[nodiscard]] double latency_s() const { return 1.0 * renderer_->latency_frames() / kRate; }
  [[nodiscard]] SourceState state() const {
    return receiver_.packet().StateOf(voice.source, voice.generation);
  }

  VoiceInput voice = {.source = kSource};
  int refused = 0;

 private:
  std::unique_ptr<Renderer> renderer_;
  Receiver receiver_;
  std::multimap<double, std::string> in_flight_;
  std::size_t frames_ = 0;
};

// A game server with one player, whose world on a real server takes a step for each 100 ms.
class GameTest : public ServerFixture {
 protected:
  void Open(const MeshData& level, const Material& material, const Position& listener,
            bool has_air = false) {
    world_ = Must(connection_->CreateWorld({.lock_step = true}));
    WorldEdits edits = {.materials = MaterialTable{.others = material},
                        .atmosphere = Atmosphere{.absorbs = has_air},
                        .listeners = {{.listener = {kPlayerId, listener}}}};
    if (!level.triangles.empty())
      edits.instances = {{.mesh = Must(connection_->UploadMesh(level))}};
    EXPECT_THAT(Must(connection_->Step(world_, edits)).report.refusals, testing::IsEmpty());
    stream_ = connection_->Listen(world_, kPlayerId, {PacketForm::kCompact});
  }

  // Returns the datagrams to relay.
  std::vector<std::string> Step(const WorldEdits& edits = {}) {
    EXPECT_THAT(Must(connection_->Step(world_, edits)).report.refusals, testing::IsEmpty());
    return Must(stream_->NextDatagrams(kPatience)).datagrams;
  }

  // Lets the match run while the player hears `input`, with `delay_s` from the server to them.
  Signal Run(Player& player, std::span<const float> input, int steps, double delay_s = 0) {
    Signal output;
    for (int step = 0; step < steps; ++step) {
      player.Post(Step(), delay_s);
      const Signal part = player.Play(input, 0.1);
      output.insert(output.end(), part.begin(), part.end());
      input = input.subspan(std::min(input.size(), std::size_t{kRate / 10}));
    }
    return output;
  }

  // The same, from the step that makes `edits`.
  void Settle(Player& player, const WorldEdits& edits, int steps = 9) {
    player.Post(Step(edits));
    player.Play({}, 0.1);
    Run(player, {}, steps);
  }

  std::string world_;
  std::unique_ptr<ListenerStream> stream_;
};

}  // namespace earshot
