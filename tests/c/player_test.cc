#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>
#include <thread>

#include "earshot/mixer.h"
#include "packet/compact/sender.h"
#include "tests/c/c_api.h"
#include "tests/support/audio_measure.h"

namespace {

thread_local int allocations = 0;

}  // namespace

// Inlined into a caller, these would look to the compiler like a mismatched new and free.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

namespace earshot {
namespace {

constexpr earshot_vec3 kToTheRight = {4, 0, 0};
const double kOpenDb = -20 * std::log10(4.0);

double Db(const std::vector<float>& signal) { return audio::Decibels(audio::Energy(signal)); }

// At tick 10, source 7 of generation 3 is 4 m to the right, behind a wall of 40 dB.
Packet Walled() {
  Path path{.kind = PathKind::kTransmitted, .delay_s = 4 / 343.2f, .direction = {1, 0, 0}};
  path.energy.fill(1e-4f / 16);
  return {.update = 1,
          .sources = {{.id = 7, .path_count = 1, .generation = 3, .level_db = 140}},
          .paths = {path},
          .open_air = {0.5f, {0, 1, 0}},
          .tick = 10};
}

void Receive(TestPlayer& player, const std::vector<std::string>& datagrams) {
  ASSERT_THAT(datagrams, testing::Not(testing::IsEmpty()));
  for (const std::string& bytes : datagrams) {
    ASSERT_THAT(earshot_player_receive(player.get(), bytes.data(), bytes.size()), IsOk());
  }
}

TEST(CPlayerTest, AOneShotAppliesFromTheFirstSampleWithNoUpdateBetween) {
  TestPlayer player;
  const Packet packet = Walled();
  Receive(player, {EncodeOneShot(packet, packet.sources[0], 256)});
  EXPECT_NEAR(Db(player.Click(7, 3, &kToTheRight)), kOpenDb - 40, 1);
}

TEST(CPlayerTest, WithNoDataAtAllAVoicePlaysFromItsPosition) {
  TestPlayer player(EARSHOT_LAYOUT_STEREO, earshot_space_unreal());
  EXPECT_EQ(player.StateOf(7, 3), EARSHOT_SOURCE_STALE);
  player.head.position = {0, 1000, 0};
  const earshot_vec3 to_the_left = {0, 600, 0};
  const std::vector<float> output = player.Click(7, 3, &to_the_left);
  EXPECT_NEAR(Db(output), kOpenDb, 1);
  EXPECT_GT(Db(audio::Channel(output, 0, 2)), Db(audio::Channel(output, 1, 2)) + 6);
}

TEST(CPlayerTest, ADeadServerTurnsIntoTheStaleStateAndEstimates) {
  TestPlayer player;
  Receive(player, Sender(1).Send(Walled(), 0));
  EXPECT_EQ(player.StateOf(7, 3), EARSHOT_SOURCE_HEARD);
  EXPECT_EQ(player.StateOf(8, 10), EARSHOT_SOURCE_INAUDIBLE);
  EXPECT_EQ(player.StateOf(9, 11), EARSHOT_SOURCE_PENDING);
  EXPECT_EQ(audio::Energy(player.Click(8, 10, &kToTheRight)), 0);
  EXPECT_NEAR(Db(player.Click(7, EARSHOT_NO_DATA, &kToTheRight)), kOpenDb, 1);
  earshot_open_air air;
  ASSERT_THAT(earshot_player_open_air(player.get(), &air), IsOk());
  EXPECT_NEAR(air.openness, 0.5, 0.05);
  EXPECT_NEAR(air.direction.y, 1, 0.05);

  player.now_s = 5;
  ASSERT_THAT(earshot_player_update(player.get()), IsOk());
  EXPECT_EQ(player.StateOf(7, 3), EARSHOT_SOURCE_STALE);
  EXPECT_NEAR(Db(player.Click(8, 10, &kToTheRight)), kOpenDb, 1);
}

TEST(CPlayerTest, ControlsReachTheRenderer) {
  const auto play = [](const auto& adjust) {
    TestPlayer player;
    Receive(player, Sender(1).Send(Walled(), 0));
    earshot_controls controls = Default(earshot_controls_init);
    adjust(controls);
    return player.Click(7, 3, &kToTheRight, &controls);
  };
  const auto peak = [](const std::vector<float>& signal) {
    return static_cast<double>(std::ranges::max_element(signal) - signal.begin());
  };
  const std::vector<float> plain = play([](earshot_controls&) {});
  EXPECT_NEAR(Db(plain), kOpenDb - 40, 1);
  EXPECT_NEAR(Db(play([](earshot_controls& c) { c.dry = 0.5f; })), Db(plain) - 6.02, 0.1);
  EXPECT_NEAR(Db(play([](earshot_controls& c) { c.occlusion = false; })), kOpenDb, 1);
  EXPECT_NEAR(peak(plain) - peak(play([](earshot_controls& c) { c.travel_delay = false; })),
              48'000 * 4 / 343.2, 10);
  EXPECT_NEAR(Db(play([](earshot_controls& c) {
                c.roll_off_count = 2;
                c.roll_off[0] = {0, 1};
                c.roll_off[1] = {8, 0};
              })),
              Db(plain) + 6.02, 0.3);
}

// The renderer's own tests also rule out locks and system calls.
TEST(CPlayerTest, RenderingAllocatesNothingEvenWhenItIsRefused) {
  const int at_first = allocations;
  TestPlayer player;
  ASSERT_GT(allocations, at_first);
  Receive(player, Sender(1).Send(Walled(), 0));
  std::jthread([&] {
    std::array<float, 1024> samples{1};
    std::array<float, 1024> output{};
    const earshot_controls controls = Default(earshot_controls_init);
    const earshot_voice voice = {sizeof voice, 3, 7, samples.data(), 1024, &kToTheRight, &controls};
    const int before = allocations;
    const earshot_result results[] = {
        earshot_player_render(player.get(), nullptr, &voice, 1, output.data(), 1024),
        earshot_player_render(player.get(), &player.head, &voice, 1, output.data(), 1024)};
    EXPECT_EQ(allocations, before);
    EXPECT_THAT(results, testing::ElementsAre(IsRefused("head"), IsOk()));
    EXPECT_GT(audio::Energy(output), 0);
  }).join();
}

TEST(CMixerTest, APlayerWithNoRendererGivesSettingsAndImages) {
  TestPlayer player(EARSHOT_LAYOUT_NONE);
  Packet packet = Walled();
  packet.paths.push_back({5, PathKind::kReflected, 10 / 343.2f, {0, 0, -1}});
  packet.paths[1].energy.fill(1e-6f);
  packet.sources[0].path_count = 2;
  packet.standing.energy.fill(0.1f);
  packet.standing.decay_s.fill(1.5f);
  Receive(player, Sender(1).Send(packet, 0));
  player.head.position = {0, 100, 0};

  earshot_efx_reverb reverb;
  ASSERT_THAT(earshot_player_efx_reverb(player.get(), &player.head, EARSHOT_EFX_NOMINAL, &reverb),
              IsOk());
  EXPECT_NEAR(reverb.decay_time_s, 1.5, 0.05);
  EXPECT_NEAR(20 * std::log10(reverb.gain * reverb.late_reverb_gain), -10, 0.5);
  earshot_i3dl2_reverb old_reverb;
  ASSERT_THAT(earshot_i3dl2_reverb_from_efx(&reverb, &old_reverb), IsOk());
  EXPECT_NEAR(old_reverb.room_mb + old_reverb.reverb_mb, -1000, 50);
  EXPECT_EQ(old_reverb.decay_time_s, reverb.decay_time_s);

  const earshot_vec3 position = {4, 100, 0};
  const auto efx_of = [&](const earshot_sound& sound) {
    earshot_efx_source source;
    EXPECT_THAT(earshot_player_efx_source(player.get(), &player.head, &sound, &reverb, &source),
                IsOk());
    return source;
  };
  const earshot_sound walled = {7, 3, &position};
  const earshot_efx_source heard = efx_of(walled);
  EXPECT_NEAR(20 * std::log10(heard.direct.gain), kOpenDb - 40, 0.5);
  EXPECT_NEAR(heard.position.x, 4, 0.1);
  earshot_i3dl2_source old_source;
  ASSERT_THAT(earshot_i3dl2_source_from_efx(&heard, &old_source), IsOk());
  EXPECT_NEAR(old_source.direct_mb, 100 * (kOpenDb - 40), 50);
  EXPECT_EQ(efx_of({8, 3, &position}).direct.gain, 0);
  const earshot_efx_source estimated = efx_of({8, EARSHOT_NO_DATA, &position});
  EXPECT_NEAR(estimated.direct.gain, 0.25, 1e-3);
  EXPECT_NEAR(20 * std::log10(estimated.send.gain), -60 * (4 / 343.2) / 1.5, 0.2);
  EXPECT_NEAR(estimated.position.x, 4, 1e-3);

  earshot_image_source images[EARSHOT_MAX_IMAGE_SOURCES];
  const auto count_images = [&](size_t capacity) {
    size_t count = 0;
    EXPECT_THAT(
        earshot_player_image_sources(player.get(), &player.head, &walled, images, capacity, &count),
        IsOk());
    return count;
  };
  EXPECT_EQ(count_images(1), 1);
  ASSERT_EQ(count_images(EARSHOT_MAX_IMAGE_SOURCES), 2);
  EXPECT_EQ(images[1].kind, EARSHOT_PATH_REFLECTED);
  EXPECT_NEAR(images[1].position.y, 100, 0.5);
  EXPECT_NEAR(images[1].position.z, -10, 0.5);
  EXPECT_NEAR(20 * std::log10(images[1].gains[4]), -60, 0.5);

  EXPECT_EQ(earshot_efx_driver("1.1 ALSOFT 1.19.1"), EARSHOT_EFX_OPENAL_SOFT_BEFORE_1_24);
  EXPECT_EQ(earshot_efx_driver(nullptr), EARSHOT_EFX_NOMINAL);
  EXPECT_THAT(earshot_player_efx_reverb(player.get(), &player.head, 9, &reverb),
              IsRefused("driver 9"));
  EXPECT_THAT(earshot_player_render(player.get(), &player.head, nullptr, 0, nullptr, 0),
              IsRefused("no renderer"));
  player.head.position.x = NAN;
  EXPECT_THAT(earshot_player_efx_reverb(player.get(), &player.head, 0, &reverb),
              IsRefused("not finite"));
}

TEST(CPlayerTest, EachLayoutHasItsChannels) {
  const int channels[] = {2, 2, 1, 6, 8, 16, 0};
  for (int layout = 0; layout <= EARSHOT_LAYOUT_NONE; ++layout) {
    EXPECT_EQ(earshot_player_channel_count(TestPlayer(layout).get()), channels[layout]);
  }
}

TEST(CPlayerTest, ABadConfigIsRefusedByName) {
  const auto create = [](const auto& spoil) {
    earshot_player_config config = Default(earshot_player_config_init);
    spoil(config);
    auto* player = reinterpret_cast<earshot_player*>(&config);
    const earshot_result result = earshot_player_create(&config, &player);
    EXPECT_EQ(player, nullptr);
    return result;
  };
  EXPECT_THAT(create([](auto& c) { c.struct_size = 0; }), IsRefused("struct_size of 0"));
  EXPECT_THAT(create([](auto& c) { c.layout = 7; }), IsRefused("unknown layout 7"));
  EXPECT_THAT(create([](auto& c) { c.sample_rate_hz = 1; }), IsRefused("rate"));
  EXPECT_THAT(create([](auto& c) { c.voice_count = -1; }), IsRefused("voice"));
  EXPECT_THAT(create([](auto& c) { c.space.up = {}; }), IsRefused("up"));
  EXPECT_THAT(create([](auto& c) { c.sofa_path = "no such.sofa"; }),
              Fails(EARSHOT_NOT_FOUND, "no such.sofa"));
  earshot_player* player = nullptr;
  EXPECT_THAT(earshot_player_create(nullptr, &player), IsRefused("config is NULL"));
  EXPECT_THAT(earshot_player_create(nullptr, nullptr), IsRefused("out_player is NULL"));
  earshot_player_destroy(nullptr);
}

TEST(CPlayerTest, InitWritesNoMoreThanTheCallersStruct) {
  earshot_controls controls{.early = 7};
  earshot_controls_init(&controls, offsetof(earshot_controls, early));
  EXPECT_EQ(controls.dry, 1);
  EXPECT_EQ(controls.early, 7);
  earshot_controls_init(nullptr, sizeof controls);
}

TEST(CPlayerTest, BadCallsAreRefusedAndARefusedRenderIsSilent) {
  TestPlayer player;
  EXPECT_THAT(earshot_player_receive(nullptr, "x", 1), IsRefused("player is NULL"));
  EXPECT_THAT(earshot_player_receive(player.get(), nullptr, 1), IsRefused("bytes is NULL"));
  EXPECT_THAT(earshot_player_receive(player.get(), nullptr, 0), IsRefused(""));
  EXPECT_THAT(earshot_player_receive(player.get(), "not a datagram", 14), IsRefused(""));
  EXPECT_THAT(earshot_player_update(nullptr), IsRefused("player is NULL"));
  EXPECT_THAT(earshot_player_source_state(player.get(), 1, 1, nullptr), IsRefused("out_state"));
  EXPECT_THAT(earshot_player_open_air(player.get(), nullptr), IsRefused("out_open_air"));
  EXPECT_THAT(earshot_player_tail_frames(player.get(), nullptr), IsRefused("out_frames"));

  const auto render = [&](const earshot_head* head, const earshot_voice* voices, size_t count) {
    float output = 1;
    const earshot_result result =
        earshot_player_render(player.get(), head, voices, count, &output, 1);
    EXPECT_EQ(output, 0);
    return result;
  };
  std::vector<earshot_voice> voices(3, Default(earshot_voice_init));
  earshot_controls controls = Default(earshot_controls_init);
  EXPECT_THAT(render(&player.head, nullptr, 0), IsOk());
  EXPECT_THAT(render(nullptr, nullptr, 0), IsRefused("head is NULL"));
  EXPECT_THAT(render(&player.head, nullptr, 1), IsRefused("voices is NULL"));
  EXPECT_THAT(render(&player.head, voices.data(), 3), IsRefused("more voices"));
  voices[0].sample_count = 1;
  voices[1].controls = &controls;
  controls.roll_off_count = 17;
  voices[2] = {};
  EXPECT_THAT(render(&player.head, &voices[0], 1), IsRefused("samples are NULL"));
  EXPECT_THAT(render(&player.head, &voices[1], 1), IsRefused("16 points"));
  EXPECT_THAT(render(&player.head, &voices[2], 1), IsRefused("struct_size"));
  EXPECT_THAT(earshot_player_render(player.get(), &player.head, nullptr, 0, nullptr, 1),
              IsRefused("output is NULL"));

  std::jthread([] { EXPECT_STREQ(earshot_last_error(), ""); }).join();
}

}  // namespace
}  // namespace earshot
