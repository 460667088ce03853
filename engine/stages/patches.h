#pragma once

#include <cstdint>

#include "engine/geometry/screen.h"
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

// What the cache has to do about a patch.
struct Chores {
  std::uint32_t is_listed;  // In the agenda.
  std::uint32_t demand;     // For its stale chains; see ScoutStage.
  std::uint32_t watched;    // See MarkStaleStage.
};

// The rays for so many hits cost about as much as making a screen.
inline constexpr std::uint32_t kManyHits = 16;

// Where a patch is, and once it has been hit often enough, what hides its hub there.
struct alignas(32) Extent {
  Box box;  // Round its hub, and all but the fringes of its surface.
  std::uint32_t first_block : 24;
  std::uint32_t block_count : 8;  // 0 if it has no screen.
  std::uint32_t hits;             // By endpoints' rays, until there are many.
};

// The height of a bump that does not divide a patch. No hub is farther than this from its cell.
EARSHOT_HOST_DEVICE inline float Clearance(float size_m) {
  return Min(0.12f * size_m, 0.25f + 0.02f * size_m);
}

// Names the surface in one cell that faces one way.
class CellKey {
 public:
  static constexpr std::uint32_t kInnerCells = 27;

  CellKey() = default;
  EARSHOT_HOST_DEVICE explicit CellKey(std::uint64_t bits) : bits_(bits) {}

