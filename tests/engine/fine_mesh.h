#pragma once

#include <random>

#include "packet/scene.h"

namespace earshot {

// A parallelogram cut into cells, with vertices of its own. Its front is towards u x v.
struct Panel {
  Position corner{};
  Vector u{};
  Vector v{};
  double cell_m = 0.1;
  double bump_m = 0;  // Inner vertices leave the plane by up to this much, at random.
  bool flipped = false;
};

void AddPanel(MeshData& mesh, const Panel& panel, std::mt19937& random);

// Six panels that face in. Their borders lie on the box's edges.
void AddFineBox(MeshData& mesh, const Position& low, const Position& size, double cell_m,
                double bump_m, std::mt19937& random);

}  // namespace earshot
