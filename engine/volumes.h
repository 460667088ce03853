#pragma once

#include <map>
#include <vector>

#include "absl/status/status.h"
#include "engine/geometry/layout.h"
#include "engine/physics/haze.h"

namespace earshot {

// A world's volumes of extra absorption, in the engine's axes.
class Volumes {
 public:
  absl::Status Set(const Volume& volume);
  absl::Status Remove(VolumeId id);

  // Lists the volumes and their boxes, and adds what has changed since the last call to `places`.
  void Advance(const Layout& layout, std::vector<HazeRegion>& regions, std::vector<Box>& boxes,
               std::vector<Change>& places);

 private:
  struct Placed {
    Box box;
    Placement placement;
    Bands halvings_per_m;
    Shape shape;
  };

  std::map<VolumeId, Volume> volumes_;
  std::map<VolumeId, Placed> last_;
};

}  // namespace earshot