  // At level 0, the finest, whose cells are `finest_m` wide.
  EARSHOT_HOST_DEVICE CellKey(Vec3 point, int face, float finest_m)
      : bits_(static_cast<std::uint64_t>(8 + face)) {
    const Vec3 steps = point * (1 / finest_m);
    for (int axis = 0; axis < 3; ++axis) {
      const float index = Clamp(std::floor(steps[axis] - kShift) + kHalfRange, 0.0f, kLastIndex);
      bits_ = (bits_ << kAxisBits) | static_cast<std::uint32_t>(static_cast<std::int32_t>(index));
    }
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint64_t bits() const { return bits_; }  // Never 0.
  [[nodiscard]] EARSHOT_HOST_DEVICE int level() const { return Tag() / 8 - 1; }
  [[nodiscard]] EARSHOT_HOST_DEVICE int face() const { return Tag() % 8; }
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 Facing() const {
    return OnAxis(face() / 2, face() % 2 == 1 ? 1.0f : -1.0f, 0, 0);
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE float Scale() const {
    return static_cast<float>(1 + 2 * level() * level());  // 1, 3 or 9.
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE Vec3 LowCorner(float finest_m) const {
    const auto along = [&](int axis) {
      return (static_cast<float>(Index(axis)) * Scale() - kHalfRange + kShift) * finest_m;
    };
    return {along(0), along(1), along(2)};
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE Box Bounds(float finest_m) const {
    const Vec3 low = LowCorner(finest_m);
    return {low, low + Vec3{1, 1, 1} * (Scale() * finest_m)};
  }
  // What is known of a cell depends on no geometry outside this.
  [[nodiscard]] EARSHOT_HOST_DEVICE Box Reach(float finest_m) const {
    return Bounds(finest_m).Padded(Clearance(Scale() * finest_m) + 0.02f);
  }

  // The cell of the next size that holds this one, and one of those that this one holds.
  [[nodiscard]] EARSHOT_HOST_DEVICE CellKey Outer() const {
    return {Tag() + 8, Index(0) / 3, Index(1) / 3, Index(2) / 3};
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE CellKey Inner(std::uint32_t which) const {
    const auto at = [&](int axis, std::uint32_t step) {
      return 3 * Index(axis) + static_cast<int>(step % 3);
    };
    return {Tag() - 8, at(0, which), at(1, which / 3), at(2, which / 9)};
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE CellKey Enclosing(int outer_level) const {
    CellKey key = *this;
    while (key.level() < outer_level) key = key.Outer();
    return key;
  }

  // Parts are numbered to and fro, so that the next is always a neighbour.
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint8_t PartAt(Vec3 point, float finest_m) const {
    const Vec3 thirds = (point - LowCorner(finest_m)) * (3 / (Scale() * finest_m));
    const auto third = [](float x) { return Clamp(static_cast<int>(x), 0, 2); };
    const int x = third(thirds.x), y = third(thirds.y), z = third(thirds.z);
    // Picked by shifts, since a branch on the face could not be predicted.
    const int across = (y | z << 2 | x << 4 | y << 6) >> (face() & 6);
    const int u = across & 3, v = across >> 2 & 3;
    return static_cast<std::uint8_t>(3 * v + u + (v & 1) * (2 - 2 * u));
  }

 private:
  static constexpr int kAxisBits = 19;
  static constexpr float kHalfRange = 262'143;
  static constexpr float kLastIndex = 524'285;  // One under a multiple of 9.
  static constexpr float kShift = 0.3719f;      // Keeps cell borders off the level's own grid.

  EARSHOT_HOST_DEVICE CellKey(int tag, int x, int y, int z) : bits_(static_cast<unsigned>(tag)) {
    bits_ = (bits_ << kAxisBits) | static_cast<unsigned>(x);
    bits_ = (bits_ << kAxisBits) | static_cast<unsigned>(y);
    bits_ = (bits_ << kAxisBits) | static_cast<unsigned>(z);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE int Index(int axis) const {
    return static_cast<int>(bits_ >> ((2 - axis) * kAxisBits)) & ((1 << kAxisBits) - 1);
  }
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
  bool is_alone;  // No larger cell round it has patches.
};

// Counts that stages keep and the host reads.
struct PatchCounters {
  std::uint32_t requests;
  std::uint32_t waiting;
  std::uint32_t demand;
  std::uint32_t patches;
  std::uint32_t agenda;
  std::uint32_t screens;
  std::uint32_t surveys;
  std::uint32_t dead_patches;
  std::uint32_t dead_chains;
};

// An open-addressed hash table of cells, and their patches.
struct PatchMap {
  static constexpr std::uint32_t kUnsurveyed = kNone - 1;

  // A cell in which a point's patch is to be sought, or the free slot where it would be.
  struct Lead {
    CellKey key;
    Cell* cell;
  };

  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t FirstSlotFor(std::uint64_t key) const {
    return static_cast<std::uint32_t>(Scramble(key)) & slot_mask;
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t SlotFor(std::uint64_t key) const {
    std::uint32_t slot = FirstSlotFor(key);
    for (std::uint64_t held; (held = AtomicLoad(cells[slot].key)) != key && held != 0;) {
      slot = (slot + 1) & slot_mask;
    }
    return slot;
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE Cell& CellAt(CellKey key) const {
    return cells[SlotFor(key.bits())];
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

  // The first of the cell's patches whose extent holds `point` and whose hub it sees, or kNone.
  template <typename Tracer>
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t PatchIn(const Tracer& tracer, const Cell& cell,
                                                          Vec3 point) const {
    for (std::uint32_t i = cell.first_patch; i < cell.first_patch + cell.patch_count; ++i) {
      const Extent& extent = extents[i];
      if (!extent.box.Holds(point)) continue;
      if constexpr (Tracer::kListsTriangles) {
        if (extent.block_count > 0) {
          if (IsScreened(blocks + extent.first_block, extent.block_count, point - patches[i].hub))
            continue;
          return i;
        }
      }
      if (Sees(tracer, point, patches[i].hub)) return i;
    }
    return kNone;
  }

  // The same for the other patches.
  template <typename Tracer>
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t PatchBeside(const Tracer& tracer,
                                                              const Cell& cell, Vec3 point) const {
    for (std::uint32_t i = cell.first_patch; i < cell.first_patch + cell.patch_count; ++i) {
      if (!extents[i].box.Holds(point) && Sees(tracer, point, patches[i].hub)) return i;
    }
    return kNone;
  }

  // From `level` down, the first cell round `finest` that has patches or has not been surveyed, or
  // else the finest.
  [[nodiscard]] EARSHOT_HOST_DEVICE Lead LeadFrom(int level, CellKey finest) const {
    for (;; --level) {
      const CellKey key = finest.Enclosing(level);
      Cell& cell = CellAt(key);
      if (level == 0 || !cell.is_surveyed || cell.patch_count > 0) return {key, &cell};
    }
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE Lead FirstLead(CellKey finest) const {
    Cell& cell = CellAt(finest);
    return cell.is_alone ? Lead{finest, &cell} : LeadFrom(kCellLevels - 1, finest);
  }

  // The patch of a point, or kNone, or kUnsurveyed. Leaves `lead` at the last cell that it tried.
  template <typename Tracer>
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Follow(const Tracer& tracer, Vec3 point,
                                                         CellKey finest, Lead& lead) const {
    for (; lead.cell->is_surveyed; lead = LeadFrom(lead.key.level() - 1, finest)) {
      const std::uint32_t patch = PatchIn(tracer, *lead.cell, point);
      if (patch != kNone) return patch;
      if (lead.key.level() == 0) return PatchBeside(tracer, *lead.cell, point);
    }
    return kUnsurveyed;
  }

  // The patch of a point and its part, or kNone, or kUnsurveyed.
  template <typename Tracer>
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Find(const Tracer& tracer, const SurfacePoint& at,
                                                       std::uint8_t& part) const {
    const CellKey finest(at.point, CubeFace(at.normal), finest_m);
    Lead lead = FirstLead(finest);
    const std::uint32_t patch = Follow(tracer, at.point, finest, lead);
    if (patch < kUnsurveyed) part = lead.key.PartAt(at.point, finest_m);
    return patch;
  }

  // Puts a patch on the agenda, unless it is there.
  EARSHOT_HOST_DEVICE void Enlist(std::uint32_t patch, PatchCounters& counters) const {
    std::uint32_t& is_listed = chores[patch].is_listed;
    if (AtomicLoad(is_listed) == 0 && AtomicAdd(is_listed, 1) == 0)
      agenda[AtomicAdd(counters.agenda, 1)] = patch;
  }

  Cell* cells;
  std::uint32_t slot_mask;
  float finest_m;
  Patch* patches;
  PatchRecord* records;
  Origin* origins;  // kOriginsPerPatch for each patch, spread evenly over it, in order of part.
  Chores* chores;
  std::uint32_t* agenda;  // The patches that may need chains or passages, in no order.
  Extent* extents;
  ScreenBlock* blocks;
};

// How likely sound that has gone this far in one piece is to matter, from 1 down.
EARSHOT_HOST_DEVICE inline float Closeness(float length_m) {
  return 1 / (1 + Square(Min(length_m, 150.0f) / 20));
}

// Finds the patch of each hit. One in a cell not yet surveyed is left as kUnsurveyed, for the stage
// to be run again, and asks for the cell if it is among the chosen. An item takes a few hits step
// by step, so that what one needs next comes from memory while the others have their turn.
template <typename Tracer>
struct FindPatchesStage {
  static constexpr std::uint32_t kHitsPerItem = Tracer::kListsTriangles ? 16 : 1;
  static constexpr float kDemandPerHit = 64;  // At a Closeness() of 1.

  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    std::uint32_t taken[kHitsPerItem];
    CellKey keys[kHitsPerItem];
    PatchMap::Lead leads[kHitsPerItem];
    std::uint32_t count = 0, waiting = 0, demand = 0;
    for (std::uint32_t i = item * kHitsPerItem; i < Min((item + 1) * kHitsPerItem, hit_count);
         ++i) {
      if (is_retry && found[i] != PatchMap::kUnsurveyed) continue;
      if (hits[i].material == kOpenAir) {
        found[i] = kNone;
      } else if (is_retry && !gives_up && !IsChosen(i)) {
        demand += Demand(i);
      } else {
        keys[count] = CellKey(hits[i].point, CubeFace(hits[i].normal), map.finest_m);
        Prefetch(&map.cells[map.FirstSlotFor(keys[count].bits())]);
        taken[count++] = i;
      }
    }
    for (std::uint32_t k = 0; k < count; ++k) {
      leads[k] = map.FirstLead(keys[k]);
      const std::uint32_t first = leads[k].cell->first_patch;
      Prefetch(map.patches + first), Prefetch(map.extents + first);
    }
    if constexpr (Tracer::kListsTriangles) {
      for (std::uint32_t k = 0; k < count; ++k) {
        if (leads[k].cell->patch_count > 0) PrefetchScreen(map.extents[leads[k].cell->first_patch]);
      }
    }
    for (std::uint32_t k = 0; k < count; ++k) {
      const std::uint32_t i = taken[k];
      if (found[i] = Resolve(hits[i], keys[k], leads[k]); found[i] != PatchMap::kUnsurveyed)
        continue;
      if (gives_up) found[i] = kNone;
      if (gives_up || !IsChosen(i)) {
        demand += Demand(i);
      } else {
        ++waiting;
        Request(leads[k]);
      }
    }
    if (waiting > 0) AtomicAdd(counters->waiting, waiting);
    if (demand > 0) AtomicAdd(counters->demand, demand);
  }

  EARSHOT_HOST_DEVICE std::uint32_t Resolve(ChainHit& hit, CellKey finest,
                                            PatchMap::Lead& lead) const {
    const std::uint32_t patch = map.Follow(tracer, hit.point, finest, lead);
    if (patch >= PatchMap::kUnsurveyed) return patch;
    hit.part = lead.key.PartAt(hit.point, map.finest_m);
    std::uint32_t& count = map.extents[patch].hits;
    const std::uint32_t before = AtomicLoad(count);
    if (before >= kManyHits) return patch;
    if (unscreened != nullptr && AtomicAdd(count, 1) + 1 == kManyHits)
      unscreened[AtomicAdd(counters->screens, 1)] = patch;
    if (before == 0 && AtomicLoad(map.records[patch].state) == PatchState::kUnused) {
      AtomicStore(map.records[patch].state, PatchState::kReached);
      map.Enlist(patch, *counters);
    }
    return patch;
  }

  EARSHOT_HOST_DEVICE void PrefetchScreen(const Extent& extent) const {
    const auto* bytes = reinterpret_cast<const char*>(map.blocks + extent.first_block);
    for (std::size_t at = 0; at < sizeof(ScreenBlock) && bytes != nullptr; at += 64)
      Prefetch(bytes + at);
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsChosen(std::uint32_t i) const {
    return Random(Combine(round, i)).Uniform() < share * Closeness(hits[i].length_m);
  }
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t Demand(std::uint32_t i) const {
    return static_cast<std::uint32_t>(kDemandPerHit * Closeness(hits[i].length_m));
  }

  EARSHOT_HOST_DEVICE void Request(const PatchMap::Lead& lead) const {
    if (AtomicLoad(lead.cell->key) == lead.key.bits()) return;
    const std::uint32_t ticket = AtomicAdd(counters->requests, 1);
    if (ticket < max_requests) requests[ticket] = map.Insert(lead.key.bits());
  }

  Tracer tracer;
  PatchMap map;
  ChainHit* hits;
  std::uint32_t hit_count;
  bool is_retry;
  bool gives_up;  // Such hits do without a patch.
  float share;    // Of the closest hits that are chosen.
  std::uint32_t round;
  std::uint32_t max_requests;
  std::uint32_t* requests;    // Slots, with kNone for a request that another item made first.
  std::uint32_t* unscreened;  // Takes the patches that deserve a screen, unless it is null.
  PatchCounters* counters;    // The chosen that are left wait, and the others add to the demand.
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
    moved.is_alone = cell.is_alone;
    AtomicAdd(counters->surveys, 1);
  }

  const Cell* old_cells;
  PatchMap map;
  PatchCounters* counters;
};

// Runs a stage that takes patches on those of the agenda.
template <typename Stage>
struct OnAgenda {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const { stage(agenda[item]); }

  const std::uint32_t* agenda;
  Stage stage;
};

// Enlists the patches that have work waiting, in an agenda that starts empty. One item for each
// patch that may have.
struct ListChoresStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t patch) const {
    const PatchRecord& record = map.records[patch];
    map.chores[patch].is_listed = 0;
    if (record.state == PatchState::kReached || record.stale_chains > 0 || record.is_sought ||
        (has_passages && record.passages != PassageState::kKnown)) {
      map.Enlist(patch, *counters);
    }
  }

  PatchMap map;
  bool has_passages;
  PatchCounters* counters;
};

}  // namespace earshot
