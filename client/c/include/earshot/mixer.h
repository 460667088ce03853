/* For a game that keeps its own mixer: what a player hears, as settings for EFX or I3DL2, or as
 * image sources. Link with -learshot_player. The player needs no renderer: see EARSHOT_LAYOUT_NONE.
 *
 * Every call is for any thread. */
#ifndef EARSHOT_MIXER_H_
#define EARSHOT_MIXER_H_

#include "earshot/common.h"
#include "earshot/player.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A sound that is playing. An inaudible one gets gains of 0 and no images. */
typedef struct earshot_sound {
  uint64_t source;
  uint32_t generation;
  /* Where the game has it, for a local estimate while there is no data or no server. May be NULL.
   */
  const earshot_vec3* position;
} earshot_sound;

/* ---- OpenAL's EFX: one reverb for the listener, and two filters for each source ---- */

/* Mixers differ in how loud their reverb is at the same settings. */
enum {
  EARSHOT_EFX_NOMINAL = 0, /* A gain of 1 gives out the energy that goes in. */
  EARSHOT_EFX_OPENAL_SOFT = 1,
  EARSHOT_EFX_OPENAL_SOFT_BEFORE_1_24 = 2
};

/* From alGetString(AL_VERSION). NULL gives EARSHOT_EFX_NOMINAL. */
int32_t earshot_efx_driver(const char* al_version);

/* The properties of AL_EFFECT_EAXREVERB, within their ranges. Leave echo and modulation at their
 * defaults, and set AL_EAXREVERB_DECAY_HFLIMIT to false. */
typedef struct earshot_efx_reverb {
  float density, diffusion;
  float gain, gain_hf, gain_lf;
  float decay_time_s, decay_hf_ratio, decay_lf_ratio;
  float reflections_gain, reflections_delay_s, reflections_pan[3];
  float late_reverb_gain, late_reverb_delay_s, late_reverb_pan[3];
  float air_absorption_gain_hf;
  float hf_reference_hz, lf_reference_hz;
  float room_rolloff_factor;
  int32_t driver; /* That it was worked out for. */
} earshot_efx_reverb;

/* The properties of AL_FILTER_BANDPASS. */
typedef struct earshot_efx_filter {
  float gain, gain_hf, gain_lf;
} earshot_efx_filter;

/* The gains include the distance, so set alDistanceModel(AL_NONE). */
typedef struct earshot_efx_source {
  earshot_efx_filter direct; /* For AL_DIRECT_FILTER. */
  earshot_efx_filter send;   /* For AL_AUXILIARY_SEND_FILTER. */
  earshot_vec3 position;     /* Where it seems to be. */
} earshot_efx_source;

earshot_result earshot_player_efx_reverb(earshot_player* player, const earshot_head* head,
                                         int32_t driver, earshot_efx_reverb* out_reverb);

/* `reverb` is what the send goes to. */
earshot_result earshot_player_efx_source(earshot_player* player, const earshot_head* head,
                                         const earshot_sound* sound,
                                         const earshot_efx_reverb* reverb,
                                         earshot_efx_source* out_source);

/* ---- I3DL2, from EFX settings for EARSHOT_EFX_NOMINAL. Levels are in millibels. ---- */

typedef struct earshot_i3dl2_reverb {
  int32_t room_mb, room_hf_mb;
  float room_rolloff_factor;
  float decay_time_s, decay_hf_ratio;
  int32_t reflections_mb;
  float reflections_delay_s;
  int32_t reverb_mb;
  float reverb_delay_s;
  float diffusion_percent, density_percent;
  float hf_reference_hz;
} earshot_i3dl2_reverb;

typedef struct earshot_i3dl2_source {
  int32_t direct_mb, direct_hf_mb;
  int32_t room_mb, room_hf_mb;
} earshot_i3dl2_source;

earshot_result earshot_i3dl2_reverb_from_efx(const earshot_efx_reverb* reverb,
                                             earshot_i3dl2_reverb* out_reverb);
earshot_result earshot_i3dl2_source_from_efx(const earshot_efx_source* source,
                                             earshot_i3dl2_source* out_source);

/* ---- Image sources ---- */

/* No sound has more. */
#define EARSHOT_MAX_IMAGE_SOURCES 39

typedef enum earshot_path_kind {
  EARSHOT_PATH_DIRECT = 0,
  EARSHOT_PATH_TRANSMITTED = 1,
  EARSHOT_PATH_DIFFRACTED = 2,
  EARSHOT_PATH_REFLECTED = 3
} earshot_path_kind;

/* A path as a source of its own, to play with no roll-off. */
typedef struct earshot_image_source {
  uint32_t id; /* The same while the path lasts, and 0 for the straight one. */
  earshot_path_kind kind;
  earshot_vec3 position; /* As far away as the path is long. */
  float delay_s;
  float gains[EARSHOT_BAND_COUNT]; /* Amplitudes, with 1 for the source at 1 m. */
} earshot_image_source;

/* Writes the earliest `capacity` of the sound's paths, in order of delay. */
earshot_result earshot_player_image_sources(earshot_player* player, const earshot_head* head,
                                            const earshot_sound* sound,
                                            earshot_image_source* out_images, size_t capacity,
                                            size_t* out_count);

#ifdef __cplusplus
}
#endif

#endif /* EARSHOT_MIXER_H_ */
