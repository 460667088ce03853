/* A player, who hears the game server's match and writes it to a file as raw stereo floats. It
 * knows nothing of the level, and has no connection to Earshot's server. */
#include <earshot/player.h>

#include "netcode.h"

enum { RATE_HZ = 48000, BLOCK = RATE_HZ / FRAMES_PER_SECOND, VOICES = 8 };

typedef struct Playing {
  Message event;
  long frames_played;
  float samples[BLOCK];
} Playing;

/* A click, or a sawtooth of 100 Hz. */
static float sample(uint32_t sound, long frame) {
  if (sound == SOUND_SHOT) return frame == 0 ? 1.0f : 0.0f;
  return (float)(frame % 480) / 480 - 0.5f;
}

/* In a game, this is the audio callback. */
static void render(earshot_player* player, const earshot_head* head, Playing* playing, int count,
                   float* output) {
  earshot_voice voices[VOICES];
  for (int i = 0; i < count; ++i) {
    Playing* sound = &playing[i];
    for (int n = 0; n < BLOCK; ++n) {
      sound->samples[n] = sample(sound->event.sound, sound->frames_played++);
    }
    earshot_voice_init(&voices[i], sizeof voices[i]);
    voices[i].source = sound->event.source;
    voices[i].generation = sound->event.generation;
    voices[i].position = &sound->event.position;
    voices[i].samples = sound->samples;
    voices[i].sample_count = BLOCK;
  }
  check(earshot_player_render(player, head, voices, (size_t)count, output, BLOCK));
}

int main(int argc, char** argv) {
  const long port = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
  if (port < 1 || port > UINT16_MAX) {
    fprintf(stderr, "usage: %s GAME_PORT OUTPUT.f32\n", argv[0]);
    return EXIT_FAILURE;
  }
  FILE* file = fopen(argv[2], "wb");
  require(file != NULL, argv[2]);

  earshot_player_config config;
  earshot_player_config_init(&config, sizeof config);
  config.layout = EARSHOT_LAYOUT_STEREO;
  config.sample_rate_hz = RATE_HZ;
  config.voice_count = VOICES;
  earshot_player* player;
  check(earshot_player_create(&config, &player));

  const int udp = open_socket();
  const struct sockaddr_in game = loopback((uint16_t)port);
  require(connect(udp, (const struct sockaddr*)&game, sizeof game) == 0, "connect");
  Message message = {.kind = MESSAGE_JOIN};
  send_message(udp, &message);

  static Playing playing[VOICES];
  int count = 0;
  for (long frame = 0; message.kind != MESSAGE_END;) {
    const long size = recv(udp, &message, sizeof message, 0) - (long)offsetof(Message, bytes);
    require(size >= 0, "the game server is gone");

    /* Datagrams and one-shots go the same way, and a one-shot goes before its voice starts. */
    if (size > 0 && earshot_player_receive(player, message.bytes, (size_t)size) != EARSHOT_OK) {
      fprintf(stderr, "dropped: %s\n", earshot_last_error());
    }
    if (message.kind == MESSAGE_SOUND && count < VOICES) {
      printf("a sound starts at frame %ld\n", frame);
      playing[count++].event = message;
    }
    if (message.kind == MESSAGE_FRAME) {
      check(earshot_player_update(player));
      const earshot_head head = {message.position, config.space.forward, config.space.up};
      float output[2 * BLOCK];
      render(player, &head, playing, count, output);
      require(fwrite(output, sizeof output, 1, file) == 1, argv[2]);
      frame += BLOCK;
    }
  }
  earshot_player_destroy(player);
  require(fclose(file) == 0, argv[2]);
  return EXIT_SUCCESS;
}
