#include "engine/routing/waypoints.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "engine/routing/polyline.h"

namespace earshot {
namespace {

using Tracer = EmbreeScene::Tracer;

constexpr int kCellsPerSide = 4;
constexpr float kCellMetres = kBlockMetres / kCellsPerSide;
constexpr std::size_t kMaxPerCell = 16;
constexpr int kMaxTriesPerCell = 96;
constexpr float kSharpCosine = -0.9f;     // Between the wings: a turn of 26 degrees.
constexpr float kFlatCosine = -0.99985f;  // 1 degree.

struct Candidate {
  int cell;
  float merit;
  Vec3 point;  // On the edge.
  Vec3 along;
  Vec3 wings[2];
};

// Cuts the part of the edge that is in the block into a candidate for each cell's length of it.
void AddCandidates(const Edge& edge, const Box& block, bool is_coarse,
                   std::vector<Candidate>& candidates) {
  const Vec3 span = edge.end - edge.start, along = Normalized(span);
  const Vec3 wings[2] = {Normalized(Across(edge.wings[0], along)),
                         Normalized(Across(edge.wings[1], along))};
  const float cosine = Dot(wings[0], wings[1]);
  if (cosine < kFlatCosine) return;
  float first = 0, last = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const float pace = std::fabs(span[axis]) < 1e-9f ? 1e-9f : span[axis];
    const float low = (block.low[axis] - edge.start[axis]) / pace;
    const float high = (block.high[axis] - edge.start[axis]) / pace;
    first = Max(first, Min(low, high));
    last = Min(last, Max(low, high));
  }
  if (!(first < last)) return;

  const float length_m = (last - first) * Length(span);
  const int pieces = Clamp(static_cast<int>(length_m / kCellMetres + 0.9f), 1, 2 * kCellsPerSide);
  for (int piece = 0; piece < pieces; ++piece) {
    // Off the middle, so that links in a regular scene do not run along its seams.
    const float share = (static_cast<float>(piece) + 0.4871f) / static_cast<float>(pieces);
    const Vec3 point = edge.start + span * (first + (last - first) * share);
    // A gentle edge, as of terrain, has the whole block for its cell.
    const int mask = cosine < kSharpCosine ? 0 : is_coarse ? ~1 : ~0;
    int cell = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const auto index = static_cast<int>((point[axis] - block.low[axis]) / kCellMetres);
      cell = cell * kCellsPerSide + (Clamp(index, 0, kCellsPerSide - 1) & mask);
    }
    if (cosine < kSharpCosine) cell += kCellsPerSide * kCellsPerSide * kCellsPerSide;
    const float merit = std::sqrt(Min(1 + cosine, 1.0f)) * Min(Length(span), kCellMetres);
    candidates.push_back({cell, merit, point, along, {wings[0], wings[1]}});
  }
}

bool IsRim(const Candidate& candidate) {
  return Dot(candidate.wings[0], candidate.wings[1]) > 0.999f;
}

// Which way to go from the rim of a sheet. It may be the edge of a corner whose other face is not
// joined to it, and there is no way from a seam or from where the sheet stands on another.
std::optional<Vec3> OutFromRim(const Tracer& tracer, const Candidate& rim) {
  const float size_m = 3 * LiftAt(rim.point);
  const Vec3 normal = Cross(rim.along, rim.wings[0]) * size_m, in = rim.wings[0] * (2 * size_m);
  if (!Sees(tracer, rim.point - in + normal, rim.point - in - normal)) return std::nullopt;
  const bool has_front = Sees(tracer, rim.point + in + normal, rim.point - in + normal);
  const bool has_back = Sees(tracer, rim.point + in - normal, rim.point - in - normal);
  if (!has_front && !has_back) return std::nullopt;
  // Not along the bisector, which in a regular scene would aim links at the seam.
  return Normalized(normal * (has_front == has_back ? 0.1f : has_front ? 1.87f : -1.87f) - in);
}

