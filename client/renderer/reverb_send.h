#pragma once

#include <array>
#include <cstdint>

#include "client/renderer/clock.h"
#include "client/renderer/delay_line.h"
#include "client/renderer/kernels.h"
#include "client/renderer/plan.h"
#include "client/renderer/reverb.h"

namespace earshot::render {

// Feeds one voice to the shared reverb: delayed to its onset, split into bands, and weighted.
class ReverbSend {
 public:
  // Whether nothing has gone to the reverb from a voice that has sounded for so long.
  [[nodiscard]] bool IsUnheard(std::int64_t age_frames) const {
    return !is_on() || age_frames <= onset_;
  }

  // Call before Follow. Returns whether the send can change at once without a click.
  bool SetOnset(int onset_frames, std::int64_t age_frames, const Clock& clock);

  // `gains` are amplitudes on top of those of `late`.
  void Follow(const LatePlan& late, const BandValues& gains, bool at_once, const Clock& clock,
              Reverb& reverb);
  void Stop(std::int64_t age_frames, const Clock& clock);

  // `level` is the amplitude to reach by the end of the quantum.
  void Process(DelayLine& line, float level, const Clock& clock, const Upcoming& upcoming,
               Reverb& reverb);

  [[nodiscard]] int onset_frames() const { return is_on() ? onset_ : 0; }

 private:
  [[nodiscard]] bool is_on() const { return has_late_ || glide_quanta_ > 0; }
  void StartGlide(bool at_once, const Clock& clock);
  void ListBands();
  const float* ReadAtOnset(DelayLine& line, const Clock& clock, Block& scratch);

  bool has_late_ = false;
  BandSends bands_{};
  BandSends target_bands_{};
  // For each decay time, a bit for each band that feeds it or is about to.
  std::array<std::uint8_t, kDecayCount> used_bands_{};
  ComponentGains components_{};
  Route route_;
  float weight_ = 0;      // The tail's energy, for its say in where a beam points.
  float level_ = -1;      // Negative if the next applies at once.
  int glide_quanta_ = 0;  // Still to go.

  int wanted_onset_ = 0;
  int onset_ = 0;
  int old_onset_ = 0;
  int crossfade_quanta_ = 0;  // Still to go, from `old_onset_` to `onset_`.

  SplitterState splitter_state_{};
};

}  // namespace earshot::render
