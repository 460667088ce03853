#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "packet/compact/audible.h"
#include "packet/compact/bits.h"
#include "packet/compact/ranking.h"
#include "packet/compact/sound.h"

namespace earshot::compact {

// The short id under which a path was sent.
struct Alias {
  std::uint32_t id = 0;
  std::uint32_t sent_as = 0;
};

// Those of one source. They lie within it, so that reading them takes no second trip to memory.
struct Aliases {
  [[nodiscard]] std::span<const Alias> all() const { return {list.data(), count}; }
  void Assign(const Aliases& other) {
    count = other.count;
    std::ranges::copy(other.all(), list.begin());
  }

  std::size_t count = 0;
  std::array<Alias, kMaxOtherPaths> list;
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
  void Write(const Audible& source, const Aliases& sent, int max_paths, int max_bits,
             BitWriter& out);

  // Of the paths last written.
  [[nodiscard]] const Aliases& aliases() const { return aliases_; }

 private:
  // Something of each of a source's paths, in whole SIMD registers.
  static constexpr int kSlots = (kMaxPathsPerSource + 7) / 8 * 8;
  template <typename Value>
  using Column = std::array<Value, kSlots>;
  using PathSet = std::uint64_t;

  // Returns how many of the paths can be heard.
  int Gather(const Audible& source, const Aliases& sent);
  void Keep(int count, const Aliases& sent);
  // `unplaced` is energy whose delay and direction must leave no trace.
  void Fold(const LateReverb* late, const Floats& unplaced);

  std::span<const Path> paths_;
  Column<BandValues> energies_{};
  Column<float> strengths_{};  // The sums of those.
  Column<float> peaks_{};      // 0 for the straight one, and beyond the last.
  Column<float> delays_s_{};
  Column<std::int32_t> kinds_{};
  Column<std::int32_t> ids_{};
  Column<std::int32_t> sent_as_{};
  Column<Key> worths_{};  // kNoKey if it is under the noise floor.
  PathSet others_ = 0;
  PathSet kept_ = 0;

  float early_end_s_ = 0;
  Body body_;
  Aliases aliases_;
};

}  // namespace earshot::compact
