#include "engine/geometry/simplify/contacts.h"

#include <meshoptimizer.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace earshot::simplify {
namespace {

constexpr std::size_t kTrianglesPerLeaf = 32;
// A chart in a thicket is given up after this much work for each of its own triangles.
constexpr std::size_t kStepsPerTriangle = 256;

// A triangle after some cuts. Each adds a corner, and rounding may add more.
struct Polygon {
  // The part whose coordinate on `axis` is from `low` to `high`.
  [[nodiscard]] Polygon Between(int axis, float low, float high) const {
    return Above(axis, 1, low).Above(axis, -1, -high);
  }

  [[nodiscard]] Polygon Above(int axis, float sign, float level) const {
    Polygon kept;
    for (int i = 0; i < size; ++i) {
      const Vec3 from = corners[i];
      const Vec3 to = corners[(i + 1) % size];
      const float over = sign * from[axis] - level;
      const float next_over = sign * to[axis] - level;
      if (over >= 0) kept.corners[kept.size++] = from;
      if ((over >= 0) != (next_over >= 0)) {
        kept.corners[kept.size++] = from + (to - from) * (over / (over - next_over));
      }
    }
    return kept;
  }

  [[nodiscard]] Box Bounds() const {
    Box box;
    for (int i = 0; i < size; ++i) box.Include(corners[i]);
    return box;
  }

  std::array<Vec3, 14> corners;  // Four cuts make 4, 6, 9 and 13 at the very worst.
  int size = 0;
};

// A bitmap over a sheet, of a few cells for each triangle.
class Footprints {
 public:
  Footprints(const Box& bounds, std::size_t triangles) : low_(bounds.low) {
    const Vec3 size = bounds.high - bounds.low;
    const float cells = 4.0f * triangles;
    cell_m_ = Max(std::sqrt(size.x * size.y / cells), Max(size.x, size.y) / cells);
    columns_ = 1 + static_cast<int>(size.x / cell_m_);
    rows_ = 1 + static_cast<int>(size.y / cell_m_);
    counts_.resize(Index(0, rows_ + 1));
  }

  // Marks the cells under `polygon`, and a little round it. Returns the steps that this took.
  std::size_t Mark(const Polygon& polygon) {
    const float margin_m = cell_m_ / 8;
    const Box bounds = polygon.Bounds().Padded(margin_m);
    std::size_t steps = 0;
    for (int row = Row(bounds.low.y); row <= Row(bounds.high.y); ++row, ++steps) {
      const float y = low_.y + row * cell_m_;
      const Polygon strip = polygon.Between(1, y - margin_m, y + cell_m_ + margin_m);
      if (strip.size == 0) continue;
      const Box span = strip.Bounds().Padded(margin_m);
      if (span.high.x < low_.x || span.low.x > low_.x + columns_ * cell_m_) continue;
      for (int column = Column(span.low.x); column <= Column(span.high.x); ++column, ++steps) {
        counts_[Index(column + 1, row + 1)] = 1;
      }
    }
    return steps;
  }

  // Turns the marks into a summed-area table, for Covers().
  void Finish() {
    for (int row = 1; row <= rows_; ++row) {
      for (int column = 1, sum = 0; column <= columns_; ++column) {
        sum += counts_[Index(column, row)];
        counts_[Index(column, row)] = counts_[Index(column, row - 1)] + sum;
      }
    }
  }

  [[nodiscard]] bool Covers(const Box& box) const {
    const int left = Column(box.low.x);
    const int right = Column(box.high.x) + 1;
    const int bottom = Row(box.low.y);
    const int top = Row(box.high.y) + 1;
    return counts_[Index(right, top)] + counts_[Index(left, bottom)] >
           counts_[Index(left, top)] + counts_[Index(right, bottom)];
  }

 private:
  [[nodiscard]] int Cell(float offset_m, int count) const {
    return static_cast<int>(Clamp(offset_m / cell_m_, 0.0f, count - 1.0f));
  }
  [[nodiscard]] int Column(float x) const { return Cell(x - low_.x, columns_); }
  [[nodiscard]] int Row(float y) const { return Cell(y - low_.y, rows_); }
  [[nodiscard]] std::size_t Index(int column, int row) const {
    return static_cast<std::size_t>(row) * (columns_ + 1) + column;
  }

