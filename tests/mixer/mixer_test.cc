#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "client/mixer/efx.h"
#include "client/mixer/i3dl2.h"
#include "client/mixer/image_sources.h"
#include "tests/mixer/loopback.h"
#include "tests/packet/made_up.h"
#include "tests/packet/measure.h"
#include "tests/support/audio_measure.h"

namespace earshot {
namespace {

using ::testing::DoubleNear;
using ::testing::FloatNear;
using ::testing::Pointwise;

// OpenAL Soft plays a source on this side at full level.
constexpr Direction kRight = {1, 0, 0};

struct Stereo {
  [[nodiscard]] double BandDb(int band) const {
    return ToDb(audio::BandEnergy(left, Loopback::kRateHz, kBandCentresHz[band]) +
                audio::BandEnergy(right, Loopback::kRateHz, kBandCentresHz[band]));
  }

  [[nodiscard]] double T30(int band) const {
    return audio::T30(audio::OctaveBand(left, Loopback::kRateHz, kBandCentresHz[band]),
                      Loopback::kRateHz);
  }

  [[nodiscard]] double RightOverLeftDb() const {
    return ToDb(audio::Energy(right)) - ToDb(audio::Energy(left));
  }

  std::vector<float> left;
  std::vector<float> right;
};

// Plays the packet's first source.
Stereo Play(const Packet& packet, float seconds, const EfxListener& listener = {}) {
  const Loopback mixer;
  const EfxReverb reverb = ToEfxReverb(packet, listener, Loopback::driver());
  mixer.Set(reverb, ToEfxSource(packet, packet.sources[0], reverb, listener));
  const std::vector<float> frames = mixer.ImpulseResponse(seconds);
  return {audio::Channel(frames, 0, 2), audio::Channel(frames, 1, 2)};
}

BandValues Energies(BandValues db, float offset_db = 0) {
  for (float& band : db) band = FromDb(band + offset_db);
  return db;
}

Packet Dry(const BandValues& db, const Direction& direction = kRight) {
  Packet packet;
  AddSource({}, {{0, PathKind::kTransmitted, 0.02f, direction, Energies(db)}}, packet);
  return packet;
}

TEST(OpenAl, PlaysADrySourceAtItsLevelAndPlace) {
  for (const float db : {0.0f, -20.0f, -55.0f}) {
    const Stereo heard = Play(Dry(Flat(db)), 0.2f);
    for (int band = 0; band < kBandCount; ++band) EXPECT_NEAR(heard.BandDb(band), db, 0.2);
    EXPECT_GT(heard.RightOverLeftDb(), 10);
  }
  EXPECT_LT(Play(Dry(Flat(0), {-1, 0, 0}), 0.2f).RightOverLeftDb(), -10);
}

// EFX has only two shelves, which are level and then fall by 12 dB an octave. So they can follow a
// steady, gentle slope only roughly.
TEST(OpenAl, MufflesAsThePacketDoes) {
  struct Case {
    BandValues db;
    double tolerance_db;
  };
  for (const auto& [db, tolerance_db] :
       {Case{{-40, -40, -40, -40.2f, -40.5f, -41, -43, -51}, 1.5},  // 100 m of air.
        Case{{-20, -22, -24, -27, -30, -33, -36, -39}, 9},          // A corner.
        Case{{-30, -36, -42, -48, -54, -60, -66, -72}, 9},          // The mass law.
        Case{{-35, -25, -17, -12, -10, -10, -10, -10}, 2}}) {       // A small opening.
    const Packet packet = Dry(db);
    const Stereo heard = Play(packet, 0.5f);
    double wanted = 0;
    double got = 0;
    for (int band = 0; band < kBandCount; ++band) {
      wanted += FromDb(db[band]);
      got += std::pow(10, heard.BandDb(band) / 10);
      if (band > 0 && db[band] > std::ranges::max(db) - 20) {
        EXPECT_NEAR(heard.BandDb(band), db[band], tolerance_db) << db[0] << " " << band;
      }
    }
    EXPECT_NEAR(ToDb(got), ToDb(wanted), 0.5);
    EXPECT_EQ(heard.BandDb(7) < heard.BandDb(1) - 8, db[7] < db[1] - 8);
  }
}

LateReverb Room(float decay_s, float db) {
  LateReverb late = {.onset_s = 0.02f,
                     .energy = Energies({1, 1, 0.5f, 0, 0, -0.5f, -1.5f, -4}, db),
                     .decay_s = {1.2f, 1.15f, 1.1f, 1, 1, 0.95f, 0.8f, 0.55f}};
  for (float& band : late.decay_s) band *= decay_s;
  return late;
}

TEST(OpenAl, ReverbHasThePacketsLevelAndDecayTime) {
  for (const auto& [decay_s, db] :
       {std::pair{0.4f, -12.0f}, {1.0f, 3.0f}, {2.0f, -8.0f}, {4.0f, -20.0f}}) {
    for (const float under_db : {0.0f, 15.0f}) {
      Packet packet = {.standing = Room(decay_s, db)};
      AddSource({.has_late = true, .late = Room(decay_s, db - under_db)}, {}, packet);
      const LateReverb& late = packet.sources[0].late;
      const Stereo heard = Play(packet, 0.3f + 1.2f * decay_s);
      for (int band = 2; band <= 6; ++band) {
        // In stereo a source is 1 dB quieter than on the right, averaged all round. The lines of
        // the reverb have few modes in a low band.
        EXPECT_NEAR(heard.BandDb(band), ToDb(late.energy[band]) - 1, band < 4 ? 2.5 : 1.5)
            << decay_s << " " << band;
        if (under_db > 0) continue;
        EXPECT_NEAR(heard.T30(band) / late.decay_s[band], 1, 0.15) << decay_s << " " << band;
      }
    }
  }
}

TEST(OpenAl, ReflectionsCountAndAHallIsHeardFromOutsideOnItsSide) {
  if (const Loopback mixer; std::strstr(alGetString(AL_VERSION), "ALSOFT 1.24.") != nullptr) {
    GTEST_SKIP() << "OpenAL Soft 1.24 pans its reverb wrongly in stereo";
  }
  LateReverb hall = Room(2, -30);
  hall.direction = {0, 0, -0.5f};
  Packet packet;
  AddSource({.has_late = true, .late = hall},
            {{7, PathKind::kReflected, 0.01f, {0, 0, -1}, hall.energy}}, packet);
  const Stereo heard = Play(packet, 2.5f, {.forward = {-1, 0, 0}, .up = {0, 1, 0}});
  EXPECT_NEAR(heard.BandDb(4), -27, 2);
  EXPECT_NEAR(heard.T30(4), 2, 0.3);
  EXPECT_GT(heard.RightOverLeftDb(), 6);
}

TEST(OpenAl, AcceptsTheSettingsForAnyPacket) {
  const std::vector<float> odd = {NAN, INFINITY, -1, 0, 1e-30f, 1e-9f, 500, 3e38f};
  std::mt19937 random(1);
  MadeUp made_up(1);
  const Loopback mixer;
  for (int trial = 0; trial < 500 && !HasFailure(); ++trial) {
    Packet packet = made_up.Crowd(2, trial % 4);
    const auto spoil = [&](float& value) {
      if (random() % (1 + trial % 16) == 0) value = odd[random() % odd.size()];
    };
    const auto spoil_all = [&](auto& values) { std::ranges::for_each(values, spoil); };
    for (LateReverb* late : {&packet.standing, &packet.sources[0].late}) {
      spoil(late->onset_s), spoil_all(late->energy), spoil_all(late->decay_s);
      spoil_all(late->direction), spoil_all(late->slow_energy), spoil_all(late->slow_decay_s);
    }
    for (Path& path : packet.paths) {
      spoil(path.delay_s), spoil_all(path.energy), spoil_all(path.direction);
    }
    EfxListener listener = {.forward = {1, 0, 0}, .up = {0, 1, 0}};
    spoil_all(listener.forward), spoil(packet.speed_m_per_s);
    const EfxReverb reverb = ToEfxReverb(packet, listener, static_cast<EfxDriver>(trial % 3));
    mixer.Set(reverb, ToEfxSource(packet, packet.sources[0], reverb, listener));
  }
}

TEST(Efx, KnowsADriverByItsVersion) {
  EXPECT_EQ(EfxDriverOf("1.1 ALSOFT 1.23.1"), EfxDriver::kOpenAlSoftBefore124);
  EXPECT_EQ(EfxDriverOf("1.1 ALSOFT 1.24.0"), EfxDriver::kOpenAlSoft);
  EXPECT_EQ(EfxDriverOf("1.1 ALSOFT 2.0.0"), EfxDriver::kOpenAlSoft);
  EXPECT_EQ(EfxDriverOf("1.1"), EfxDriver::kNominal);
}

TEST(Efx, PansAreToTheListenersRightTopAndFrontInAnySpace) {
  Packet packet = {.standing = Room(1, -10)};
  packet.standing.direction = {0.1f, 0.2f, 0.3f};
  const auto pan = [&](const EfxListener& listener) {
    return ToEfxReverb(packet, listener, EfxDriver::kNominal).late_reverb_pan;
  };
  EXPECT_THAT(pan({}), Pointwise(FloatNear(1e-5f), {0.1f, 0.2f, -0.3f}));
  EXPECT_THAT(pan({.space = Space::Unreal()}), Pointwise(FloatNear(1e-5f), {0.2f, 0.3f, 0.1f}));
  EXPECT_THAT(pan({.forward = {0, 2, 0}, .up = {0, 0, 1}, .space = Space::Unreal()}),
              Pointwise(FloatNear(1e-5f), {-0.1f, 0.3f, 0.2f}));
}

TEST(I3dl2, LevelsAddUpToThePacketsInMillibels) {
  Packet packet;
  AddSource({.has_late = true, .late = {0.06f, Flat(0.03f), Flat(1.5f)}},
            {{0, PathKind::kDirect, 0.01f, kRight, Flat(0.1f)},
             {1, PathKind::kReflected, 0.03f, kRight, Flat(0.01f)}},
            packet);
  const EfxReverb efx = ToEfxReverb(packet, {}, EfxDriver::kNominal);
  const I3dl2Reverb reverb = ToI3dl2(efx);
  const I3dl2Source source = ToI3dl2(ToEfxSource(packet, packet.sources[0], efx, {}));
  EXPECT_EQ(source.direct_mb, -1000);
  EXPECT_EQ(source.direct_hf_mb, 0);
  EXPECT_NEAR(source.room_mb + reverb.room_mb + reverb.reflections_mb, -2000, 2);
  EXPECT_NEAR(source.room_mb + reverb.room_mb + reverb.reverb_mb, -1523, 2);
  EXPECT_NEAR(reverb.decay_time_s, 1.5, 0.01);
  EXPECT_NEAR(reverb.reflections_delay_s, 0.02, 1e-5);
  EXPECT_NEAR(reverb.reverb_delay_s, 0.03, 1e-5);
  EXPECT_EQ(ToI3dl2(ToEfxReverb({}, {}, EfxDriver::kNominal)).room_mb, -10'000);
}

// In Unreal's centimetres: the floor mirrors a source 4 m away and 1.5 m up.
TEST(ImageSources, AreWhereAMirrorPutsThem) {
  Packet packet = {.speed_m_per_s = 340};
  AddSource({},
            {{0, PathKind::kDirect, 4.0f / 340, {1, 0, 0}, Flat(1.0f / 16)},
             {77, PathKind::kReflected, 5.0f / 340, {0.8f, 0, -0.6f}, Flat(1.0f / 25)}},
            packet);
  const std::vector<ImageSource> images =
      ToImageSources(packet, packet.sources[0], {1000, 50, 150}, Space::Unreal());
  ASSERT_EQ(images.size(), 2u);
  EXPECT_THAT(images[0].position, Pointwise(DoubleNear(0.01), {1400, 50, 150}));
  EXPECT_THAT(images[1].position, Pointwise(DoubleNear(0.01), {1400, 50, -150}));
  EXPECT_EQ(images[1].id, 77u);
  EXPECT_FLOAT_EQ(images[1].delay_s, 5.0f / 340);
  EXPECT_FLOAT_EQ(images[1].gains[3], 0.2f);
}

}  // namespace
}  // namespace earshot
