#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "client/renderer/delay_line.h"
#include "client/renderer/local_track.h"
#include "client/renderer/plan.h"
#include "client/renderer/reverb_send.h"
#include "client/renderer/tap_set.h"

namespace earshot::render {

// What all voices share.
struct Stage {
  std::pmr::memory_resource* memory = nullptr;
  Clock clock;
  WorldAxes axes;
  int max_delay_frames = 0;
  Equalizer flat;
  TapBanks banks;
  Reverb* reverb = nullptr;
  Position listener{};  // In metres, in the default Space.
  const Plan* plan = nullptr;
  bool has_packet = false;
  bool outage_is_long = false;
};

// One sound being played: its past, and the taps and reverb send that follow its source's data, its
// local position and its controls. It sleeps once all that it was given has been heard. Only the
// constructor allocates.
class Voice {
 public:
  // `stage` must outlive the voice.
  explicit Voice(Stage& stage);

  // Takes all but the samples. Starts clean if the source is not the one that it has been playing.
  void Play(const VoiceInput& input);
  // For a block in which it has no input.
  void Rest() { track_.SetListener(stage_->listener); }

  // Puts samples into the coming quantum, which is otherwise silent, from frame `offset` on.
  void Feed(std::span<const float> samples, int offset);

  // The memory that Process needs, besides that of the voice itself.
  void List(Upcoming& upcoming) const;
  [[nodiscard]] bool is_awake() const { return is_awake_; }

  // Takes in the quantum, steers the taps and feeds the reverb. Meanwhile fetches
  // `upcoming` into the cache.
  void Process(bool plan_is_new, const Upcoming& upcoming);

 private:
  // What has been applied, so that it is not applied again.
  struct Followed {
    bool is_set = false;
    bool has_had_data = false;
    Revision placed = 0;  // The data that was last found to fit the local position.
    Revision rest = 0;
    bool has_straight = false;
    bool occlusion = true;
    Revision late = 0;
    float estimated_m =
        -1;  // The distance of a local estimate's reverb. Negative for other reverb.
  };

  void Sleep();
  [[nodiscard]] float Metres(const PathPlan& path) const;
  [[nodiscard]] bool IsOfAnotherPlace(const SourcePlan& source) const;
  [[nodiscard]] bool IsPlayingOut() const;
  // Sets `data_` and `is_estimate_`.
  void ChooseData();
  [[nodiscard]] std::optional<PathPlan> StraightPath() const;
  void FollowPaths(std::int64_t age_frames);
  void FollowReverb(std::int64_t age_frames);
  [[nodiscard]] float RollOffGain(float distance_m) const;
  void Mix(const Upcoming& upcoming);

  Stage* stage_;
  SourceId source_ = 0;
  Tick generation_ = 0;
  VoiceControls controls_;
  bool switches_changed_ = false;
  LocalTrack track_;

  bool is_awake_ = false;
  std::int64_t age_frames_ = 0;  // Since it woke.
  std::int64_t silent_frames_ = 0;
  double longest_frames_ = 0;

  const SourcePlan* data_ = nullptr;  // In the stage's plan, unless it has missed one.
  bool is_estimate_ = false;
  bool has_missed_plan_ = false;
  bool was_inaudible_ = false;
  Followed followed_;

  Glide<float> distance_m_;
  std::array<Smoother<float>, Tap::kRoleCount> levels_;
  Smoother<float> late_level_;
  Smoother<float> centred_;
  bool levels_jump_ = false;
  bool straight_jumps_ = false;

  Block input_{};
  DelayLine line_;
  TapSet taps_;
  ReverbSend send_;
};

}  // namespace earshot::render
