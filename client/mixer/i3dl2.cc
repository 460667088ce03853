#include "client/mixer/i3dl2.h"

#include <cmath>

#include "packet/usable.h"

namespace earshot {
namespace {

std::int32_t Millibels(float gain) {
  return static_cast<std::int32_t>(std::lround(2000 * std::log10(usable::Clamp(gain, 1e-5f, 10))));
}

}  // namespace

I3dl2Reverb ToI3dl2(const EfxReverb& reverb) {
  return {.room_mb = Millibels(reverb.gain),
          .room_hf_mb = Millibels(reverb.gain_hf),
          .room_rolloff_factor = reverb.room_rolloff_factor,
          .decay_time_s = reverb.decay_time_s,
          .decay_hf_ratio = reverb.decay_hf_ratio,
          .reflections_mb = Millibels(reverb.reflections_gain),
          .reflections_delay_s = reverb.reflections_delay_s,
          .reverb_mb = Millibels(reverb.late_reverb_gain),
          .reverb_delay_s = reverb.late_reverb_delay_s,
          .diffusion_percent = 100 * reverb.diffusion,
          .density_percent = 100 * reverb.density,
          .hf_reference_hz = reverb.hf_reference_hz};
}

I3dl2Source ToI3dl2(const EfxSource& source) {
  return {Millibels(source.direct.gain), Millibels(source.direct.gain_hf),
          Millibels(source.send.gain), Millibels(source.send.gain_hf)};
}

}  // namespace earshot
