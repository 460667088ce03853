#include "earshot/mixer.h"

#include <algorithm>
#include <cmath>

#include "client/c/boundary.h"
#include "client/c/player_handle.h"
#include "client/mixer/efx.h"
#include "client/mixer/i3dl2.h"
#include "client/mixer/image_sources.h"

namespace earshot::c {
namespace {

static_assert(EARSHOT_MAX_IMAGE_SOURCES == kMaxPathsPerSource);
static_assert(EARSHOT_EFX_OPENAL_SOFT == static_cast<int>(EfxDriver::kOpenAlSoft) &&
              EARSHOT_EFX_OPENAL_SOFT_BEFORE_1_24 ==
                  static_cast<int>(EfxDriver::kOpenAlSoftBefore124));
static_assert(EARSHOT_PATH_TRANSMITTED == static_cast<int>(PathKind::kTransmitted) &&
              EARSHOT_PATH_DIFFRACTED == static_cast<int>(PathKind::kDiffracted) &&
              EARSHOT_PATH_REFLECTED == static_cast<int>(PathKind::kReflected));

// The C and the C++ reverb name their fields alike.
template <typename To>
To CopyReverb(const auto& in) {
  To out{.density = in.density,
         .diffusion = in.diffusion,
         .gain = in.gain,
         .gain_hf = in.gain_hf,
         .gain_lf = in.gain_lf,
         .decay_time_s = in.decay_time_s,
         .decay_hf_ratio = in.decay_hf_ratio,
         .decay_lf_ratio = in.decay_lf_ratio,
         .reflections_gain = in.reflections_gain,
         .reflections_delay_s = in.reflections_delay_s,
         .late_reverb_gain = in.late_reverb_gain,
         .late_reverb_delay_s = in.late_reverb_delay_s,
         .air_absorption_gain_hf = in.air_absorption_gain_hf,
         .hf_reference_hz = in.hf_reference_hz,
         .lf_reference_hz = in.lf_reference_hz,
         .room_rolloff_factor = in.room_rolloff_factor,
         .driver = static_cast<decltype(To::driver)>(in.driver)};
  std::ranges::copy(in.reflections_pan, std::begin(out.reflections_pan));
  std::ranges::copy(in.late_reverb_pan, std::begin(out.late_reverb_pan));
  return out;
}

template <typename To>
To CopyFilter(const auto& in) {
  return {in.gain, in.gain_hf, in.gain_lf};
}

EfxDriver DriverOf(std::int32_t driver) {
  return Choice(driver, EfxDriver::kOpenAlSoftBefore124, "driver");
}

EfxReverb ReverbOf(const earshot_efx_reverb& in) {
  DriverOf(in.driver);
  return CopyReverb<EfxReverb>(in);
}

Position FinitePosition(const earshot_vec3& v, const char* whose) {
  if (!std::isfinite(v.x + v.y + v.z)) Refuse("the ", whose, " position is not finite");
  return FromC(v);
}

EfxListener ListenerOf(const earshot_head& head, const Space& space) {
  return {FinitePosition(head.position, "head's"), DirectionOf(head.forward), DirectionOf(head.up),
          space};
}

// Free field, and what is left of the standing reverb when the straight sound arrives.
void Estimate(const Position& source, const EfxListener& listener, const LateReverb& standing,
              Packet& packet) {
  constexpr double kNearestMetres = 0.1;
  const earshot_vec3 toward = {source[0] - listener.position[0], source[1] - listener.position[1],
                               source[2] - listener.position[2]};
  const double metres = std::hypot(toward.x, toward.y, toward.z) * listener.space.metres_per_unit;
  Path path{.delay_s = static_cast<float>(metres / packet.speed_m_per_s),
            .direction = DirectionOf(toward)};
  path.energy.fill(static_cast<float>(std::pow(std::max(metres, kNearestMetres), -2)));
  LateReverb late = standing;
  late.onset_s += path.delay_s;
  for (int band = 0; band < kBandCount; ++band) {
    late.energy[band] *=
        std::pow(1e-6f, path.delay_s / std::max(late.decay_s[band], kMinDecaySeconds));
  }
  packet.paths = {path};
  packet.sources = {{.path_count = 1, .has_late = true, .late = late}};
}

// A packet whose one source is `sound`: as received, as estimated, or silent.
Packet PacketOf(earshot_player& player, const earshot_sound& sound, const EfxListener& listener) {
  const std::lock_guard lock(player.mutex);
  const Packet& all = player.receiver.packet();
  Packet one{.sources = {{}}, .speed_m_per_s = all.speed_m_per_s};
  const HeardSource* heard = all.Find(sound.source, sound.generation);
  const SourceState state = all.StateOf(sound.source, sound.generation);
  if (heard != nullptr && (heard->path_count > 0 || heard->has_late)) {
    one.paths.assign(all.PathsOf(*heard).begin(), all.PathsOf(*heard).end());
    one.sources[0] = *heard;
    one.sources[0].first_path = 0;
  } else if (sound.position != nullptr &&
             (state == SourceState::kPending || state == SourceState::kStale)) {
    Estimate(FinitePosition(*sound.position, "sound's"), listener, all.standing, one);
  }
  return one;
}

}  // namespace
}  // namespace earshot::c

