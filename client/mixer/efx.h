#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "packet/packet.h"
#include "packet/scene.h"

// A packet as settings for OpenAL's EFX: one reverb for the listener, and two filters for each
// source. Every value is within the range that efx.h gives it. See docs/mixers.md.
namespace earshot {

// Mixers differ in how loud their reverb is at the same settings.
enum class EfxDriver : std::uint8_t {
  kNominal,  // A gain of 1 gives out the energy that goes in, whatever the decay time.
  kOpenAlSoft,
  kOpenAlSoftBefore124,
};

// From alGetString(AL_VERSION).
EfxDriver EfxDriverOf(std::string_view version);

// In the world's units and axes.
struct EfxListener {
  Position position{};
  // Need not be of unit length. If they are zero or parallel, those of `space` apply.
  Direction forward{};
  Direction up{};
  Space space;
};

// The properties of AL_EFFECT_EAXREVERB, by their names. Leave echo and modulation at their
// defaults, and set AL_EAXREVERB_DECAY_HFLIMIT to false.
struct EfxReverb {
  float density = 1;
  float diffusion = 1;
  float gain = 0;
  float gain_hf = 1;
  float gain_lf = 1;
  float decay_time_s = 1;
  float decay_hf_ratio = 1;
  float decay_lf_ratio = 1;
  float reflections_gain = 0;
  float reflections_delay_s = 0;
  std::array<float, 3> reflections_pan{};  // To the listener's right, top and front.
  float late_reverb_gain = 0;
  float late_reverb_delay_s = 0;
  std::array<float, 3> late_reverb_pan{};
  float air_absorption_gain_hf = 1;  // The packet has allowed for the air.
  float hf_reference_hz = 5000;
  float lf_reference_hz = 250;
  float room_rolloff_factor = 0;

  EfxDriver driver = EfxDriver::kNominal;  // That it was worked out for.
};

// The properties of AL_FILTER_BANDPASS.
struct EfxFilter {
  float gain = 0;
  float gain_hf = 1;
  float gain_lf = 1;
};

// The gains include the distance, so set alDistanceModel(AL_NONE).
struct EfxSource {
  EfxFilter direct;     // For AL_DIRECT_FILTER: the direct, transmitted and diffracted paths.
  EfxFilter send;       // For AL_AUXILIARY_SEND_FILTER: the reflections and the tail.
  Position position{};  // Where it seems to be, in the world's units and axes.
};

// From the standing reverb and the sources' reflections, each by its energy.
EfxReverb ToEfxReverb(const Packet& packet, const EfxListener& listener, EfxDriver driver);

// `reverb` is what the send goes to.
EfxSource ToEfxSource(const Packet& packet, const HeardSource& source, const EfxReverb& reverb,
                      const EfxListener& listener);

}  // namespace earshot