  Vec3 low_;
  float cell_m_;
  int columns_;
  int rows_;
  std::vector<int> counts_;  // With a row and a column of zeros in front.
};

// Whether `box`, in the mesh's axes, may meet `local`, in those of `frame`.
bool MayMeet(const Box& box, const Frame& frame, const Box& local) {
  if (box.low.x > box.high.x) return false;
  const Vec3 half = (box.high - box.low) * 0.5f;
  const Vec3 reach = {Dot(Abs(frame.u), half), Dot(Abs(frame.v), half),
                      Dot(Abs(frame.normal), half)};
  const Vec3 centre = frame.ToLocal(box.low + half);
  return MaxOf(local.low - (centre + reach)) <= 0 && MaxOf(centre - reach - local.high) <= 0;
}

}  // namespace

Contacts::Contacts(const Surface& surface, const std::vector<Chart>& charts)
    : surface_(surface),
      charts_(charts),
      chart_of_(surface.triangles.size(), kNone),
      order_(surface.triangles.size()),
      boxes_(2 * std::bit_ceil(order_.size() / kTrianglesPerLeaf + 1)) {
  for (std::uint32_t chart = 0; chart < charts.size(); ++chart) {
    for (const std::uint32_t triangle : charts[chart].triangles) chart_of_[triangle] = chart;
  }

  std::vector<std::array<float, 3>> places(order_.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i] = surface.vertices[surface.triangles[i][0]];
  }
  std::vector<std::uint32_t> ranks(order_.size());
  meshopt_spatialSortRemap(ranks.data(), places[0].data(), places.size(), sizeof places[0]);
  for (std::uint32_t i = 0; i < ranks.size(); ++i) order_[ranks[i]] = i;

  const std::size_t first_leaf = boxes_.size() / 2;
  tbb::parallel_for(std::size_t{0}, first_leaf, [&](std::size_t leaf) {
    for (const std::uint32_t triangle : TrianglesOf(leaf)) {
      for (const Vec3 corner : surface.Corners(triangle)) boxes_[first_leaf + leaf].Include(corner);
    }
  });
  for (std::size_t node = boxes_.size() - 1; node > 1; --node) {
    if (boxes_[node].low.x <= boxes_[node].high.x) boxes_[node / 2].Include(boxes_[node]);
  }
}

std::span<const std::uint32_t> Contacts::TrianglesOf(std::size_t leaf) const {
  const std::size_t first = std::min(leaf * kTrianglesPerLeaf, order_.size());
  return std::span(order_).subspan(first, std::min(kTrianglesPerLeaf, order_.size() - first));
}

std::vector<bool> Contacts::Touched(std::uint32_t chart, const Sheet& sheet, float low_m,
                                    float high_m) const {
  const Frame& frame = charts_[chart].frame;
  Box slab = sheet.bounds.Padded(high_m - low_m);
  slab.low.z = low_m;
  slab.high.z = high_m;

  Footprints footprints(sheet.bounds, sheet.triangles.size());
  std::vector<bool> touched(sheet.triangles.size(), true);
  std::size_t steps = 0;
  for (std::vector<std::size_t> stack = {1}; !stack.empty(); ++steps) {
    if (steps > kStepsPerTriangle * (touched.size() + kTrianglesPerLeaf)) return touched;
    const std::size_t node = stack.back();
    stack.pop_back();
    if (!MayMeet(boxes_[node], frame, slab)) continue;
    if (node < boxes_.size() / 2) {
      stack.insert(stack.end(), {2 * node, 2 * node + 1});
      continue;
    }
    steps += kTrianglesPerLeaf;
    for (const std::uint32_t triangle : TrianglesOf(node - boxes_.size() / 2)) {
      if (chart_of_[triangle] == chart) continue;
      const auto [a, b, c] = surface_.Corners(triangle);
      const Polygon whole = {{frame.ToLocal(a), frame.ToLocal(b), frame.ToLocal(c)}, 3};
      const Polygon part = whole.Between(2, low_m, high_m);
      if (part.size > 0) steps += footprints.Mark(part);
    }
  }

  footprints.Finish();
  for (std::size_t i = 0; i < touched.size(); ++i) {
    Box box;
    for (const std::uint32_t vertex : sheet.triangles[i]) box.Include(sheet.points[vertex]);
    touched[i] = footprints.Covers(box);
  }
  return touched;
}

}  // namespace earshot::simplify
