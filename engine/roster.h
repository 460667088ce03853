#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "engine/geometry/layout.h"
#include "engine/stages/chains.h"

namespace earshot {

// A world's listeners, or its sources, and where each was at the last update.
class Roster {
 public:
  Roster(const char* kind, std::size_t limit) : kind_(kind), limit_(limit) {}

  absl::Status Set(std::uint64_t id, const Position& position_m, float level_db) {
    if (members_.size() == limit_ && !members_.contains(id)) {
      return absl::ResourceExhaustedError(
          absl::StrCat(kind_, " ", id, ": a world holds at most ", limit_, " ", kind_, "s"));
    }
    Member& member = members_[id];
    member.position_m = position_m;
    member.loudness = std::pow(10.0f, level_db / 10);
    return absl::OkStatus();
  }

  absl::Status Remove(std::uint64_t id) {
    if (members_.erase(id) > 0) return absl::OkStatus();
    return absl::NotFoundError(absl::StrCat("unknown ", kind_, " id ", id));
  }

  // Makes everyone new at the next update.
  void Forget() {
    for (auto& [id, member] : members_) member.index = kNone;
  }

  [[nodiscard]] std::vector<std::uint64_t> Ids() const {
    std::vector<std::uint64_t> ids;
    ids.reserve(members_.size());
    for (const auto& [id, member] : members_) ids.push_back(id);
    return ids;
  }

  // Everyone as of this update, in order of id.
  std::vector<Endpoint> Advance(const Layout& layout, std::uint64_t seed) {
    std::vector<Endpoint> endpoints;
    endpoints.reserve(members_.size());
    for (auto& [id, member] : members_) {
      const Vec3 position = layout.ToEngine(member.position_m);
      const float moved_m = member.index == kNone ? kInfinity : Length(position - member.last);
      endpoints.push_back(
          {position, member.last, moved_m, member.index, member.loudness, Combine(seed, id)});
      member.last = position;
      member.index = static_cast<std::uint32_t>(endpoints.size() - 1);
    }
    return endpoints;
  }

 private:
  struct Member {
    Position position_m{};
    float loudness = 0;
    Vec3 last = {0, 0, 0};
    std::uint32_t index = kNone;
  };

  const char* kind_;
  std::size_t limit_;
  std::map<std::uint64_t, Member> members_;
};

}  // namespace earshot
