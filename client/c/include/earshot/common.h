/* What both sides of Earshot's C API share.
 *
 * Structs that start with `struct_size` may grow at the end. Fill one with its init call, passing
 * its sizeof, and then set what you need. The other structs never change.
 *
 * No call keeps a pointer that it was given, unless it says so. A pointer may be NULL only where
 * that is stated, or if its count is 0. Text is UTF-8. Lengths and directions are in the world's
 * earshot_space. "Any thread" means any number at once, but not the audio thread: such a call may
 * allocate or lock. */
#ifndef EARSHOT_COMMON_H_
#define EARSHOT_COMMON_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Octaves from 63 Hz to 8 kHz. */
#define EARSHOT_BAND_COUNT 8

/* No datagram or one-shot is larger. */
#define EARSHOT_MAX_DATAGRAM_BYTES 1200

/* In place of a source's generation: the voice plays from a local estimate. */
#define EARSHOT_NO_DATA UINT32_MAX

/* In place of a timeout in milliseconds. */
#define EARSHOT_FOREVER UINT32_MAX

typedef enum earshot_result {
  EARSHOT_OK = 0,
  EARSHOT_NOT_YET = 1, /* No error: there is nothing to hand over so far. */
  EARSHOT_INVALID_ARGUMENT = 2,
  EARSHOT_NOT_FOUND = 3,
  EARSHOT_ALREADY_EXISTS = 4,
  EARSHOT_EXHAUSTED = 5,   /* Past a limit, or out of memory. */
  EARSHOT_UNAVAILABLE = 6, /* The server cannot be reached. */
  EARSHOT_TIMED_OUT = 7,
  EARSHOT_UNSUPPORTED = 8, /* Made by a later version of Earshot. */
  EARSHOT_FAILED = 9,      /* Anything else. */
  EARSHOT_DENIED = 10      /* The server refuses the credential. */
} earshot_result;

/* Any thread, and the audio thread. Names the cause of this thread's last error, and is valid until
 * its next. Never NULL. */
const char* earshot_last_error(void);

typedef struct earshot_vec3 {
  double x, y, z;
} earshot_vec3;

/* A game's units and axes. The directions are unit vectors at right angles. */
typedef struct earshot_space {
  double metres_per_unit; /* 1e-4 to 1e3. */
  earshot_vec3 right, up, forward;
} earshot_space;

/* Any thread. */
earshot_space earshot_space_godot(void);  /* The default: metres, +X right, +Y up, -Z forward. */
earshot_space earshot_space_unity(void);  /* Metres, +X right, +Y up, +Z forward. */
earshot_space earshot_space_unreal(void); /* Centimetres, +Y right, +Z up, +X forward. */

#ifdef __cplusplus
}
#endif

#endif /* EARSHOT_COMMON_H_ */
