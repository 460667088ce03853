#include "earshot/player.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/check_axes.h"
#include "base/check_range.h"
#include "client/c/boundary.h"
#include "client/c/player_handle.h"

namespace earshot::c {
namespace {

static_assert(EARSHOT_LAYOUT_STEREO == static_cast<int>(OutputLayout::kStereo) &&
              EARSHOT_LAYOUT_MONO == static_cast<int>(OutputLayout::kMono) &&
              EARSHOT_LAYOUT_5_1 == static_cast<int>(OutputLayout::kSurround51) &&
              EARSHOT_LAYOUT_7_1 == static_cast<int>(OutputLayout::kSurround71) &&
              EARSHOT_LAYOUT_AMBISONICS == static_cast<int>(OutputLayout::kAmbisonics));
static_assert(EARSHOT_SOURCE_PENDING == static_cast<int>(SourceState::kPending) &&
              EARSHOT_SOURCE_INAUDIBLE == static_cast<int>(SourceState::kInaudible) &&
              EARSHOT_SOURCE_SHED == static_cast<int>(SourceState::kShed) &&
              EARSHOT_SOURCE_STALE == static_cast<int>(SourceState::kStale));
static_assert(EARSHOT_MAX_ROLL_OFF_POINTS == RollOff::kMaxPoints);

double SteadySeconds(void* /*data*/) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Needs the player's mutex.
void Refresh(earshot_player& player, double now_s) {
  if (player.receiver.Refresh(now_s) && player.renderer) {
    player.renderer->SetPacket(player.receiver.packet());
  }
}

// These two return what is wrong, or null. The audio thread cannot afford an absl::Status.
const char* Read(const earshot_controls& in, VoiceControls& out) {
  if (in.struct_size != sizeof in) return "a voice's controls have the wrong struct_size";
  if (in.roll_off_count > RollOff::kMaxPoints) return "a roll-off has more than 16 points";
  out = {in.dry, in.early, in.late, in.doppler, in.travel_delay, in.occlusion, in.directional};
  out.roll_off.count = static_cast<int>(in.roll_off_count);
  for (int i = 0; i < out.roll_off.count; ++i) {
    out.roll_off.points[i] = {in.roll_off[i].distance, in.roll_off[i].gain};
  }
  return nullptr;
}

const char* Read(const earshot_voice& in, VoiceInput& out) {
  if (in.struct_size != sizeof in) return "a voice has the wrong struct_size";
  if (in.samples == nullptr && in.sample_count > 0) return "a voice's samples are NULL";
  out = {
      .source = in.source, .samples = {in.samples, in.sample_count}, .generation = in.generation};
  if (in.position != nullptr) out.position = FromC(*in.position);
  return in.controls == nullptr ? nullptr : Read(*in.controls, out.controls);
}

earshot_result RefuseToRender(const char* why, std::span<float> output = {}) {
  std::ranges::fill(output, 0.0f);
  SetLiteralError(why);
  return EARSHOT_INVALID_ARGUMENT;
}

}  // namespace
}  // namespace earshot::c

using namespace earshot;
using namespace earshot::c;

void earshot_player_config_init(earshot_player_config* config, size_t size) {
  const RendererOptions defaults;
  Init(config, size,
       {.layout = static_cast<int>(defaults.layout),
        .sample_rate_hz = defaults.sample_rate_hz,
        .voice_count = defaults.voice_count,
        .ambisonic_order = defaults.ambisonic_order,
        .max_delay_s = defaults.max_delay_s,
        .ceiling = defaults.ceiling,
        .space = ToC(defaults.space)});
}

void earshot_controls_init(earshot_controls* controls, size_t size) {
  const VoiceControls defaults;
  Init(controls, size,
       {.dry = defaults.dry,
        .early = defaults.early,
        .late = defaults.late,
        .doppler = defaults.doppler,
        .travel_delay = defaults.travel_delay,
        .occlusion = defaults.occlusion,
        .directional = defaults.directional});
}

void earshot_voice_init(earshot_voice* voice, size_t size) { Init(voice, size, {}); }

