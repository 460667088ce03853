#include "engine/geometry/edges.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "engine/geometry/mesh_geometry.h"
#include "engine/physics/ray.h"

namespace earshot {
namespace {

constexpr float kFlatRadians = 1e-3f;
// A longer edge has too loose a box, if it runs aslant.
constexpr float kMaxJoinedMetres = 16;

constexpr std::size_t kManyEdges = 200'000;

struct Face {
  float angle;  // Round the edge.
  Vec3 wing;
  std::uint16_t material;
};

// Ranks points along any line that is not square to this odd direction.
float Rank(Vec3 point) { return Dot(point, {0.6123f, 0.7071f, 0.3537f}); }

// The edge that these sides share. `faces` is scratch space.
std::optional<Edge> EdgeOf(const MeshGeometry& mesh, std::span<const std::uint32_t> sides,
                           std::vector<Face>& faces) {
  const auto corner = [&](std::uint32_t side, std::uint32_t steps) {
    return mesh.Corners(side / 3)[(side + steps) % 3];
  };
  Vec3 start = corner(sides[0], 0), end = corner(sides[0], 1);
  if (Rank(end - start) < 0) std::swap(start, end);
  const Vec3 along = Normalized(end - start);
  faces.clear();
  for (const std::uint32_t side : sides) {
    const Vec3 wing = Normalized(Across(corner(side, 2) - start, along));
    const float angle = faces.empty() ? 0
                                      : std::atan2(Dot(Cross(faces[0].wing, wing), along),
                                                   Dot(faces[0].wing, wing));
    faces.push_back({angle, wing, static_cast<std::uint16_t>(mesh.tags()[side / 3] % kMirrorTag)});
  }

  std::ranges::sort(faces, {}, &Face::angle);
  for (std::size_t i = 0; i < faces.size(); ++i) {
    const bool is_last = i + 1 == faces.size();
    const Face &from = faces[i], &to = faces[is_last ? 0 : i + 1];
    if (to.angle + (is_last ? 2 * kPi : 0) - from.angle > kPi + kFlatRadians) {
      return Edge{start, end, {from.wing, to.wing}, {from.material, to.material}};
    }
  }
  return std::nullopt;
}

bool Continues(const Edge& edge, const Edge& next) {
  const Vec3 whole = next.end - edge.start;
  return Length(whole) < kMaxJoinedMetres &&
         Length(Across(edge.end - edge.start, Normalized(whole))) < 2e-5f &&
         Dot(edge.end - edge.start, next.end - next.start) > 0 &&
         Length(edge.wings[0] - next.wings[0]) + Length(edge.wings[1] - next.wings[1]) < 0.01f &&
         std::ranges::equal(edge.materials, next.materials);
}

std::vector<Edge> JoinRuns(const std::vector<Edge>& edges) {
  std::vector<std::pair<std::tuple<float, float, float>, std::uint32_t>> starts(edges.size());
  const auto key = [](Vec3 point) { return std::tuple(Rank(point), point.y, point.z); };
  for (std::uint32_t i = 0; i < edges.size(); ++i) starts[i] = {key(edges[i].start), i};
  tbb::parallel_sort(starts);

  std::vector<bool> is_taken(edges.size());
  const auto next_of = [&](const Edge& edge) {
    auto next = std::ranges::lower_bound(starts, std::pair(key(edge.end), 0u));
    // Few vertices have more edges than this, but one may have thousands.
    for (int tries = 0; tries < 8 && next != starts.end() && next->first == key(edge.end);
         ++tries, ++next) {
      if (!is_taken[next->second] && Continues(edge, edges[next->second])) return next->second;
    }
    return kNone;
  };
  std::vector<Edge> joined;
  for (const auto& [start, first] : starts) {
    if (is_taken[first]) continue;
    Edge& edge = joined.emplace_back(edges[first]);
    for (std::uint32_t i = first; i != kNone; i = next_of(edge)) {
      is_taken[i] = true;
      edge.end = edges[i].end;
    }
  }
  return joined;
}

}  // namespace

MeshEdges FindEdges(const MeshGeometry& mesh, std::span<const std::uint32_t> next_sides) {
  std::vector<Edge> edges;
  std::vector<bool> is_seen(next_sides.size());
  std::vector<std::uint32_t> ring;
  std::vector<Face> faces;
  for (std::uint32_t first = 0; first < next_sides.size(); ++first) {
    if (is_seen[first]) continue;
    ring.clear();
    for (std::uint32_t side = first; !is_seen[side]; side = next_sides[side]) {
      is_seen[side] = true;
      ring.push_back(side);
    }
    if (const auto edge = EdgeOf(mesh, ring, faces)) edges.push_back(*edge);
  }
  edges = JoinRuns(edges);

  std::vector<Box> boxes(edges.size());
  for (std::size_t i = 0; i < edges.size(); ++i) {
    boxes[i].Include(edges[i].start);
    boxes[i].Include(edges[i].end);
  }
  MeshEdges found = {{}, BuildWideBvh(boxes, kBvhMaxLeafItems, boxes.size() > kManyEdges)};
  found.edges.reserve(edges.size());
  for (const std::uint32_t item : found.tree.items) found.edges.push_back(edges[item]);
  found.tree.items = {};
  return found;
}

}  // namespace earshot
