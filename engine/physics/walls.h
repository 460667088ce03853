#pragma once

#include <cstdint>

#include "engine/physics/ray.h"
#include "engine/physics/scattering.h"

namespace earshot {

// The walls along a ray, from the faces that it passes through. The outcome is the same from
// either end, and whichever way the mesh is wound.
class WallsAlong {
 public:
  static constexpr int kMaxFaces = 48;  // Nothing passes through more.
  static constexpr float kMaxThicknessMetres = 1;
  // Faces this close that look the same way, as a poster and its wall, are one face.
  static constexpr float kTrimMetres = 0.1f;
  // So are those of one material this close, as in a slab that was wound with no care.
  static constexpr float kCarelessMetres = 0.35f;

  struct Wall {
    Bands passed;
    Hit last_face;
  };

  template <typename Tracer>
  EARSHOT_HOST_DEVICE WallsAlong(const Tracer& tracer, const Surface* surfaces, Vec3 origin,
                                 Vec3 direction, float max_m)
      : WallsAlong(tracer, surfaces, origin, direction, max_m, Never()) {}

  // The ray counts as blocked once `blocks` is true of a face. It meets them in any order.
  template <typename Tracer, typename Blocks>
  EARSHOT_HOST_DEVICE WallsAlong(const Tracer& tracer, const Surface* surfaces, Vec3 origin,
                                 Vec3 direction, float max_m, const Blocks& blocks)
      : surfaces_(surfaces), direction_(direction) {
    is_blocked_ = tracer.AnyHit(origin, direction, max_m, [&](const Hit& hit) {
      if (count_ == kMaxFaces || blocks(hit)) return true;
      int place = count_++;
      for (; place > 0 && IsBefore(hit, faces_[place - 1]); --place)
        faces_[place] = faces_[place - 1];
      faces_[place] = hit;
      return false;
    });
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool is_clear() const { return count_ == 0 && !is_blocked_; }

  // Calls `use` with each wall in order, until it returns false. Not at all if the ray is blocked.
  template <typename Use>
  EARSHOT_HOST_DEVICE void ForEach(const Use& use) const {
    if (is_blocked_) return;
    Side sides[kMaxFaces];
    const int count = FindSides(sides);

    // The best way to pair off neighbours, from the far end back.
    float worth[kMaxFaces + 1];
    std::uint64_t pairs = 0;
    worth[count] = 0;
    for (int i = count - 1; i >= 0; --i) {
      const float paired = i + 1 < count ? Affinity(sides[i], sides[i + 1]) + worth[i + 2] : 0;
      worth[i] = Max(paired, worth[i + 1]);
      if (paired > worth[i + 1]) pairs |= std::uint64_t{1} << i;
    }
    for (int i = 0; i < count; ++i) {
      const int first = sides[i].first;
      i += static_cast<int>((pairs >> i) & 1);
      Bands passed = Splat(1);
      for (int k = first; k <= sides[i].last; ++k) {
        passed = Lesser(passed, surfaces_[faces_[k].material].passed);
      }
      if (!use(Wall{passed, faces_[sides[i].last]})) return;
    }
  }

  // The share of the energy that gets through them all.
  [[nodiscard]] EARSHOT_HOST_DEVICE Bands Passed() const {
    Bands passed = Splat(is_blocked_ ? 0 : 1);
    ForEach([&](const Wall& wall) {
      passed = passed * wall.passed;
      return true;
    });
    return passed;
  }

 private:
  struct Never {
    EARSHOT_HOST_DEVICE bool operator()(const Hit& /*face*/) const { return false; }
  };

  // A run of faces that count as one.
  struct Side {
    std::uint8_t first;
    std::uint8_t last;
    std::int8_t facing;  // 1 for the front, -1 for the back, and 0 for a face with two fronts.
  };

  EARSHOT_HOST_DEVICE static bool IsBefore(const Hit& a, const Hit& b) {
    return a.distance_m != b.distance_m ? a.distance_m < b.distance_m : a.material < b.material;
  }

  // Across the faces, not along the ray.
  [[nodiscard]] EARSHOT_HOST_DEVICE float Gap(int near, int far) const {
    return (faces_[far].distance_m - faces_[near].distance_m) *
           Max(-Dot(faces_[near].normal, direction_), -Dot(faces_[far].normal, direction_));
  }

  EARSHOT_HOST_DEVICE int FindSides(Side* sides) const {
    int count = 0;
    for (int i = 0; i < count_;) {
      const auto facing = [&](int face) {
        return static_cast<std::int8_t>(faces_[face].is_front ? 1 : -1);
      };
      Side side = {static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(i), facing(i)};
      for (++i; i < count_ && Gap(side.first, i) < 2e-3f; side.last = i++) {
        if (facing(i) != side.facing) side.facing = 0;
      }
      Side& previous = sides[Max(count - 1, 0)];
      if (count > 0 && side.facing != 0 && side.facing == previous.facing &&
          faces_[side.first].walls != Walls::kSheets &&
          faces_[previous.last].walls != Walls::kSheets &&
          Gap(previous.first, side.last) <=
              (faces_[previous.first].material == faces_[side.last].material ? kCarelessMetres
                                                                             : kTrimMetres)) {
        previous.last = side.last;
      } else {
        sides[count++] = side;
      }
    }
    return count;
  }

  // 0 if they cannot be one wall. More walls with two sides are better, then those of one
  // material, then thin ones.
  [[nodiscard]] EARSHOT_HOST_DEVICE float Affinity(Side near, Side far) const {
    const Hit &a = faces_[near.last], &b = faces_[far.first];
    const float gap_m = Gap(near.last, far.first);
    const bool is_solid = a.walls == Walls::kSolids && b.walls == Walls::kSolids;
    if (near.facing * far.facing > 0 || a.walls == Walls::kSheets || b.walls == Walls::kSheets ||
        (gap_m > 1.001f * kMaxThicknessMetres && !is_solid)) {
      return 0;
    }
    return (a.material == b.material ? 1.5f : 1.0f) + 0.1f / (1 + gap_m);
  }

  const Surface* surfaces_;
  Vec3 direction_;
  bool is_blocked_ = false;
  int count_ = 0;
  Hit faces_[kMaxFaces];
};

}  // namespace earshot