earshot_result earshot_player_create(const earshot_player_config* config,
                                     earshot_player** out_player) {
  return Guard([&] {
    earshot_player*& out = Out(out_player, "out_player");
    const earshot_player_config& in = Need(config, "config");
    auto player = std::make_unique<earshot_player>();
    player->space = FromC(in.space);
    player->clock = in.clock == nullptr ? SteadySeconds : in.clock;
    player->clock_data = in.clock_data;
    absl::Status status = CheckAxes(player->space);
    status.Update(CheckRange("metres per unit", in.space.metres_per_unit, 1e-4, 1e3));
    if (!status.ok()) return status;
    if (in.layout != EARSHOT_LAYOUT_NONE) {
      auto renderer =
          Renderer::Create({.sample_rate_hz = in.sample_rate_hz,
                            .layout = Choice(in.layout, OutputLayout::kAmbisonics, "layout"),
                            .voice_count = in.voice_count,
                            .max_delay_s = in.max_delay_s,
                            .sofa_path = TextOrEmpty(in.sofa_path),
                            .space = player->space,
                            .ambisonic_order = in.ambisonic_order,
                            .ceiling = in.ceiling});
      if (!renderer.ok()) return renderer.status();
      player->renderer = *std::move(renderer);
      player->voices.resize(in.voice_count);
    }
    out = player.release();
    return status;
  });
}

void earshot_player_destroy(earshot_player* player) { delete player; }

earshot_result earshot_player_receive(earshot_player* player, const void* bytes, size_t size) {
  const earshot_bytes datagram = {bytes, size};
  return earshot_player_receive_many(player, &datagram, 1);
}

earshot_result earshot_player_receive_many(earshot_player* player, const earshot_bytes* datagrams,
                                           size_t count) {
  return Guard([&] {
    const std::lock_guard lock(Need(player, "player").mutex);
    const double now_s = player->clock(player->clock_data);
    absl::Status status;
    for (const auto& [bytes, size] : Array(datagrams, count, "datagrams", SIZE_MAX)) {
      const auto data = Array(static_cast<const char*>(bytes), size, "bytes", SIZE_MAX);
      status.Update(player->receiver.Receive({data.data(), data.size()}, now_s));
    }
    Refresh(*player, now_s);
    return status;
  });
}

earshot_result earshot_player_update(earshot_player* player) {
  return Guard([&] {
    const std::lock_guard lock(Need(player, "player").mutex);
    Refresh(*player, player->clock(player->clock_data));
  });
}

earshot_result earshot_player_source_state(earshot_player* player, uint64_t source,
                                           uint32_t generation, earshot_source_state* out_state) {
  return Guard([&] {
    const std::lock_guard lock(Need(player, "player").mutex);
    Need(out_state, "out_state") =
        static_cast<earshot_source_state>(player->receiver.packet().StateOf(source, generation));
  });
}

earshot_result earshot_player_open_air(earshot_player* player, earshot_open_air* out_open_air) {
  return Guard([&] {
    const std::lock_guard lock(Need(player, "player").mutex);
    const OpenAir& air = player->receiver.packet().open_air;
    Need(out_open_air, "out_open_air") = {air.openness, ToC(air.direction)};
  });
}

earshot_result earshot_player_tail_frames(earshot_player* player, int64_t* out_frames) {
  return Guard([&] {
    const std::lock_guard lock(Need(player, "player").mutex);
    if (!player->renderer) Refuse("the player has no renderer");
    Need(out_frames, "out_frames") = player->renderer->TailFrames(player->receiver.packet());
  });
}

int32_t earshot_player_channel_count(const earshot_player* player) {
  return player != nullptr && player->renderer ? player->renderer->channel_count() : 0;
}

int32_t earshot_player_latency_frames(const earshot_player* player) {
  return player != nullptr && player->renderer ? player->renderer->latency_frames() : 0;
}

earshot_result earshot_player_render(earshot_player* player, const earshot_head* head,
                                     const earshot_voice* voices, size_t voice_count, float* output,
                                     size_t frame_count) {
  if (player == nullptr) return RefuseToRender("player is NULL");
  if (!player->renderer) return RefuseToRender("the player has no renderer");
  if (output == nullptr && frame_count > 0) return RefuseToRender("output is NULL");
  Renderer& renderer = *player->renderer;
  const std::span frames(output, frame_count * renderer.channel_count());
  if (head == nullptr) return RefuseToRender("head is NULL", frames);
  if (voices == nullptr && voice_count > 0) return RefuseToRender("voices is NULL", frames);
  if (voice_count > player->voices.size()) {
    return RefuseToRender("there are more voices than the config's voice_count", frames);
  }
  for (size_t i = 0; i < voice_count; ++i) {
    if (const char* why = Read(voices[i], player->voices[i])) return RefuseToRender(why, frames);
  }
  renderer.SetListenerPosition(FromC(head->position));
  renderer.SetHeadOrientation({DirectionOf(head->forward), DirectionOf(head->up)});
  renderer.Render(std::span(player->voices).first(voice_count), frames);
  return EARSHOT_OK;
}
