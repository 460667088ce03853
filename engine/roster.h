#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "engine/geometry/layout.h"
#include "engine/stages/endpoint.h"

namespace earshot {

// What has happened to a world since its last update, other than to its listeners and sources.
struct Upheaval {
  std::vector<Change> places;
  // How far the acoustics of every place may have changed, as a share.
  float shift = 0;
  bool wakes = false;  // Something has changed, if only the air.
};

// A world's listeners, or its sources, and where each was at the last update.
class Roster {
 public:
  Roster(const char* kind, std::size_t limit) : kind_(kind), limit_(limit) {}

  // `traits` has those fields of an Endpoint that the game sets, but for the position.
  absl::Status Set(std::uint64_t id, const Position& position_m, const Endpoint& traits);
  absl::Status Remove(std::uint64_t id);

  // Makes everyone new at the next update.
  void Forget();

  [[nodiscard]] std::vector<std::uint64_t> Ids() const;
  // The median on each axis, which a few strays do not move. There must be someone.
  [[nodiscard]] Position Middle() const;

  // Everyone as of this update, in order of id.
  std::vector<Endpoint> Advance(const Layout& layout, const Upheaval& upheaval, std::uint64_t seed);

 private:
  struct Member {
    Position position_m{};
    Endpoint traits{};
    Endpoint last{};
    std::uint32_t index = kNone;
  };

  const char* kind_;
  std::size_t limit_;
  std::map<std::uint64_t, Member> members_;
};

}  // namespace earshot
