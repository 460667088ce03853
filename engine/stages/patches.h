#pragma once

#include <cstdint>

#include "engine/stages/chains.h"

// Patches: the pieces of surface at which listeners and sources share their paths.
//
// Space is cut into cells of three nested sizes, and the surface in a cell is split by the way it
// faces. A patch is the part of that which sees one point in the air, its hub. Whatever arrives at
// a patch and whatever leaves it sees the hub, so no patch can join the two sides of a wall. A
// large patch exists only on open ground, and what it does not cover falls to the next size.
namespace earshot {

inline constexpr int kCellLevels = 3;
inline constexpr std::uint32_t kMaxPatchesPerCell = 5;
inline constexpr std::uint32_t kOriginsPerPatch = 24;
// Sound leaves from the ninth of the cell at which it arrived. If it left from anywhere on the
// patch, it would jump through doorways and along ducts.
inline constexpr int kPartsPerPatch = 9;

struct alignas(16) Patch {
  Vec3 hub;
  float area_m2;
};

struct SurfacePoint {
  Vec3 point;
  Vec3 normal;
};

// Where a patch's chains start.
struct alignas(16) Origin {
  Vec3 point;
  PackedDirection normal;
  std::uint8_t part;
};

enum class PatchState : std::uint8_t { kUnused, kReached, kTraced, kDead };
enum class PassageState : std::uint8_t { kKnown, kDue, kNew };

// A patch's book-keeping.
struct alignas(32) PatchRecord {
  std::uint64_t seed;
  std::uint32_t stale_chains;
  std::uint32_t passage_round;  // In which its passages were found.
  float passed;                 // By them all, as a mean over the bands. They are moot if it is 0.
  float stir;                   // See StirStage.
  PatchState state;
  PassageState passages;
  bool is_sought;  // A new patch has a passage to it.
};

// Names the surface in one cell that faces one way.
class CellKey {
 public:
  EARSHOT_HOST_DEVICE explicit CellKey(std::uint64_t bits) : bits_(bits) {}

