#pragma once

#include <vector>

#include "engine/geometry/edge_finder.h"
#include "engine/geometry/embree_scene.h"

namespace earshot {

// Waypoints are placed a cube at a time, on a grid of this size.
inline constexpr float kBlockMetres = 8;

// A point in the air just off an edge.
struct Waypoint {
  Vec3 position;
  Vec3 out;       // From the edge; unit length.
  Vec3 wings[2];  // Of the edge; unit length and square to it.
};

// Waypoints for the edges in a block: one in each cell for each side of its obstacles, and none at
// seams. Cells are 2 m wide. If `is_coarse` they are 4 m, and slight obstacles get none. Adds a
// measure of its work, in rays, to `work`.
std::vector<Waypoint> PlaceWaypoints(const EmbreeScene::Tracer& tracer, const EdgeFinder& edges,
                                     const Box& block, bool is_coarse, int& work);

}  // namespace earshot
