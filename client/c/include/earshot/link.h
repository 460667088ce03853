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
  earshot_error why;    /* What ended the last attempt; while live, a failed renewal. Else OK. */
} earshot_link_status;

/* How to reach a server safely, and who is calling. Each text may be NULL. */
typedef struct earshot_access {
  uint32_t struct_size;
  bool tls; /* Any of the four `tls_` texts implies it. */
  /* Something else encrypts the connection. Without this or TLS, a credential is refused unless the
   * address is loopback or a Unix socket. */
  bool tls_proxy;
  const char* credential; /* A game server's secret, or a player's token. */
  const char* tls_ca;     /* PEM text of the authorities to trust. Default: the system's. */
  const char* tls_cert;   /* PEM text, for mutual TLS, with the next. */
  const char* tls_key;
  const char* tls_name; /* In the server's certificate. Default: the address's host. */
} earshot_access;

/* Any thread. */
void earshot_access_init(earshot_access* access, size_t size);

typedef struct earshot_link earshot_link;

typedef struct earshot_link_config {
  uint32_t struct_size;
  uint32_t silence_limit_ms; /* How long a ping may go unanswered. Default: 5,000. At least 100. */
  const char* address;       /* HOST:PORT or unix:PATH. Required. */
  const char* world;         /* Required. See earshot_world_id(). */
  uint64_t listener;
  const earshot_access* access; /* NULL: no TLS and no token. */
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

/* Any thread. Returns at once. Takes a newer token from earshot_world_issue_token(), with which the
 * sound goes on unbroken. If a token expires first, the link is EARSHOT_LINK_CONNECTING, for the
 * cause EARSHOT_DENIED, until it is given another. */
earshot_result earshot_link_renew(earshot_link* link, const char* token);

/* Any thread. */
earshot_result earshot_link_get_status(earshot_link* link, earshot_link_status* out_status);

#ifdef __cplusplus
}
#endif

#endif /* EARSHOT_LINK_H_ */
