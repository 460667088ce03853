/* The player's side: bytes in, audio out. Link with -learshot_player, which has no network code. */
#ifndef EARSHOT_PLAYER_H_
#define EARSHOT_PLAYER_H_

#include "earshot/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What one listener hears, and the renderer that plays it. */
typedef struct earshot_player earshot_player;

enum {
  EARSHOT_LAYOUT_BINAURAL = 0,
  EARSHOT_LAYOUT_STEREO = 1,
  EARSHOT_LAYOUT_MONO = 2,
  EARSHOT_LAYOUT_5_1 = 3,        /* L, R, C, LFE, Ls, Rs. */
  EARSHOT_LAYOUT_7_1 = 4,        /* L, R, C, LFE, Lb, Rb, Ls, Rs. */
  EARSHOT_LAYOUT_AMBISONICS = 5, /* AmbiX, turned with the head. */
  EARSHOT_LAYOUT_NONE = 6        /* No renderer, for a game that keeps its own mixer. */
};

typedef struct earshot_player_config {
  uint32_t struct_size;
  int32_t layout;          /* Default: binaural. */
  int32_t sample_rate_hz;  /* 8,000 to 192,000. Default: 48,000. */
  int32_t voice_count;     /* 1 to 4,096. Default: 64. */
  int32_t ambisonic_order; /* 1 to 3. Default: 3. */
  float max_delay_s;       /* Later paths are left out. Up to 60. Default: 2. */
  float ceiling;           /* No output sample is larger. Default: 1. */
  const char* sofa_path;   /* The HRTF for binaural. NULL selects the built-in one. */
  earshot_space space;     /* The world's. */
  /* Seconds by which data ages, for replays that do not run in real time. It must not go back. Both
   * pointers are kept. NULL selects the system's steady clock. */
  double (*clock)(void* clock_data);
  void* clock_data;
} earshot_player_config;

/* Any thread. */
void earshot_player_config_init(earshot_player_config* config, size_t size);

/* Any thread. Allocates all that rendering will need. On failure *out_player is NULL. */
earshot_result earshot_player_create(const earshot_player_config* config,
                                     earshot_player** out_player);

/* Any thread, once no other call is using the player. NULL is ignored. */
void earshot_player_destroy(earshot_player* player);

/* Any thread. Takes a relayed datagram or a one-shot, in any order. It applies to every render that
 * starts after this returns, so hand over a one-shot and then start its voice. Damaged bytes are
 * refused, and change nothing. */
earshot_result earshot_player_receive(earshot_player* player, const void* bytes, size_t size);

typedef struct earshot_bytes {
  const void* data;
  size_t size;
} earshot_bytes;

/* Any thread. The same for several, at little more than the cost of one. The others are taken even
 * if some are refused. */
earshot_result earshot_player_receive_many(earshot_player* player, const earshot_bytes* datagrams,
                                           size_t count);

/* Any thread. Call at every frame of the game: this is what notices that nothing is coming. */
earshot_result earshot_player_update(earshot_player* player);

typedef enum earshot_source_state {
  EARSHOT_SOURCE_HEARD = 0,
  EARSHOT_SOURCE_PENDING = 1,   /* It began after the newest news. */
  EARSHOT_SOURCE_INAUDIBLE = 2, /* Under the noise floor, out of range, muted, or not there. */
  EARSHOT_SOURCE_SHED = 3,      /* Audible, but louder sources have taken the bandwidth. */
  EARSHOT_SOURCE_STALE = 4      /* The last news is old, or there has been none. */
} earshot_source_state;

/* Any thread. */
earshot_result earshot_player_source_state(earshot_player* player, uint64_t source,
                                           uint32_t generation, earshot_source_state* out_state);

/* For wind and rain. */
typedef struct earshot_open_air {
  float openness;         /* The share of the sky in plain view. */
  earshot_vec3 direction; /* Of the open air: length 1 from one point, 0 from all round. */
} earshot_open_air;

/* Any thread. */
earshot_result earshot_player_open_air(earshot_player* player, earshot_open_air* out_open_air);

/* Any thread. How long the output now goes on after a voice's input ends. A voice that is given
 * another source sooner cuts off the old one's paths. */
earshot_result earshot_player_tail_frames(earshot_player* player, int64_t* out_frames);

/* Any thread, and the audio thread. Both are 0 for NULL, and for EARSHOT_LAYOUT_NONE. */
int32_t earshot_player_channel_count(const earshot_player* player);
int32_t earshot_player_latency_frames(const earshot_player* player);

#define EARSHOT_MAX_ROLL_OFF_POINTS 16

typedef struct earshot_roll_off_point {
  float distance;
  float gain; /* An amplitude. */
} earshot_roll_off_point;

/* What a designer sets for one sound. Changes are smoothed. By default the gains are 1 and the
 * switches are on. */
typedef struct earshot_controls {
  uint32_t struct_size;
  float dry;   /* Amplitude of the direct, transmitted and diffracted paths. */
  float early; /* Of the reflected paths. */
  float late;  /* Of the reverb. */
  bool doppler;
  bool travel_delay; /* Off, the first arrival has no delay and the rest keep their offsets. */
  bool occlusion;    /* Off, the straight path is that of free field. */
  bool directional;  /* Off, the dry paths come from no particular direction. */
  /* Gain by ascending distance, in place of 1 / distance. With no points, physics decides. */
  uint32_t roll_off_count;
  earshot_roll_off_point roll_off[EARSHOT_MAX_ROLL_OFF_POINTS];
} earshot_controls;

/* What one voice plays during one render. */
typedef struct earshot_voice {
  uint32_t struct_size;
  uint32_t generation;  /* The source's, from the game's sound event. */
  uint64_t source;      /* Another source or generation starts the voice clean. */
  const float* samples; /* Mono. Continued with silence if there are fewer than the frames. */
  size_t sample_count;
  /* Where the game has the source now. It steers the straight path, and is what lets the voice play
   * while there is no data or no server. May be NULL. */
  const earshot_vec3* position;
  const earshot_controls* controls; /* NULL selects the defaults. */
} earshot_voice;

/* Any thread, and the audio thread. */
void earshot_controls_init(earshot_controls* controls, size_t size);
void earshot_voice_init(earshot_voice* voice, size_t size);

/* Where the game has the listener now. The directions need not be of unit length. */
typedef struct earshot_head {
  earshot_vec3 position, forward, up;
} earshot_head;

/* The audio thread, one caller at a time. Never allocates, locks or waits.
 *
 * Writes `frame_count` interleaved frames, which may be any number, or silence if it fails.
 * `voices[i]` feeds voice i, and the voices past `voice_count` get silence. A position or a
 * direction that makes no sense leaves the last one in force. */
earshot_result earshot_player_render(earshot_player* player, const earshot_head* head,
                                     const earshot_voice* voices, size_t voice_count, float* output,
                                     size_t frame_count);

#ifdef __cplusplus
}
#endif

#endif /* EARSHOT_PLAYER_H_ */