  // Level 0 is the finest, with cells of `finest_m`.
  EARSHOT_HOST_DEVICE CellKey(Vec3 point, Vec3 normal, int level, float finest_m)
      : bits_(static_cast<std::uint64_t>(8 * (level + 1) + CubeFace(normal))) {
    for (int axis = 0; axis < 3; ++axis) {
      const float steps = std::floor(point[axis] / finest_m - kShift) + kHalfRange;
      const auto finest = static_cast<std::uint32_t>(Clamp(steps, 0.0f, 2 * kHalfRange));
      bits_ = (bits_ << kAxisBits) | (level == 0 ? finest : level == 1 ? finest / 3 : finest / 9);
    }
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint64_t bits() const { return bits_; }  // Never 0.
  [[nodiscard]] EARSHOT_HOST_DEVICE int level() const { return Tag() / 8 - 1; }
  [[nodiscard]] EARSHOT_HOST_DEVICE int face() const { return Tag() % 8; }
  [[nodiscard]] EARSHOT_HOST_DEVICE float Scale() const {
    return level() == 0 ? 1.0f : level() == 1 ? 3.0f : 9.0f;
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 LowCorner(float finest_m) const {
    const auto along = [&](int axis) {
      const auto index = (bits_ >> ((2 - axis) * kAxisBits)) & ((1u << kAxisBits) - 1);
      return (static_cast<float>(index) * Scale() - kHalfRange + kShift) * finest_m;
    };
    return {along(0), along(1), along(2)};
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE CellKey Enclosing(int outer_level, float finest_m) const {
    const Vec3 centre = LowCorner(finest_m) + Vec3{1, 1, 1} * (0.5f * Scale() * finest_m);
    return {centre, OnAxis(face() / 2, face() % 2 == 1 ? 1.0f : -1.0f, 0, 0), outer_level,
            finest_m};
  }

  // Parts are numbered to and fro, so that the next is always a neighbour.
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint8_t PartAt(Vec3 point, float finest_m) const {
    const Vec3 thirds = (point - LowCorner(finest_m)) * (3 / (Scale() * finest_m));
    const int u = Clamp(static_cast<int>(thirds[(face() / 2 + 1) % 3]), 0, 2);
    const int v = Clamp(static_cast<int>(thirds[(face() / 2 + 2) % 3]), 0, 2);
    return static_cast<std::uint8_t>(3 * v + (v == 1 ? 2 - u : u));
  }

 private:
  static constexpr int kAxisBits = 19;
  static constexpr float kHalfRange = 262'143;
  static constexpr float kShift = 0.3719f;  // Keeps cell borders off the level's own grid.

  [[nodiscard]] EARSHOT_HOST_DEVICE int Tag() const {
    return static_cast<int>(bits_ >> (3 * kAxisBits));
  }

  std::uint64_t bits_;
};

struct alignas(16) Cell {
  static constexpr std::uint64_t kDropped = 1;  // A key that no cell has.

  std::uint64_t key;  // 0 in a free slot.
  std::uint32_t first_patch;
  std::uint16_t patch_count;
  bool is_surveyed;
};

// An open-addressed hash table of cells, and their patches.
struct PatchMap {
  static constexpr std::uint32_t kUnsurveyed = kNone - 1;

  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t SlotFor(std::uint64_t key) const {
    auto slot = static_cast<std::uint32_t>(Scramble(key)) & slot_mask;
    for (std::uint64_t held; (held = AtomicLoad(cells[slot].key)) != key && held != 0;) {
      slot = (slot + 1) & slot_mask;
    }
    return slot;
  }

  // Returns the slot that this call took, or kNone if the key was there.
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Insert(std::uint64_t key) const {
    while (true) {
      const std::uint32_t slot = SlotFor(key);
      const std::uint64_t held = AtomicSwapIfEqual(cells[slot].key, 0, key);
      if (held == 0) return slot;
      if (held == key) return kNone;
    }
  }

  // The first of the cell's patches that `point` belongs to, or kNone.
  template <typename Tracer>
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t PatchIn(const Tracer& tracer, const Cell& cell,
                                                          Vec3 point) const {
    for (std::uint32_t i = cell.first_patch; i < cell.first_patch + cell.patch_count; ++i) {
      if (Sees(tracer, point, patches[i].hub)) return i;
    }
    return kNone;
  }

  // The patch of a point and its part, or kNone, or kUnsurveyed and then, if nobody has asked
  // for the cell yet, its key in `missing`.
  template <typename Tracer>
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Find(const Tracer& tracer, const SurfacePoint& at,
                                                       std::uint8_t& part,
                                                       std::uint64_t* missing = nullptr) const {
    for (int level = kCellLevels - 1; level >= 0; --level) {
      const CellKey key(at.point, at.normal, level, finest_m);
      Cell& cell = cells[SlotFor(key.bits())];
      if (!cell.is_surveyed) {
        if (missing != nullptr && AtomicLoad(cell.key) != key.bits()) *missing = key.bits();
        return kUnsurveyed;
      }
      if (const std::uint32_t patch = PatchIn(tracer, cell, at.point); patch != kNone) {
        part = key.PartAt(at.point, finest_m);
        return patch;
      }
    }
    return kNone;
  }

  Cell* cells;
  std::uint32_t slot_mask;
  float finest_m;
  Patch* patches;
  PatchRecord* records;
  Origin* origins;  // kOriginsPerPatch for each patch, spread evenly over it, in order of part.
};

// Counts that stages keep and the host reads.
struct PatchCounters {
  std::uint32_t requests;
  std::uint32_t waiting;
  std::uint32_t patches;
  std::uint32_t surveys;
  std::uint32_t dead_patches;
  std::uint32_t dead_chains;
};

// Finds the patch of each hit. One in a cell not yet surveyed asks for the cell and is left as
// kUnsurveyed, for the stage to be run again.
template <typename Tracer>
struct FindPatchesStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    if (is_retry && found[item] != PatchMap::kUnsurveyed) return;
    ChainHit& hit = hits[item];
    std::uint64_t missing = 0;
    std::uint32_t patch = hit.material == kOpenAir
                              ? kNone
                              : map.Find(tracer, {hit.point, hit.normal}, hit.part, &missing);
    if (patch == PatchMap::kUnsurveyed && gives_up) patch = kNone;
    found[item] = patch;
    if (patch == PatchMap::kUnsurveyed) {
      AtomicAdd(counters->waiting, 1);
      if (missing != 0 && stride > 0 && !gives_up && Scramble(item + stride) % stride == 0)
        Request(missing);
    } else if (patch != kNone && AtomicLoad(map.records[patch].state) == PatchState::kUnused) {
      AtomicStore(map.records[patch].state, PatchState::kReached);
    }
  }

  EARSHOT_HOST_DEVICE void Request(std::uint64_t key) const {
    const std::uint32_t ticket = AtomicAdd(counters->requests, 1);
    if (ticket < max_requests) requests[ticket] = map.Insert(key);
  }

  Tracer tracer;
  PatchMap map;
  ChainHit* hits;
  bool is_retry;
  bool gives_up;         // Such hits do without a patch.
  std::uint32_t stride;  // One hit in this many asks, or none if it is 0.
  std::uint32_t max_requests;
  std::uint32_t* requests;  // Slots, with kNone for a request that another item made first.
  PatchCounters* counters;
  std::uint32_t* found;
};

// Moves the cells to a new table, and counts them as surveys. One item for each old slot.
struct RehashStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const Cell cell = old_cells[item];
    if (cell.key == 0 || cell.key == Cell::kDropped) return;
    Cell& moved = map.cells[map.Insert(cell.key)];
    moved.first_patch = cell.first_patch;
    moved.patch_count = cell.patch_count;
    moved.is_surveyed = true;
    AtomicAdd(counters->surveys, 1);
  }

  const Cell* old_cells;
  PatchMap map;
  PatchCounters* counters;
};

}  // namespace earshot
