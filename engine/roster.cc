#include "engine/roster.h"

#include <algorithm>

#include "engine/limit.h"
#include "engine/math/sampling.h"

namespace earshot {
namespace {

// The step of the endpoint itself that would change its sound as much.
float Nudge(const Upheaval& upheaval, Vec3 position) {
  float nudge_m = 3 * upheaval.shift;
  for (const Change& change : upheaval.places) {
    const float size_m = Length(change.box.high - change.box.low);
    nudge_m = Max(
        nudge_m, Min(change.moved_m, size_m) * size_m / (size_m + change.box.DistanceTo(position)));
  }
  return upheaval.shift > 0.1f ? kInfinity : Min(nudge_m, 2.0f);
}

float Moved(const Endpoint& now, const Endpoint& last, const Upheaval& upheaval) {
  if (now.owner != last.owner || now.beam.rows != last.beam.rows) return kInfinity;
  const float own_m = Length(now.position - last.position);
  const float rest_m =
      Max(Nudge(upheaval, now.position), 2 * Length(now.beam.forward - last.beam.forward));
  return Max(own_m, rest_m);
}

}  // namespace

absl::Status Roster::Set(std::uint64_t id, const Position& position_m, const Endpoint& traits) {
  if (absl::Status status = CheckRoom(members_, id, kind_, limit_); !status.ok()) return status;
  Member& member = members_[id];
  member.position_m = position_m;
  member.traits = traits;
  return absl::OkStatus();
}

absl::Status Roster::Remove(std::uint64_t id) {
  return members_.erase(id) > 0 ? absl::OkStatus() : UnknownId(kind_, id);
}

void Roster::Forget() {
  for (auto& [id, member] : members_) member.index = kNone;
}

std::vector<std::uint64_t> Roster::Ids() const {
  std::vector<std::uint64_t> ids;
  ids.reserve(members_.size());
  for (const auto& [id, member] : members_) ids.push_back(id);
  return ids;
}

Position Roster::Middle() const {
  Position middle;
  std::vector<double> values(members_.size());
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(members_, values.begin(),
                           [&](const auto& entry) { return entry.second.position_m[axis]; });
    const auto median = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, median);
    middle[axis] = *median;
  }
  return middle;
}

std::vector<Endpoint> Roster::Advance(const Layout& layout, const Upheaval& upheaval,
                                      std::uint64_t seed) {
  std::vector<Endpoint> endpoints;
  endpoints.reserve(members_.size());
  for (auto& [id, member] : members_) {
    const Endpoint& last = member.last;
    Endpoint now = member.traits;
    now.position = layout.ToEngine(member.position_m);
    now.previous = member.index;
    now.seed = Combine(seed, id);
    now.moved_m = member.index == kNone ? kInfinity : Moved(now, last, upheaval);
    const bool is_calm = now.moved_m == 0 && !upheaval.wakes && now.loudness == last.loudness &&
                         now.radius_m == last.radius_m && Length(now.side - last.side) == 0;
    now.calm_updates = is_calm ? Min(last.calm_updates + 1, kMemoryUpdates) : 0;
    member.last = now;
    member.index = static_cast<std::uint32_t>(endpoints.size());
    endpoints.push_back(now);
  }
  return endpoints;
}

}  // namespace earshot
