#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "client/renderer/delay_line.h"
#include "client/renderer/pace.h"
#include "client/renderer/plan.h"
#include "client/renderer/reverb_send.h"
#include "client/renderer/tap_bank.h"

namespace earshot::render {

// One sound being played: its past, and the taps and reverb send that follow its source's packets.
// It sleeps once all that it was given has been heard. Only the constructor allocates.
class Voice {
 public:
  // Room for every path of one packet to fade out while those of the next fade in.
  static constexpr int kMaxVoiceTaps = 2 * kMaxPathsPerSource;

  // `bank` and `pace` must outlive the voice, which must not move once it has been given sound.
  Voice(int max_delay_frames, TapBank& bank, const Pace& pace);

  // Starts clean if `source` is not the one that the voice has been playing.
  void Play(SourceId source);

  // Puts samples into the coming quantum, which is otherwise silent, from frame `offset` on.
  void Feed(std::span<const float> samples, int offset);

  // Takes in the quantum, readies the taps and feeds the reverb. `plan` is null until the first
  // packet.
  void Process(const Plan* plan, bool plan_is_new, Reverb& reverb);

 private:
  struct Tap {
    TapBank::Handle handle = 0;
    std::uint32_t path_id = 0;
    double delay_frames = 0;  // In the last packet that listed it.
    bool live = true;         // Or else fading out.
    bool listed = true;
  };

  void Sleep();
  void Follow(const SourcePlan& source);

  TapBank* bank_;
  const Pace* pace_;
  int ring_quanta_;  // How long sound can remain in the line and the filters.
  int awake_quanta_ = 0;
  bool following_ = false;  // Whether a packet has applied since it woke.
  SourceId source_ = 0;
  Block input_{};
  DelayLine line_;
  std::vector<Tap> taps_;
  ReverbSend send_;
};

}  // namespace earshot::render
