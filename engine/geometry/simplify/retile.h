#pragma once

#include <span>
#include <vector>

#include "engine/geometry/topology.h"
#include "engine/math/vec3.h"

namespace earshot::simplify {

// Twice the area of a triangle as seen from above, negative if it faces down.
inline double Turn(Vec3 a, Vec3 b, Vec3 c) {
  return (double{b.x} - a.x) * (double{c.y} - a.y) - (double{b.y} - a.y) * (double{c.x} - a.x);
}

inline bool FacesUp(std::span<const Vec3> points, const VertexIndices& triangle) {
  return Turn(points[triangle[0]], points[triangle[1]], points[triangle[2]]) > 0;
}

// Covers the same part of the plane as `triangles`, which all face up, with fewer. Only x and y
// are read. Every side on the border stays, and enough points inside for the triangles to be stout,
// since slivers are slow to trace. Returns the same triangles if there is little to gain.
std::vector<VertexIndices> Retile(std::span<const Vec3> points,
                                  std::vector<VertexIndices> triangles);

}  // namespace earshot::simplify
