#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "earshot/player.h"

namespace earshot {

MATCHER(IsOk, "") {
  *result_listener << earshot_last_error();
  return arg == EARSHOT_OK;
}

// Matches a call's result, and these words in the message that it left.
MATCHER_P2(Fails, code, words, "") {
  *result_listener << earshot_last_error();
  return arg == code && std::string(earshot_last_error()).find(words) != std::string::npos;
}

inline auto IsRefused(const std::string& words) { return Fails(EARSHOT_INVALID_ARGUMENT, words); }

template <typename T>
T Default(void (*init)(T*, std::size_t)) {
  T value;
  init(&value, sizeof value);
  return value;
}

// A player at the origin whose clock the test sets. It stays where it was made.
class TestPlayer {
 public:
  static constexpr std::size_t kFrames = 4096;

  explicit TestPlayer(int layout = EARSHOT_LAYOUT_MONO,
                      const earshot_space& space = earshot_space_godot())
      : head{{}, space.forward, space.up} {
    earshot_player_config config = Default(earshot_player_config_init);
    config.layout = layout;
    config.voice_count = 2;
    config.space = space;
    config.clock = [](void* now) { return *static_cast<double*>(now); };
    config.clock_data = &now_s;
    EXPECT_THAT(earshot_player_create(&config, &handle_), IsOk());
  }
  TestPlayer(const TestPlayer&) = delete;
  ~TestPlayer() { earshot_player_destroy(handle_); }

  [[nodiscard]] earshot_player* get() const { return handle_; }

  earshot_source_state StateOf(std::uint64_t source, std::uint32_t generation) {
    earshot_source_state state{};
    EXPECT_THAT(earshot_player_source_state(handle_, source, generation, &state), IsOk());
    return state;
  }

  // What a voice makes of a unit impulse in its very first sample.
  std::vector<float> Click(std::uint64_t source, std::uint32_t generation,
                           const earshot_vec3* position = nullptr,
                           const earshot_controls* controls = nullptr) {
    const float click = 1;
    const earshot_voice voice = {sizeof voice, generation, source, &click, 1, position, controls};
    std::vector<float> output(kFrames * earshot_player_channel_count(handle_));
    EXPECT_THAT(earshot_player_render(handle_, &head, &voice, 1, output.data(), kFrames), IsOk());
    return output;
  }

  double now_s = 0;
  earshot_head head;

 private:
  earshot_player* handle_ = nullptr;
};

}  // namespace earshot
