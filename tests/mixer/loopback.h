#pragma once

#define AL_ALEXT_PROTOTYPES
#include <AL/al.h>
#include <AL/alc.h>
#include <AL/alext.h>
#include <AL/efx.h>
#include <gtest/gtest.h>

#include <array>
#include <utility>
#include <vector>

#include "client/mixer/efx.h"

namespace earshot {

// One source and one reverb in OpenAL Soft, set as a game would set them, and mixed into memory.
class Loopback {
 public:
  static constexpr int kRateHz = 48'000;

  Loopback() : device_(alcLoopbackOpenDeviceSOFT(nullptr)) {
    constexpr std::array<ALCint, 9> kFormat = {
        ALC_FORMAT_CHANNELS_SOFT, ALC_STEREO_SOFT, ALC_FORMAT_TYPE_SOFT,
        ALC_FLOAT_SOFT,           ALC_FREQUENCY,   kRateHz,
        ALC_OUTPUT_LIMITER_SOFT,  ALC_FALSE};
    context_ = alcCreateContext(device_, kFormat.data());
    alcMakeContextCurrent(context_);
    alDistanceModel(AL_NONE);
    alGenBuffers(1, &buffer_);
    alGenSources(1, &source_);
    alGenFilters(1, &filter_);
    alFilteri(filter_, AL_FILTER_TYPE, AL_FILTER_BANDPASS);
    alGenEffects(1, &effect_);
    alEffecti(effect_, AL_EFFECT_TYPE, AL_EFFECT_EAXREVERB);
    alEffecti(effect_, AL_EAXREVERB_DECAY_HFLIMIT, AL_FALSE);
    alGenAuxiliaryEffectSlots(1, &slot_);
    alAuxiliaryEffectSloti(slot_, AL_EFFECTSLOT_AUXILIARY_SEND_AUTO, AL_FALSE);
  }

  Loopback(const Loopback&) = delete;
  Loopback& operator=(const Loopback&) = delete;

  ~Loopback() {
    alDeleteSources(1, &source_);
    alDeleteAuxiliaryEffectSlots(1, &slot_);
    alDeleteEffects(1, &effect_);
    alDeleteFilters(1, &filter_);
    alDeleteBuffers(1, &buffer_);
    alcMakeContextCurrent(nullptr);
    alcDestroyContext(context_);
    alcCloseDevice(device_);
  }

  static EfxDriver driver() { return EfxDriverOf(alGetString(AL_VERSION)); }

  // OpenAL refuses any value that is out of range.
  void Set(const EfxReverb& reverb, const EfxSource& source) const {
    for (const auto& [property, value] :
         {std::pair{AL_EAXREVERB_DENSITY, reverb.density},
          {AL_EAXREVERB_DIFFUSION, reverb.diffusion},
          {AL_EAXREVERB_GAIN, reverb.gain},
          {AL_EAXREVERB_GAINHF, reverb.gain_hf},
          {AL_EAXREVERB_GAINLF, reverb.gain_lf},
          {AL_EAXREVERB_DECAY_TIME, reverb.decay_time_s},
          {AL_EAXREVERB_DECAY_HFRATIO, reverb.decay_hf_ratio},
          {AL_EAXREVERB_DECAY_LFRATIO, reverb.decay_lf_ratio},
          {AL_EAXREVERB_REFLECTIONS_GAIN, reverb.reflections_gain},
          {AL_EAXREVERB_REFLECTIONS_DELAY, reverb.reflections_delay_s},
          {AL_EAXREVERB_LATE_REVERB_GAIN, reverb.late_reverb_gain},
          {AL_EAXREVERB_LATE_REVERB_DELAY, reverb.late_reverb_delay_s},
          {AL_EAXREVERB_AIR_ABSORPTION_GAINHF, reverb.air_absorption_gain_hf},
          {AL_EAXREVERB_HFREFERENCE, reverb.hf_reference_hz},
          {AL_EAXREVERB_LFREFERENCE, reverb.lf_reference_hz},
          {AL_EAXREVERB_ROOM_ROLLOFF_FACTOR, reverb.room_rolloff_factor}}) {
      alEffectf(effect_, property, value);
    }
    alEffectfv(effect_, AL_EAXREVERB_REFLECTIONS_PAN, reverb.reflections_pan.data());
    alEffectfv(effect_, AL_EAXREVERB_LATE_REVERB_PAN, reverb.late_reverb_pan.data());
    alAuxiliaryEffectSloti(slot_, AL_EFFECTSLOT_EFFECT, static_cast<ALint>(effect_));

    alSourcei(source_, AL_DIRECT_FILTER, Filter(source.direct));
    alSource3i(source_, AL_AUXILIARY_SEND_FILTER, static_cast<ALint>(slot_), 0,
               Filter(source.send));
    const auto [x, y, z] = source.position;
    alSource3f(source_, AL_POSITION, static_cast<float>(x), static_cast<float>(y),
               static_cast<float>(z));
    EXPECT_EQ(alGetError(), AL_NO_ERROR);
  }

  // Interleaved. The impulse comes once the mixer has faded to its settings.
  [[nodiscard]] std::vector<float> ImpulseResponse(float seconds) const {
    std::vector<float> impulse(kRateHz / 5);
    impulse[impulse.size() / 2] = 1;
    alBufferData(buffer_, AL_FORMAT_MONO_FLOAT32, impulse.data(),
                 static_cast<ALsizei>(impulse.size() * sizeof(float)), kRateHz);
    alSourcei(source_, AL_BUFFER, static_cast<ALint>(buffer_));
    alSourcePlay(source_);
    const auto frames = static_cast<ALCsizei>((seconds + 0.1f) * kRateHz);
    std::vector<float> output(2 * static_cast<std::size_t>(frames));
    alcRenderSamplesSOFT(device_, output.data(), frames);
    EXPECT_EQ(alGetError(), AL_NO_ERROR);
    return output;
  }

 private:
  [[nodiscard]] ALint Filter(const EfxFilter& filter) const {
    alFilterf(filter_, AL_BANDPASS_GAIN, filter.gain);
    alFilterf(filter_, AL_BANDPASS_GAINHF, filter.gain_hf);
    alFilterf(filter_, AL_BANDPASS_GAINLF, filter.gain_lf);
    return static_cast<ALint>(filter_);
  }

  ALCdevice* device_;
  ALCcontext* context_ = nullptr;
  ALuint buffer_ = 0;
  ALuint source_ = 0;
  ALuint filter_ = 0;
  ALuint effect_ = 0;
  ALuint slot_ = 0;
};

}  // namespace earshot
