/* A player's own connection to the server, in place of the game server's relay. Link with
 * -learshot -learshot_player. */
#ifndef EARSHOT_LINK_H_
#define EARSHOT_LINK_H_

#include "earshot/common.h"
#include "earshot/player.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Something that went wrong on the library's own threads. */
typedef struct earshot_error {
  earshot_result code;
  char message[512];
} earshot_error;

typedef enum earshot_link_state {
  EARSHOT_LINK_CONNECTING = 0, /* At first, and again after each loss. */
  EARSHOT_LINK_LIVE = 1,
  EARSHOT_LINK_FAILED = 2 /* For good: trying again would not help. */
} earshot_link_state;

typedef struct earshot_link_status {
  earshot_link_state state;
  uint64_t connections; /* How many times it has gone live. */
  earshot_error why;    /* What ended the last attempt. EARSHOT_OK while live, and at first. */
} earshot_link_status;

typedef struct earshot_link earshot_link;

typedef struct earshot_link_config {
  uint32_t struct_size;
  uint32_t silence_limit_ms; /* How long a ping may go unanswered. Default: 5,000. At least 100. */
  const char* address;       /* HOST:PORT. Required. */
  const char* world;         /* Required. See earshot_world_id(). */
  uint64_t listener;
} earshot_link_config;

/* Any thread. */
void earshot_link_config_init(earshot_link_config* config, size_t size);

/* Any thread. Returns at once. The link waits for the server, the world and the listener to exist,
 * and to come back. On failure *out_link is NULL. */
earshot_result earshot_link_create(const earshot_link_config* config, earshot_link** out_link);

/* Any thread, once no other call is using the link. NULL is ignored. */
void earshot_link_destroy(earshot_link* link);

/* Any thread. Call at every frame, in place of earshot_player_update(). Hands over what has come,
 * and does not wait. */
earshot_result earshot_link_deliver(earshot_link* link, earshot_player* player);

/* Any thread. */
earshot_result earshot_link_get_status(earshot_link* link, earshot_link_status* out_status);

#ifdef __cplusplus
}
#endif

#endif /* EARSHOT_LINK_H_ */