using namespace earshot;
using namespace earshot::c;

int32_t earshot_efx_driver(const char* al_version) {
  return static_cast<int32_t>(EfxDriverOf(al_version == nullptr ? "" : al_version));
}

earshot_result earshot_player_efx_reverb(earshot_player* player, const earshot_head* head,
                                         int32_t driver, earshot_efx_reverb* out_reverb) {
  return Guard([&] {
    earshot_efx_reverb& out = Need(out_reverb, "out_reverb");
    const std::lock_guard lock(Need(player, "player").mutex);
    out = CopyReverb<earshot_efx_reverb>(ToEfxReverb(player->receiver.packet(),
                                                     ListenerOf(Need(head, "head"), player->space),
                                                     DriverOf(driver)));
  });
}

earshot_result earshot_player_efx_source(earshot_player* player, const earshot_head* head,
                                         const earshot_sound* sound,
                                         const earshot_efx_reverb* reverb,
                                         earshot_efx_source* out_source) {
  return Guard([&] {
    earshot_efx_source& out = Out(out_source, "out_source");
    const EfxListener listener = ListenerOf(Need(head, "head"), Need(player, "player").space);
    const Packet packet = PacketOf(*player, Need(sound, "sound"), listener);
    const EfxSource source =
        ToEfxSource(packet, packet.sources[0], ReverbOf(Need(reverb, "reverb")), listener);
    out = {CopyFilter<earshot_efx_filter>(source.direct),
           CopyFilter<earshot_efx_filter>(source.send), ToC(source.position)};
  });
}

earshot_result earshot_i3dl2_reverb_from_efx(const earshot_efx_reverb* reverb,
                                             earshot_i3dl2_reverb* out_reverb) {
  return Guard([&] {
    const I3dl2Reverb in = ToI3dl2(ReverbOf(Need(reverb, "reverb")));
    Need(out_reverb, "out_reverb") = {
        in.room_mb,        in.room_hf_mb,        in.room_rolloff_factor, in.decay_time_s,
        in.decay_hf_ratio, in.reflections_mb,    in.reflections_delay_s, in.reverb_mb,
        in.reverb_delay_s, in.diffusion_percent, in.density_percent,     in.hf_reference_hz};
  });
}

earshot_result earshot_i3dl2_source_from_efx(const earshot_efx_source* source,
                                             earshot_i3dl2_source* out_source) {
  return Guard([&] {
    const earshot_efx_source& efx = Need(source, "source");
    const I3dl2Source in =
        ToI3dl2(EfxSource{CopyFilter<EfxFilter>(efx.direct), CopyFilter<EfxFilter>(efx.send)});
    Need(out_source, "out_source") = {in.direct_mb, in.direct_hf_mb, in.room_mb, in.room_hf_mb};
  });
}

earshot_result earshot_player_image_sources(earshot_player* player, const earshot_head* head,
                                            const earshot_sound* sound,
                                            earshot_image_source* out_images, size_t capacity,
                                            size_t* out_count) {
  return Guard([&] {
    size_t& count = Out(out_count, "out_count");
    const auto room = Array(out_images, capacity, "out_images", SIZE_MAX);
    const EfxListener listener = ListenerOf(Need(head, "head"), Need(player, "player").space);
    const Packet packet = PacketOf(*player, Need(sound, "sound"), listener);
    for (const ImageSource& image :
         ToImageSources(packet, packet.sources[0], listener.position, listener.space)) {
      if (count == room.size()) break;
      earshot_image_source& out = room[count++];
      out = {image.id, static_cast<earshot_path_kind>(image.kind), ToC(image.position),
             image.delay_s};
      std::ranges::copy(image.gains, out.gains);
    }
  });
}
