/* A game server with one player, who stands outside a hut. A shot is fired in the open and another
 * in the hut, and then an engine starts in there. */
#include <earshot/world.h>
#include <string.h>
#include <time.h>

#include "netcode.h"

enum { PLAYER = 1, ENGINE = 1, FIRST_SHOT = 1000 };
static const earshot_vec3 kPlayer = {0, 0, 0};
static const earshot_vec3 kInTheOpen = {5, 0, 0};
static const earshot_vec3 kInTheHut = {-8, 0, 0};

static void build_level(earshot_world* world) {
  static const float vertices[] = {-2, -2, -2, 2, -2, -2, -2, 2, -2, 2, 2, -2,
                                   -2, -2, 2,  2, -2, 2,  -2, 2, 2,  2, 2, 2};
  static const uint32_t indices[] = {0, 2, 3, 0, 3, 1, 4, 5, 7, 4, 7, 6, 0, 1, 5, 0, 5, 4,
                                     2, 6, 7, 2, 7, 3, 0, 4, 6, 0, 6, 2, 1, 3, 7, 1, 7, 5};
  earshot_mesh box;
  earshot_mesh_init(&box, sizeof box);
  box.vertices = vertices;
  box.vertex_count = 8;
  box.indices = indices;
  box.triangle_count = 12;

  earshot_instance hut;
  earshot_instance_init(&hut, sizeof hut);
  check(earshot_world_add_mesh(world, &box, &hut.mesh));
  hut.transform.translation = kInTheHut;
  check(earshot_world_set_instance(world, &hut));

  earshot_material straw; /* With no name, it is that of every surface. */
  earshot_material_init(&straw, sizeof straw);
  for (int band = 0; band < EARSHOT_BAND_COUNT; ++band) {
    straw.absorption[band] = 0.9f;
    straw.scattering[band] = 0.5f;
    straw.transmission_loss_db[band] = 20;
  }
  check(earshot_world_set_materials(world, &straw, 1, NULL, 0));
}

static void relay(earshot_world* world, int udp) {
  const earshot_datagram* datagrams;
  size_t count;
  check(earshot_world_take_datagrams(world, 0, &datagrams, &count));
  for (size_t i = 0; i < count; ++i) { /* With more players, `listener` says whose it is. */
    Message message = {.kind = MESSAGE_ACOUSTICS, .size = (uint32_t)datagrams[i].size};
    memcpy(message.bytes, datagrams[i].bytes, message.size);
    send_message(udp, &message);
  }
}

static void run_frame(earshot_world* world, int udp) {
  earshot_listener player;
  earshot_listener_init(&player, sizeof player);
  player.id = PLAYER;
  player.position = kPlayer;
  check(earshot_world_set_listener(world, &player));
  check(earshot_world_commit(world, NULL));

  earshot_error refusal;
  while (earshot_world_next_refusal(world, &refusal) == EARSHOT_OK) {
    fprintf(stderr, "refused: %s\n", refusal.message);
  }
  relay(world, udp);
  send_message(udp, &(Message){.kind = MESSAGE_FRAME, .position = kPlayer});
  nanosleep(&(struct timespec){.tv_nsec = 1000000000 / FRAMES_PER_SECOND}, NULL);
}

static void run_frames(earshot_world* world, int udp, int count) {
  for (int frame = 0; frame < count; ++frame) run_frame(world, udp);
}

/* Tells the player of a sound, along with how it reaches them. The game runs on meanwhile. */
static void announce(earshot_world* world, int udp, earshot_query_config* ask, Message event) {
  ask->timeout_ms = 60000; /* A real game would sooner go without: try 100. */
  earshot_query* query;
  check(earshot_query_start(world, ask, &query));
  const earshot_hearing* hearings;
  size_t count;
  earshot_result result;
  while ((result = earshot_query_result(query, 0, &hearings, &count)) == EARSHOT_NOT_YET) {
    run_frame(world, udp);
  }
  if (result != EARSHOT_OK) { /* No server. The player will estimate. */
    event.generation = EARSHOT_NO_DATA;
    send_message(udp, &event);
  }
  for (size_t i = 0; i < count; ++i) { /* Whoever cannot hear it is never told. */
    event.generation = hearings[i].generation;
    event.size = (uint32_t)hearings[i].one_shot_size;
    memcpy(event.bytes, hearings[i].one_shot, event.size);
    send_message(udp, &event);
  }
  earshot_query_destroy(query);
}

/* A shot is over too soon to be worth a place in the world. */
static void shoot(earshot_world* world, int udp, uint64_t id, earshot_vec3 position) {
  earshot_source shot;
  earshot_source_init(&shot, sizeof shot);
  shot.id = id;
  shot.position = position;
  shot.level_db = 140;
  earshot_query_config ask;
  earshot_query_config_init(&ask, sizeof ask);
  ask.sources = &shot;
  ask.source_count = 1;
  announce(
      world, udp, &ask,
      (Message){.kind = MESSAGE_SOUND, .sound = SOUND_SHOT, .source = id, .position = position});
}

/* The engine stays, so the relayed datagrams keep it up to date from here on. */
static void start_engine(earshot_world* world, int udp) {
  earshot_source engine;
  earshot_source_init(&engine, sizeof engine);
  engine.id = ENGINE;
  engine.position = kInTheHut;
  engine.level_db = 100;
  check(earshot_world_set_source(world, &engine));
  check(earshot_world_commit(world, NULL));
  earshot_query_config ask;
  earshot_query_config_init(&ask, sizeof ask);
  ask.source_ids = &engine.id;
  ask.source_id_count = 1;
  announce(
      world, udp, &ask,
      (Message){
          .kind = MESSAGE_SOUND, .sound = SOUND_ENGINE, .source = ENGINE, .position = kInTheHut});
}

static int await_player(void) {
  const int udp = open_socket();
  struct sockaddr_in address = loopback(0);
  struct sockaddr* name = (struct sockaddr*)&address;
  socklen_t size = sizeof address;
  require(bind(udp, name, size) == 0 && getsockname(udp, name, &size) == 0, "bind");
  printf("waiting for a player on port %d\n", ntohs(address.sin_port));
  fflush(stdout);
  Message join;
  require(recvfrom(udp, &join, sizeof join, 0, name, &size) > 0, "no player came");
  require(connect(udp, name, size) == 0, "connect");
  return udp;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s EARSHOT_HOST:PORT\n", argv[0]);
    return EXIT_FAILURE;
  }
  const int udp = await_player();
  earshot_world_config config;
  earshot_world_config_init(&config, sizeof config);
  config.address = argv[1];
  earshot_world* world;
  check(earshot_world_create(&config, &world));
  build_level(world);

  /* The loading screen lasts until the server has the level, or is found to be down. */
  earshot_link_status status;
  do {
    run_frame(world, udp);
    check(earshot_world_get_status(world, &status));
  } while (status.state != EARSHOT_LINK_LIVE && status.why.code == EARSHOT_OK);
  if (status.why.code != EARSHOT_OK)
    fprintf(stderr, "playing on without: %s\n", status.why.message);

  shoot(world, udp, FIRST_SHOT, kInTheOpen);
  run_frames(world, udp, FRAMES_PER_SECOND / 4);
  shoot(world, udp, FIRST_SHOT + 1, kInTheHut);
  run_frames(world, udp, FRAMES_PER_SECOND / 4);
  start_engine(world, udp);
  run_frames(world, udp, FRAMES_PER_SECOND / 2);

  send_message(udp, &(Message){.kind = MESSAGE_END});
  earshot_world_destroy(world);
  return EXIT_SUCCESS;
}