// There is no way from the edge of a block that is flush with the next.
std::optional<Vec3> OutFromWedge(const Tracer& tracer, const Candidate& wedge) {
  const Vec3 out = Normalized(-(wedge.wings[0] + wedge.wings[1]));
  const float size_m = LiftAt(wedge.point);
  for (const Vec3 wing : wedge.wings) {
    const Vec3 off_face = wedge.point + Normalized(Across(out, wing)) * size_m;
    if (!Sees(tracer, off_face - wing * size_m, off_face + wing * (2 * size_m)))
      return std::nullopt;
  }
  return Normalized(out + (wedge.wings[0] - wedge.wings[1]) * 0.013f);
}

// Whether sound gets round the obstacle within a metre or so, behind the edge or past both its
// ends. Links go by such things, which spares a wood or a railing its thousands of waypoints.
bool IsSlight(const Tracer& tracer, const Candidate& candidate, const Waypoint& waypoint) {
  const Vec3 side = Cross(candidate.along, waypoint.out);
  const auto is_open_at = [&](Vec3 offset, float width_m) {
    const Vec3 left = candidate.point + offset + side * width_m;
    const Vec3 right = candidate.point + offset - side * width_m;
    return Sees(tracer, left, right) && Sees(tracer, waypoint.position, left) &&
           Sees(tracer, waypoint.position, right);
  };
  const Vec3 in = waypoint.out * -0.2f, along = candidate.along * 1.5f;
  return is_open_at(waypoint.out * -1.2f, 1.5f) ||
         (is_open_at(in + along, 0.5f) && is_open_at(in - along, 0.5f));
}

// Goes out from the edge, at most half way to whatever faces it.
std::optional<Waypoint> Place(const Tracer& tracer, const Candidate& candidate, Vec3 out) {
  const float wanted_m = Dot(candidate.wings[0], candidate.wings[1]) < kSharpCosine ? 0.5f : 0.15f;
  const float lift_m = LiftAt(candidate.point);
  const Vec3 start = candidate.point + out * lift_m;
  float offset_m = tracer.Intersect(start, out, 2 * wanted_m).distance_m / 2;
  if (offset_m < lift_m) return std::nullopt;
  if (IsRim(candidate)) {
    // The far side of a slit is in the sheet's own plane, where that ray cannot meet it.
    const Vec3 beyond = start - candidate.wings[0] * offset_m;
    const Vec3 normal = Cross(candidate.along, candidate.wings[0]) * (3 * lift_m);
    if (!Sees(tracer, beyond + normal, beyond - normal)) offset_m = Min(offset_m, 3 * lift_m);
  }
  return Waypoint{start + out * offset_m, out, {candidate.wings[0], candidate.wings[1]}};
}

}  // namespace

std::vector<Waypoint> PlaceWaypoints(const Tracer& tracer, const EdgeFinder& edges,
                                     const Box& block, bool is_coarse, int& work) {
  std::vector<Candidate> candidates;
  edges.Find(Region(block), [&](const Edge& edge) {
    AddCandidates(edge, block, is_coarse, candidates);
    return false;
  });
  std::ranges::sort(candidates, {}, [](const Candidate& candidate) {
    const auto [x, y, z] = candidate.point;
    return std::tuple(candidate.cell, -candidate.merit, x, y, z);
  });
  work += 16 + static_cast<int>(candidates.size());

  std::vector<Waypoint> waypoints;
  std::size_t first_in_cell = 0;
  for (int tries = 0, cell = -1; const Candidate& candidate : candidates) {
    if (std::exchange(cell, candidate.cell) != candidate.cell) {
      first_in_cell = waypoints.size();
      tries = 0;
    }
    if (waypoints.size() - first_in_cell == kMaxPerCell || ++tries > kMaxTriesPerCell) continue;
    work += 6;
    const auto out =
        IsRim(candidate) ? OutFromRim(tracer, candidate) : OutFromWedge(tracer, candidate);
    const auto waypoint = out ? Place(tracer, candidate, *out) : std::nullopt;
    if (!waypoint) continue;
    const auto stands_for_it = [&](const Waypoint& other) {
      return Dot(other.out, waypoint->out) > (is_coarse ? 0.3f : 0.7f) &&
             IsClear(tracer, other.position, waypoint->position);
    };
    if (std::ranges::none_of(std::span(waypoints).subspan(first_in_cell), stands_for_it) &&
        !(is_coarse && IsSlight(tracer, candidate, *waypoint))) {
      waypoints.push_back(*waypoint);
    }
  }
  return waypoints;
}

}  // namespace earshot
