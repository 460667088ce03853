#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

// What one listener hears now, as plain types. Directions are in the world's own axes.
//
// Gains are energy ratios relative to the source at 1 m in free field: 10 log10 gives decibels and
// the square root gives an amplitude. They do not include the source's own level.
namespace earshot {

inline constexpr int kBandCount = 8;
using BandValues = std::array<float, kBandCount>;
inline constexpr std::array<int, kBandCount> kBandCentresHz = {63,   125,  250,  500,
                                                               1000, 2000, 4000, 8000};

// The most reflected paths that a pair can be asked to carry.
inline constexpr int kMaxTaps = 32;
inline constexpr int kMaxDiffractedPaths = 6;
// With the direct or transmitted one.
inline constexpr int kMaxPathsPerSource = 1 + kMaxDiffractedPaths + kMaxTaps;
inline constexpr float kMinDecaySeconds = 0.05f;
inline constexpr float kMaxDecaySeconds = 30.0f;

using SourceId = std::uint64_t;
using ListenerId = std::uint64_t;
// The game's own count of time, such as its frame number. It never falls during a match.
using Tick = std::uint32_t;

// World space, pointing from the listener to where the sound comes from.
using Direction = std::array<float, 3>;

enum class PathKind : std::uint8_t { kDirect, kTransmitted, kDiffracted, kReflected };

struct Path {
  // Unique within a pair, and the same from packet to packet while the path lasts, so a renderer
  // can glide its delay. The straight path, direct or transmitted, has the id 0.
  std::uint32_t id = 0;
  PathKind kind = PathKind::kDirect;
  float delay_s = 0;      // From emission to arrival.
  Direction direction{};  // Unit length; zero when the source is at the listener.
  BandValues energy{};
};

// All the reflected energy that the paths do not carry.
struct LateReverb {
  float onset_s = 0;      // From emission to the start of the tail.
  BandValues energy{};    // Of the whole tail.
  BandValues decay_s{};   // Time to fall by 60 dB, from kMinDecaySeconds to kMaxDecaySeconds.
  Direction direction{};  // Energy-weighted mean: length 1 from one point, 0 from all round.
  // Where rooms are coupled, this part of `energy` decays more slowly than the rest, from the same
  // onset. Its time has the range of `decay_s`, or is 0 in a band with no such part.
  BandValues slow_energy{};
  BandValues slow_decay_s{};

  // The full width of the even cone of sound that has this mean direction: 0 to 360.
  [[nodiscard]] float SpreadDegrees() const {
    const float length = std::min(std::hypot(direction[0], direction[1], direction[2]), 1.0f);
    return std::acos(2 * length - 1) * 360 / std::numbers::pi_v<float>;
  }
};

// How a listener stands to the sky, for wind and rain.
struct OpenAir {
  // The share of the sky in plain view: 1 on open ground, 0 with none.
  float openness = 0;
  // The mean direction from which sound from the open air arrives, round corners too. Length 1
  // from one point; 0 from all round, or if none arrives.
  Direction direction{};
};

// What a player knows of a source.
enum class SourceState : std::uint8_t {
  kHeard,
  kPending,    // It began after the newest update that the player has word of.
  kInaudible,  // Under the noise floor, out of range, muted, or not in the world.
  kShed,       // Audible, but louder sources have taken the bandwidth.
  kStale,      // The last word of it is old.
};

struct HeardSource {
  SourceId id = 0;
  std::uint32_t first_path = 0;  // Into Packet::paths.
  std::uint32_t path_count = 0;
  bool has_late = false;
  LateReverb late;
  Tick generation = 0;  // See Source.
  float level_db = 80;  // The source's SPL at 1 m. The compact form leaves it out.
  // kHeard from the engine. A Receiver also lists kShed and kStale ones, with what it has of them.
  SourceState state = SourceState::kHeard;
  // A one-shot that is over two seconds old. A sound that is playing keeps it, but no new one
  // should.
  bool is_spent = false;
};

// Complete in itself: a source that began by `tick` and is not listed is inaudible.
struct Packet {
  ListenerId listener = 0;
  std::uint64_t update = 0;          // Counts the world's updates from 1.
  std::vector<HeardSource> sources;  // In order of id.
  std::vector<Path> paths;           // Each source's run is in order of delay.
  OpenAir open_air;
  // The reverb of a sound made where the listener stands. No energy in the open.
  LateReverb standing;
  Tick tick = 0;           // The game's, as of the update.
  std::uint32_t pass = 0;  // How many times the straight paths have been refreshed since then.
  float speed_m_per_s = 343.2f;
  float noise_floor_db = 0;  // The listener's. The compact form leaves it out.
  bool is_stale = false;     // Set by a Receiver to which nothing has come for a while.

  // Null if that use of the id is not listed.
  [[nodiscard]] const HeardSource* Find(SourceId id, Tick generation) const {
    const auto source = std::ranges::lower_bound(sources, id, {}, &HeardSource::id);
    return source != sources.end() && source->id == id && source->generation == generation
               ? &*source
               : nullptr;
  }

  [[nodiscard]] SourceState StateOf(SourceId id, Tick generation) const {
    if (const HeardSource* source = Find(id, generation)) return source->state;
    if (is_stale) return SourceState::kStale;
    return generation > tick ? SourceState::kPending : SourceState::kInaudible;
  }

  [[nodiscard]] std::span<const Path> PathsOf(const HeardSource& source) const {
    return std::span(paths).subspan(source.first_path, source.path_count);
  }
};

// ISO 3382 figures of one pair's traced response, direct sound included. NaN where the response
// does not define one, such as the decay time of a lone direct path.
struct RoomMetrics {
  BandValues t20_s{};
  BandValues t30_s{};
  BandValues edt_s{};
  BandValues c80_db{};
};

}  // namespace earshot
