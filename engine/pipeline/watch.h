#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/geometry/layout.h"

// Where a visibility cache has to look when the world changes.
namespace earshot {

// The keys of the largest cells that changes in `boxes` may touch, unless there are over `most`.
std::optional<std::vector<std::uint64_t>> LargestCellsNear(std::span<const Box> boxes,
                                                           float finest_m, std::size_t most);

// The places where things have changed lately, with room for them to go on moving.
class Watch {
 public:
  // Makes boxes() hold `changed` and the finest cells that they touch. True if it had to grow.
  bool Cover(std::span<const Box> changed, const Changes& changes, float finest_m);

  [[nodiscard]] std::vector<Box> boxes() const;

 private:
  struct Place {
    Box box;
    std::uint64_t used_at;
  };

  std::vector<Place> places_;
  std::uint64_t covers_ = 0;
};

}  // namespace earshot
