#pragma once

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "client/renderer/tap.h"

namespace earshot::render {

// The banks of all voices' taps.
struct TapBanks {
  TapBank full;
  TapBank light;
};

// One voice's taps: matches them to its paths by id, and fades them in and out. Only the
// constructor allocates.
class TapSet {
 public:
  // Room for every path of one packet, and a straight one, to fade out while the next fade in.
  static constexpr int kMaxTaps = 2 * (kMaxPathsPerSource + 1);

  // How delays are heard.
  struct Timing {
    bool doppler = true;
    bool travel_delay = true;

    bool operator==(const Timing&) const = default;
  };

  // `banks` and `clock` must outlive the set.
  TapSet(int max_delay_frames, TapBanks& banks, const Clock& clock,
         std::pmr::memory_resource* memory);

  void Clear();

  // A round of changes: Begin, Follow for each path, and End, which fades out the taps that were
  // not followed. A round in which only the straight path has changed may do without End.
  //
  // `first` is the earliest path, if any. The voice has been sounding for `age_frames`, so nothing
  // has come by a longer delay yet, and such a tap changes at once. Returns whether all paths
  // must follow.
  bool Begin(const PathPlan* first, Tap::Role first_role, Timing timing, std::int64_t age_frames);
  // Returns whether the path has a new tap.
  bool Follow(const PathPlan& path, Tap::Role role);
  void End();

  // When something that arrives after `delay_frames` is to be heard, as of the last round.
  [[nodiscard]] double Heard(double delay_frames) const;

  // Whether no tap has had anything to play, as of the last round.
  [[nodiscard]] bool is_unheard() const { return is_unheard_; }

  void List(Upcoming& upcoming) const { upcoming.Add(entries_.data(), entries_.size()); }

  // Whether a path of the last round found no room. It will, once others have faded out.
  [[nodiscard]] bool is_short() const { return is_short_; }

  // Once per quantum. Fills in the delays of `mix`, and returns the longest that is heard.
  double Steer(Tap::Mix& mix, DelayLine& line);

 private:
  struct Entry {
    Tap tap;
    bool is_followed = true;
  };

  Entry* Find(const PathPlan& path, Tap::Role role);
  [[nodiscard]] bool IsUnheard(const Tap& tap) const { return age_frames_ <= tap.delay_frames(); }

  double max_delay_frames_;
  TapBanks* banks_;
  const Clock* clock_;
  std::pmr::vector<Entry> entries_;
  std::size_t next_ = 0;  // Where the next path is likely to be.

  Timing timing_;
  double age_frames_ = 0;
  bool is_unheard_ = true;
  bool is_short_ = false;
  std::uint32_t first_id_ = 0;
  double first_frames_ = 0;
  bool first_is_steered_ = false;
  double held_frames_ = 0;  // Without Doppler, when the first arrival is heard.
};

}  // namespace earshot::render
