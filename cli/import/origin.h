#pragma once

#include <string>
#include <vector>

#include "packet/scene.h"

// A float has steps of 6 cm at 1,000 km, so a scene that lies far out is moved to zero first.
namespace earshot {

// A point among `vertices`, in whole units, or zero on each axis where most are within 1,024 units
// of it. Coordinates that are not finite are passed over.
Position ChooseOrigin(const std::vector<Position>& vertices);

// A file rewritten with `origin` taken off its vertices, before Assimp rounds them to floats.
struct CentredFile {
  std::string bytes;
  Position origin{};
};

// The shortest text that reads back as `number`.
std::string ExactText(double number);

}  // namespace earshot
