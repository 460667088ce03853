#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "packet/packet.h"

namespace earshot {

inline float FromDb(float db) { return std::pow(10.0f, db / 10); }

inline BandValues Flat(float value) {
  BandValues values;
  values.fill(value);
  return values;
}

// Sources go in in order of id.
inline void AddSource(HeardSource source, std::vector<Path> paths, Packet& packet) {
  std::ranges::sort(paths, {}, &Path::delay_s);
  source.first_path = static_cast<std::uint32_t>(packet.paths.size());
  source.path_count = static_cast<std::uint32_t>(paths.size());
  packet.sources.push_back(source);
  packet.paths.insert(packet.paths.end(), paths.begin(), paths.end());
}

// Makes up sources that might be in a room.
class MadeUp {
 public:
  explicit MadeUp(std::uint32_t seed) : random_(seed) {}

  float Between(float low, float high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  Direction AnyDirection(float length = 1) {
    const float y = Between(-1, 1);
    const float turn = Between(0, 6.2831853f);
    const float across = length * std::sqrt(1 - y * y);
    return {across * std::cos(turn), length * y, across * std::sin(turn)};
  }

  // Starts at `db`, and falls by up to `step_db` from band to band.
  BandValues Spectrum(float db, float step_db = 1.5f) {
    BandValues energy;
    for (float& band : energy) {
      band = FromDb(db);
      db -= Between(-0.2f * step_db, step_db);
    }
    return energy;
  }

  LateReverb Tail(float db, float onset_s) {
    LateReverb late = {.onset_s = onset_s, .energy = Spectrum(db)};
    float decay_s = Between(0.6f, 3);
    for (float& band : late.decay_s) band = decay_s *= Between(0.8f, 1.05f);
    late.direction = AnyDirection(Between(0, 1));
    return late;
  }

  // `db` is the gain of its straight path.
  void Add(SourceId id, Tick generation, float db, int taps, Packet& packet) {
    const float delay_s = Between(0.005f, 0.1f);
    std::vector<Path> paths = {{0, PathKind::kDirect, delay_s, AnyDirection(), Spectrum(db)}};
    for (int i = 0; i < taps; ++i) {
      paths.push_back({static_cast<std::uint32_t>(1000 + 85 * i), PathKind::kReflected,
                       delay_s + Between(0.002f, 0.1f), AnyDirection(),
                       Spectrum(db - Between(6, 16))});
    }
    AddSource({.id = id,
               .has_late = true,
               .late = Tail(db - 2, delay_s + 0.01f),
               .generation = generation},
              paths, packet);
  }

  // Ids from 0, each half a decibel under the one before.
  Packet Crowd(int count, int taps = 16) {
    Packet packet = {.listener = 7, .update = 1, .standing = Tail(-10, 0.01f), .tick = 100};
    for (int i = 0; i < count; ++i)
      Add(i, 0, -10 - 0.5f * static_cast<float>(i % 64), taps, packet);
    return packet;
  }

  // Goes on to frame `frame` at 30 Hz, with every source on the move.
  void Stir(int frame, Packet& packet) {
    packet.update = 1 + frame / 3;
    packet.pass = frame % 3;
    packet.tick = 100 + frame;
    const auto drift = [&](BandValues& energy) {
      const float gain = FromDb(Between(-0.4f, 0.4f));
      for (float& band : energy) band *= gain;
    };
    for (Path& path : packet.paths) {
      if (path.id != 0 && packet.pass != 0) continue;
      path.delay_s += path.id == 0 ? 3e-4f : 9e-4f;
      drift(path.energy);
    }
    if (packet.pass != 0) return;
    for (HeardSource& source : packet.sources) {
      source.late.onset_s += 9e-4f;
      drift(source.late.energy);
    }
  }

 private:
  std::mt19937 random_;
};

}  // namespace earshot
