#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/geometry/layout.h"
#include "engine/geometry/wide_bvh.h"

namespace earshot {

// A tree over a layout's placements, one to a leaf. The settled ones come first among its items,
// and their branch is kept from one layout to the next.
class InstanceTree : public WideBvh {
 public:
  // Returns how many of the items are as they were.
  std::size_t Set(const std::shared_ptr<const Layout>& layout);

 private:
  struct Branch {
    std::uint32_t root = kNone;
    Box bounds;
  };

  Branch Append(std::uint32_t first, std::uint32_t end);

  std::shared_ptr<const Layout> layout_;
  Branch settled_;
  std::size_t settled_nodes_ = 0;
};

}  // namespace earshot
