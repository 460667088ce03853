#pragma once

#include <limits>

namespace earshot {

// What an update gives up when time is short, quietest first. The default gives up nothing.
struct Budget {
  static constexpr int kMaxQuietThrift = 2;
  static constexpr int kMaxThrift = 3;

  // Each step halves the number of a listener's sources that are followed closely. The last also
  // takes rays from everyone. It does nothing to a world of up to 8 sources, or of reference
  // quality.
  int thrift = 0;
  // In the units of UpdateStats::work. The quietest new sources that would take an update past this
  // wait for a later one, and until then are inaudible. A few are always let in.
  double work = std::numeric_limits<double>::infinity();
};

}  // namespace earshot
