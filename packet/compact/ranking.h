#pragma once

#include <bit>
#include <cstdint>
#include <limits>

// Keys for finding the greatest of some values, then the next, and so on. Only the first few are
// ever wanted, and a scan without branches finds those sooner than a sort or a heap.
namespace earshot::compact {

// A value that is not negative, to one part in a thousand, and its place in a list.
using Key = std::int32_t;

inline constexpr int kPlaceBits = 13;
inline constexpr int kLastPlace = (1 << kPlaceBits) - 1;
inline constexpr Key kNoKey = 0;
inline constexpr Key kTopKey = std::numeric_limits<Key>::max();

// Of equal values the earlier is the greater.
inline Key KeyOf(float value, int place) {
  return (std::bit_cast<Key>(value) | kLastPlace) - place;
}
inline int PlaceOf(Key key) { return kLastPlace - (key & kLastPlace); }
inline float ValueOf(Key key) { return std::bit_cast<float>(key & ~kLastPlace); }

}  // namespace earshot::compact
