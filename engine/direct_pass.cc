#include "engine/direct_pass.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>

#include "base/flush_denormals.h"
#include "engine/stages/arrivals.h"
#include "engine/stages/diffract.h"
#include "engine/stages/direct.h"
#include "engine/stages/rescue.h"

namespace earshot {
namespace {

using Tracer = EmbreeScene::Tracer;

// A listener's other sources keep what the update gave them.
constexpr std::size_t kLoudest = 32;
// A path through walls that has less of its source's energy is not worth finding the walls again.
constexpr float kLeastShare = 0.03f;

// One end of a pair, where it is now.
struct Mover {
  const Pose* pose = nullptr;  // Null if it is left out.
  Endpoint endpoint{};
  bool has_moved = false;
  bool is_elsewhere = false;  // What was traced is of another place.
};

// One for each of `then`.
std::vector<Mover> Follow(const HostScene& scene, std::span<const Pose> then,
                          std::span<const Pose> now) {
  std::vector<Mover> movers(then.size());
  tbb::parallel_for(std::size_t{0}, then.size(), [&](std::size_t i) {
    const Pose& old = then[i];
    const Pose* pose = FindPose(now, old.id);
    if (pose == nullptr || pose->life != old.life) return;
    const Tracer own = scene.tracer.Ignoring(pose->traits.owner);
    const auto settle = [&](const Pose& at) {
      return Rescue(own, scene.layout->ToEngine(at.position_m)).Result(at.traits.side);
    };
    Endpoint endpoint = pose->traits;
    endpoint.position = settle(*pose);
    movers[i] = {pose, endpoint,
                 pose->position_m != old.position_m ||
                     Length(endpoint.beam.forward - old.traits.beam.forward) > 0,
                 pose->jumps != old.jumps && !Sees(own, settle(old), endpoint.position)};
  });
  return movers;
}

bool IsSame(const Body& a, const Body& b) {
  return Length(a.start - b.start) + Length(a.end - b.end) == 0 && a.radius_m == b.radius_m &&
         a.owner == b.owner;
}

// The straight path, or one round edges that does not bounce.
bool IsFirstArrival(std::uint32_t path_id) {
  return path_id == 0 || (path_id >= kDiffractedIds && path_id % 4 == 0);
}

Bands TotalOf(const HeardSource& source, std::span<const Path> paths) {
  Bands total = ToBands(source.late.energy);
  for (const Path& path : paths) total += ToBands(path.energy);
  return total;
}

// Runs the update's own stages on one pair at a time.
class Retracer {
 public:
  Retracer(const HostScene& scene, const Frame& frame, const Haze& haze, const Crowd& crowd)
      : scene_(scene),
        frame_(frame),
        pair_{nullptr, nullptr, 0, 1, &history_, &sample_, haze, crowd} {}

  // Returns `old`, or paths that last until the next call. A `total` of zero means that the pair
  // has no past, and gets only a straight path.
  std::span<const Path> Retrace(const Endpoint& listener, const Endpoint& source,
                                std::span<const Path> old, const Bands& total) {
    const auto straight = std::ranges::find(old, 0u, &Path::id);
    const bool was_lit = straight != old.end() && straight->kind == PathKind::kDirect;
    const bool matters =
        MaxOf(total) == 0 ||
        (straight != old.end() && MaxOf(ToBands(straight->energy) - total * kLeastShare) > 0);
    pair_.listeners = &listener;
    pair_.sources = &source;
    history_.plan = Plan::kStart;
    sample_.through_walls = Splat(0);
    DirectStage<Tracer>{scene_.tracer, pair_, scene_.surfaces,
                        scene_.layout->transmits && (was_lit || matters), false}(0);
    const bool is_lit = sample_.has_line_of_sight;
    if (!is_lit && !was_lit && !matters) return old;

    history_.routes.path_count = 0;
    if (is_lit || was_lit) FindEdges();
    if (was_lit && history_.routes.count == 0) return old;  // The next update will search farther.
    const auto is_replaced = [&](std::uint32_t id) {
      return is_lit == was_lit ? id == 0 : IsFirstArrival(id);
    };
    paths_.clear();
    ForEachUnreflected(pair_, 0, frame_.air, [&](const Unreflected& path) {
      if (!is_replaced(path.id)) return;
      paths_.push_back({path.id, path.kind, path.distance_m / frame_.air.speed_m_per_s,
                        ToDirection(frame_.to_game * path.direction), ToValues(path.energy)});
    });
    std::ranges::remove_copy_if(old, std::back_inserter(paths_), is_replaced, &Path::id);
    std::ranges::sort(paths_, {}, &Path::delay_s);
    return paths_;
  }

