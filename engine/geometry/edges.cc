#include "engine/geometry/edges.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/hash/hash.h"
#include "engine/geometry/mesh_geometry.h"
#include "engine/physics/ray.h"

namespace earshot {
namespace {

constexpr float kFlatRadians = 1e-3f;
// A longer edge has too loose a box, if it runs aslant.
constexpr float kMaxJoinedMetres = 16;

constexpr std::size_t kManyEdges = 200'000;
constexpr std::size_t kSidesPerTask = 16'384;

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
    if (sides.size() == 2 && !faces.empty() && Length(faces[0].wing + wing) < 0.9f * kFlatRadians)
      return std::nullopt;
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

// For each edge, one that continues it, or kNone.
std::vector<std::uint32_t> FindSuccessors(const std::vector<Edge>& edges) {
  // A hash table of where they start, with a list for each slot.
  std::vector<std::uint32_t> heads(std::bit_ceil(edges.size()), kNone), tails(edges.size());
  const auto head = [&](Vec3 point) -> std::uint32_t& {
    return heads[absl::HashOf(point.x, point.y, point.z) & (heads.size() - 1)];
  };
  for (std::uint32_t i = 0; i < edges.size(); ++i)
    tails[i] = std::exchange(head(edges[i].start), i);

  std::vector<std::uint32_t> successors(edges.size(), kNone);
  tbb::parallel_for(std::size_t{0}, edges.size(), [&](std::size_t i) {
    // Few vertices have more edges than this, but one may have thousands.
    int tries = 8;
    for (std::uint32_t next = head(edges[i].end); next != kNone && tries > 0; next = tails[next]) {
      if (MaxOf(Abs(edges[next].start - edges[i].end)) > 0) continue;
      --tries;
      if (Continues(edges[i], edges[next])) successors[i] = next;
    }
  });
  return successors;
}

// Stretches the first edge of each run over the rest, and returns the numbers of those first ones.
std::vector<std::uint32_t> JoinRuns(std::vector<Edge>& edges) {
  const std::vector<std::uint32_t> successors = FindSuccessors(edges);
  std::vector<bool> is_awaited(edges.size());  // By a run that has yet to come to it.
  for (const std::uint32_t next : successors) {
    if (next != kNone) is_awaited[next] = true;
  }
  const std::vector<bool> is_successor = is_awaited;
  std::vector<std::uint32_t> firsts;
  for (std::uint32_t first = 0; first < edges.size(); ++first) {
    if (is_successor[first]) continue;
    firsts.push_back(first);
    for (std::uint32_t i = successors[first]; i != kNone && is_awaited[i]; i = successors[i]) {
      is_awaited[i] = false;
      if (Edge& run = edges[firsts.back()]; Continues(run, edges[i])) {
        run.end = edges[i].end;
      } else {
        firsts.push_back(i);
      }
    }
  }
  return firsts;
}

std::vector<Edge> EdgesOfRings(const MeshGeometry& mesh,
                               std::span<const std::uint32_t> next_sides) {
  std::vector<std::vector<Edge>> parts(next_sides.size() / kSidesPerTask + 1);
  tbb::parallel_for(std::size_t{0}, parts.size(), [&](std::size_t part) {
    std::vector<std::uint32_t> ring;
    std::vector<Face> faces;
    const std::size_t end = Min((part + 1) * kSidesPerTask, next_sides.size());
    for (std::size_t last = part * kSidesPerTask; last < end; ++last) {
      if (next_sides[last] > last) continue;  // A ring's sides come in rising order.
      ring.assign(1, next_sides[last]);
      while (ring.back() != last) ring.push_back(next_sides[ring.back()]);
      if (const auto edge = EdgeOf(mesh, ring, faces)) parts[part].push_back(*edge);
    }
  });
  std::vector<Edge> edges;
  edges.reserve(std::transform_reduce(parts.begin(), parts.end(), std::size_t{0}, std::plus(),
                                      std::ranges::size));
  for (const std::vector<Edge>& part : parts) edges.insert(edges.end(), part.begin(), part.end());
  return edges;
}

}  // namespace

MeshEdges FindEdges(const MeshGeometry& mesh, std::span<const std::uint32_t> next_sides) {
  std::vector<Edge> edges = EdgesOfRings(mesh, next_sides);
  const std::vector<std::uint32_t> runs = JoinRuns(edges);
  std::vector<Box> boxes(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    boxes[i].Include(edges[runs[i]].start);
    boxes[i].Include(edges[runs[i]].end);
  }
  MeshEdges found = {{}, BuildWideBvh(boxes, kBvhMaxLeafItems, boxes.size() > kManyEdges)};
  found.edges.reserve(runs.size());
  for (const std::uint32_t item : found.tree.items) found.edges.push_back(edges[runs[item]]);
  found.tree.items = std::vector<std::uint32_t>();
  return found;
}

}  // namespace earshot
