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

struct PathPlan {
  std::uint32_t id = 0;
  double delay_frames = 0;
  Direction direction{};
  Equalizer equalizer;
};

struct LatePlan {
  int onset_frames = 0;
  SendGains gains;
};

struct SourcePlan {
  SourceId id = 0;
  std::vector<PathPlan> paths;
  std::optional<LatePlan> late;
};

// A packet made safe and turned into filters, so that the audio thread has only to apply it.
struct Plan {
  std::vector<SourcePlan> sources;  // In order of id.

  // A source that is not listed has no paths and no reverb.
  [[nodiscard]] const SourcePlan& Find(SourceId id) const;

 private:
  SourcePlan inaudible_;
};

int MaxDelayFrames(const RendererOptions& options);

// Thread-safe.
class Planner {
 public:
  // `reverb` must outlive the planner.
  Planner(const RendererOptions& options, const Reverb& reverb);

  // Overwrites `plan`, reusing its memory.
  void Prepare(const Packet& packet, Plan& plan) const;

  [[nodiscard]] std::int64_t TailFrames(const Packet& packet) const;

 private:
  [[nodiscard]] std::vector<Path> UsablePaths(const Packet& packet,
                                              const HeardSource& source) const;
  [[nodiscard]] std::optional<LateReverb> UsableLate(const HeardSource& source) const;

  double sample_rate_hz_;
  float max_delay_s_;
  WorldAxes axes_;
  EqualizerDesigner designer_;
  const Reverb* reverb_;
};

}  // namespace earshot::render