 private:
  // With no proposals from the waypoint graph: a pair that was lit a moment ago has a short way
  // round.
  void FindEdges() {
    static constexpr std::uint32_t kNoProposals[kProposalsPerPair + 1] = {};
    Need need;
    TrackRoutesStage<Tracer>{scene_.tracer, scene_.edges, pair_, {0, 1, false}, 0, {},
                             false,         &need}(0);
    AdoptRoutesStage<Tracer>{scene_.tracer, scene_.edges, pair_, &need,
                             kNoProposals,  nullptr,      true}(0);
    DiffractStage<Tracer>{scene_.tracer, scene_.edges, pair_, scene_.surfaces}(0);
  }

  History history_{};
  Sample sample_{};
  const HostScene& scene_;
  const Frame& frame_;
  PairBatch pair_;
  std::vector<Path> paths_;
};

}  // namespace

void PassDirect(const HostScene& scene, const Frame& frame, const Outcome& outcome,
                std::span<const Pose> listeners, std::span<const Pose> sources,
                std::vector<Packet>& packets) {
  const std::vector<Mover> ears = Follow(scene, outcome.listeners, listeners);
  const std::vector<Mover> emitters = Follow(scene, outcome.sources, sources);
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < ears.size(); ++i) {
    if (ears[i].pose != nullptr) kept.push_back(i);
  }
  const auto haze_boxes = BoxSet::Pack(frame.region_boxes),
             body_boxes = BoxSet::Pack(frame.body_boxes);
  const Haze haze = {{haze_boxes.data(), static_cast<std::uint32_t>(haze_boxes.size())},
                     frame.regions.data()};
  const Crowd crowd = {{body_boxes.data(), static_cast<std::uint32_t>(body_boxes.size())},
                       frame.bodies.data()};
  const bool crowd_has_moved = !std::ranges::equal(frame.bodies, outcome.bodies, IsSame);

  packets.resize(kept.size());
  tbb::parallel_for(std::size_t{0}, kept.size(), [&](std::size_t index) {
    const FlushDenormals flush;
    const Mover& ear = ears[kept[index]];
    const Packet& traced = outcome.packets[kept[index]];
    struct Candidate {
      const HeardSource* source;
      const Mover* emitter;
      Bands total;
      float loudness;
    };
    std::vector<Candidate> candidates;
    std::vector<float> loudnesses;
    for (const HeardSource& source : traced.sources) {
      const Mover& emitter =
          emitters[FindPose(outcome.sources, source.id) - outcome.sources.data()];
      if (emitter.pose == nullptr) continue;
      const Bands total = TotalOf(source, traced.PathsOf(source));
      const float loudness = MaxOf(total) * emitter.endpoint.loudness;
      if (loudness < 0.999f * ear.endpoint.loudness) continue;  // Either level may have changed.
      candidates.push_back({&source, &emitter, total, loudness});
      loudnesses.push_back(loudness);
    }
    float least = 0;
    if (loudnesses.size() > kLoudest) {
      std::ranges::nth_element(loudnesses, loudnesses.begin() + kLoudest - 1, std::greater());
      least = loudnesses[kLoudest - 1];
    }

    Packet& packet = packets[index];
    Restart(traced, packet);
    packet.noise_floor_db = ear.pose->level_db;
    Retracer retracer(scene, frame, haze, crowd);
    for (const auto& [old, emitter, total, loudness] : candidates) {
      HeardSource source = *old;
      source.level_db = emitter->pose->level_db;
      if (ear.is_elsewhere || emitter->is_elsewhere) {
        source.has_late = false;
        source.late = {};
        const auto straight = retracer.Retrace(ear.endpoint, emitter->endpoint, {}, Splat(0));
        if (MaxOf(TotalOf(source, straight)) * emitter->endpoint.loudness >= ear.endpoint.loudness)
          Append(source, straight, packet);
        continue;
      }
      const std::span<const Path> paths = traced.PathsOf(*old);
      const bool is_due =
          loudness >= least && (ear.has_moved || emitter->has_moved || crowd_has_moved);
      Append(source,
             is_due ? retracer.Retrace(ear.endpoint, emitter->endpoint, paths, total) : paths,
             packet);
    }
  });
}

}  // namespace earshot
