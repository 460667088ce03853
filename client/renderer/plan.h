#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "client/renderer/band_filters.h"
#include "client/renderer/directions.h"
#include "client/renderer/renderer.h"
#include "client/renderer/reverb.h"
#include "packet/packet.h"

namespace earshot::render {

// Names a value in a plan, and stays the same from plan to plan until the value changes.
using Revision = std::uint64_t;

struct PathPlan {
  std::uint32_t id = 0;
  PathKind kind = PathKind::kDirect;
  double delay_frames = 0;
  Direction direction{};
  Revision tone = 0;  // Of the equalizer.
  Equalizer equalizer;
  BandValues energy{};  // What the equalizer was designed for.
};

struct LatePlan {
  Revision revision = 0;
  LateReverb reverb;  // In range, and in the default Space.
  BandSends sends{};
};

struct SourcePlan {
  SourceId id = 0;
  Tick generation = 0;
  SourceState state = SourceState::kHeard;
  bool is_spent = false;
  Revision revision = 0;       // Of all its data.
  Revision rest_revision = 0;  // Of its paths other than the straight one.
  std::optional<PathPlan> straight;
  std::vector<PathPlan> rest;
  std::optional<LatePlan> late;

  // Null if there are no paths.
  [[nodiscard]] const PathPlan* FirstArrival() const;
};

// A packet made safe and turned into filters, so that the audio thread has only to apply it.
struct Plan {
  std::vector<SourcePlan> sources;  // In order of id.
  std::optional<LatePlan> standing;
  Packet header;  // With no sources.

  // As in Packet.
  [[nodiscard]] const SourcePlan* Find(SourceId id, Tick generation) const;
  [[nodiscard]] SourceState StateOf(SourceId id, Tick generation) const;
};

int MaxDelayFrames(const RendererOptions& options);

class Planner {
 public:
  // `reverb` must outlive the planner.
  Planner(const RendererOptions& options, const Reverb& reverb);

  // Overwrites `plan`, reusing its memory, and the filters of `last` for what has not changed.
  void Prepare(const Packet& packet, const Plan& last, Plan& plan);

  // Any thread.
  [[nodiscard]] std::int64_t TailFrames(const Packet& packet) const;

  // Changes nothing, and can glide to any other equalizer that is not light.
  [[nodiscard]] Equalizer FlatEqualizer() const;

 private:
  void UsablePaths(const Packet& packet, const HeardSource& source,
                   std::vector<Path>& usable) const;
  [[nodiscard]] std::optional<LateReverb> UsableLate(LateReverb late) const;

  void PlanLate(const LateReverb& late, const std::optional<LatePlan>& last,
                std::optional<LatePlan>& plan);
  // Returns whether it differs from `last`, which may be null.
  bool PlanPath(const Path& path, const PathPlan* last, PathPlan& plan);
  void PlanPaths(const SourcePlan& last, SourcePlan& plan);
  void KeepLevel(SourcePlan& plan);

  double sample_rate_hz_;
  float max_delay_s_;
  WorldAxes axes_;
  EqualizerDesigner designer_;
  LightEqualizerDesigner light_designer_;
  const Reverb* reverb_;
  Revision revision_ = 0;
  std::vector<Path> usable_;  // Of the source in hand.
};

}  // namespace earshot::render
