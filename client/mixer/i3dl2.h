#pragma once

#include <cstdint>

#include "client/mixer/efx.h"

// EFX settings in the older form of I3DL2, whose levels are in millibels and which has no pans and
// no low band. Work them out for EfxDriver::kNominal.
namespace earshot {

struct I3dl2Reverb {
  std::int32_t room_mb = 0;
  std::int32_t room_hf_mb = 0;
  float room_rolloff_factor = 0;
  float decay_time_s = 0;
  float decay_hf_ratio = 0;
  std::int32_t reflections_mb = 0;
  float reflections_delay_s = 0;
  std::int32_t reverb_mb = 0;
  float reverb_delay_s = 0;
  float diffusion_percent = 0;
  float density_percent = 0;
  float hf_reference_hz = 0;
};

struct I3dl2Source {
  std::int32_t direct_mb = 0;
  std::int32_t direct_hf_mb = 0;
  std::int32_t room_mb = 0;
  std::int32_t room_hf_mb = 0;
};

I3dl2Reverb ToI3dl2(const EfxReverb& reverb);
I3dl2Source ToI3dl2(const EfxSource& source);

}  // namespace earshot
