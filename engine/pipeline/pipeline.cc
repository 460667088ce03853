#include "engine/pipeline/pipeline.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace earshot {
namespace {

HeardSource Labelled(const SourceLabel& label, HeardSource source) {
  source.id = label.id;
  source.generation = label.generation;
  source.level_db = label.level_db;
  return source;
}

// Each bounce leaves the same share of the energy, and comes a mean free path after the last. The
// energy that stays in a volume for a given path sets its level there.
LateReverb StandingReverb(const Enclosure& room, const Medium& air) {
  LateReverb late;
  float free_path_m = 0;
  for (int band = 0; band < kBandCount; ++band) {
    const float hits = room.hits[band];
    late.decay_s[band] = kMinDecaySeconds;
    if (!(hits > 1e-3f && room.moment_m[band] > 0)) continue;
    const float dwell_m = room.moment_m[band] / (1 + hits);
    const float by_walls = std::log1p(1 / hits) * hits / dwell_m;  // Nepers a metre.
    const float by_all = by_walls + air.halvings_per_m[band] * std::numbers::ln2_v<float>;
    late.energy[band] = 4 * kPi * dwell_m / Max(room.volume_m3, 1.0f) * by_walls / by_all;
    late.decay_s[band] =
        Clamp(13.8f / (by_all * air.speed_m_per_s), kMinDecaySeconds, kMaxDecaySeconds);
    free_path_m = Max(free_path_m, dwell_m / hits);
  }
  late.onset_s = Min(free_path_m / air.speed_m_per_s, 0.1f);
  return late;
}

}  // namespace

void Restart(const Packet& like, Packet& packet) {
  packet.sources.clear();
  packet.paths.clear();
  packet = {like.listener,
            like.update,
            std::move(packet.sources),
            std::move(packet.paths),
            like.open_air,
            like.standing,
            like.tick,
            like.pass,
            like.speed_m_per_s,
            like.noise_floor_db,
            like.is_stale};
}

void Append(HeardSource source, std::span<const Path> paths, Packet& packet) {
  if (paths.empty() && !source.has_late) return;
  source.first_path = static_cast<std::uint32_t>(packet.paths.size());
  source.path_count = static_cast<std::uint32_t>(paths.size());
  packet.sources.push_back(source);
  packet.paths.insert(packet.paths.end(), paths.begin(), paths.end());
}

void FillPackets(const Frame& frame, const BatchResults& results,
                 std::span<const Packet> last_packets, std::span<Packet> packets) {
  tbb::parallel_for(0u, results.listener_count, [&](std::uint32_t in_batch) {
    const std::uint32_t listener = results.first_listener + in_batch;
    for (std::size_t i = 0; i < frame.source_labels.size(); ++i) {
      const SourceLabel& label = frame.source_labels[i];
      const std::size_t pair = in_batch * frame.source_labels.size() + i;
      if (results.plans[pair] == Plan::kKeep) {
        const Packet& last = last_packets[frame.listeners[listener].previous];
        if (const HeardSource* kept = last.Find(label.id, label.generation))
          Append(Labelled(label, *kept), last.PathsOf(*kept), packets[listener]);
      } else if (results.plans[pair] != Plan::kOutOfRange) {
        const auto& [has_late, late] = results.pairs[pair];
        const std::uint32_t start = results.path_starts[pair];
        Append(Labelled(label, {.has_late = has_late, .late = has_late ? late : LateReverb{}}),
               results.paths.subspan(start, results.path_starts[pair + 1] - start),
               packets[listener]);
      }
    }
  });
}

void FillSurroundings(const Frame& frame, std::span<const Endpoint> listeners,
                      std::span<Packet> packets) {
  for (std::size_t i = 0; i < packets.size(); ++i) {
    const auto [toward, energy, openness] = listeners[i].sky;
    // A direction fades out with the sound, from 40 dB under that of open ground.
    packets[i].open_air = {openness, ToDirection(frame.to_game * toward *
                                                 (1 / Max(Max(energy, Length(toward)), 1e-3f)))};
    packets[i].standing = StandingReverb(listeners[i].enclosure, frame.air);
  }
}

}  // namespace earshot
