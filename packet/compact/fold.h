#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "packet/compact/audible.h"
#include "packet/compact/bits.h"
#include "packet/compact/sound.h"

namespace earshot::compact {

// The short id under which a path was sent.
struct Alias {
  std::uint32_t id = 0;
  std::uint32_t sent_as = 0;
};

// Room enough for any source, however coarsely.
inline constexpr int kMinWholeBits = 36 * 8;

// Writes a source with fewer paths than it has, and the same energy in each band. It keeps no state
// between calls but its buffers.
class Folder {
 public:
  // Writes the straight path and the body, with at most `max_paths` other paths, in at most
  // `max_bits` (kMinWholeBits or more). Paths that were `sent` last time are favoured, and keep
  // their ids.
  void Write(const Audible& source, std::span<const Alias> sent, int max_paths, int max_bits,
             BitWriter& out);

  // Of the paths last written.
  [[nodiscard]] const std::vector<Alias>& aliases() const { return aliases_; }

 private:
  struct Candidate {
    const Path* path = nullptr;
    BandValues energy{};
    float delay_s = 0;
    float worth = 0;  // 0 if it is under the noise floor.
    std::uint32_t sent_as = 0;
    bool is_early = false;
    bool is_kept = false;
  };

  // Returns how many of the paths can be heard.
  int Gather(const Audible& source, std::span<const Alias> sent);
  void Choose(int count);
  void Keep(std::span<const Alias> sent);
  // `unplaced` is energy whose delay and direction must leave no trace.
  void Fold(const LateReverb* late, const BandValues& unplaced);

  std::vector<Candidate> candidates_;  // In order of delay.

  float early_end_s_ = 0;
  Body body_;
  std::vector<Alias> aliases_;
};

}  // namespace earshot::compact
