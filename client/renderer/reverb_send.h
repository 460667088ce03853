#pragma once

#include <optional>

#include "client/renderer/delay_line.h"
#include "client/renderer/kernels.h"
#include "client/renderer/pace.h"
#include "client/renderer/plan.h"
#include "client/renderer/reverb.h"

namespace earshot::render {

// Feeds one voice to the shared reverb: delayed to its onset, split into bands, and weighted.
class ReverbSend {
 public:
  // Takes `glide_quanta`, which may be zero, to reach `late`.
  void Follow(const std::optional<LatePlan>& late, int glide_quanta);

  void Process(DelayLine& line, const Pace& pace, Reverb& reverb);

 private:
  void ReadAtOnset(DelayLine& line, const Pace& pace, Block& output);

  bool has_late_ = false;
  SendGains gains_;
  SendGains target_;
  int glide_quanta_ = 0;  // Still to go.

  int wanted_onset_ = 0;
  int onset_ = 0;
  int old_onset_ = 0;
  int crossfade_quanta_ = 0;  // Still to go, from `old_onset_` to `onset_`.

  SplitterState splitter_state_{};
};

}  // namespace earshot::render
