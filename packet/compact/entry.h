#pragma once

#include <limits>
#include <memory>
#include <span>

#include "packet/compact/audible.h"
#include "packet/compact/change.h"
#include "packet/compact/copy.h"
#include "packet/compact/fold.h"
#include "packet/compact/frame.h"

namespace earshot::compact {

// Usual sizes and rates, for planning.
inline constexpr float kMaxChangesPerSecond = 10;
inline constexpr float kStraightBits = 72;
inline constexpr float kTailBits = 145;
inline constexpr float kPathBits = 54;
inline constexpr float kMinPaths = 2;

inline constexpr int kNoticeRepeats = 3;

// A run of bits that is ready to go out.
struct Piece {
  int start = 0;
  int size = 0;
};

// What a sender knows of an audible source. What every call to Send reads comes first.
struct alignas(64) Entry {
  // Of its name and its straight path.
  [[nodiscard]] float StraightBits() const {
    return static_cast<float>(name_bits) + (straight_now.path_count > 0 ? kStraightBits : 1);
  }

  [[nodiscard]] Sketch WholeNow() const {
    Sketch whole_now = body_now;
    whole_now.energy = whole_energy;
    return whole_now;
  }

  Name name;
  float above_db = std::numeric_limits<float>::infinity();  // Its level over the noise floor.
  float unassessed_s = 0;
  int name_bits = 0;
  int notices = kNoticeRepeats;  // How many more times to say which source comes before it.
  int max_paths = 0;
  float weight = 0;     // Its loudness.
  float attention = 1;  // By its rank.
  bool is_followed = false;
  bool is_watched = false;  // Between updates.
  bool is_shed = false;     // As last said.
  bool is_behind = false;

  // For one call to Send. The rest is current only if it has been assessed.
  bool is_assessed = false;
  bool is_named = false;
  Piece piece;
  Audible source;

  float behind_s = 0;
  float changes_per_s = kMaxChangesPerSecond;  // Of its body, lately.
  Sketch straight_now;
  Sketch body_now;
  BandValues whole_energy{};  // The body's, with a straight path that is not revealed.
  Copy straight;
  Copy whole;
  Aliases aliases;
};

using Entries = std::span<const std::unique_ptr<Entry>>;  // In order of id.

}  // namespace earshot::compact
