#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "client/connection/hosted_world.h"
#include "earshot/world.h"

struct earshot_world {
  std::unique_ptr<earshot::HostedWorld> hosted;

  std::mutex mutex;  // Guards the next five.
  earshot::WorldEdits edits;
  std::size_t edit_count = 0;
  std::set<earshot::MeshHash> removed_meshes;
  std::uint64_t mesh_removals = 0;  // That commits have carried out.
  std::deque<absl::Status> refusals;

  // What the last earshot_world_take_datagrams() handed out.
  std::vector<earshot::Datagrams> taken;
  std::vector<earshot_datagram> datagrams;
};

// Conversions that the connection's calls share.
namespace earshot::c {

inline std::chrono::milliseconds Timeout(std::uint32_t ms) {
  return ms == EARSHOT_FOREVER ? std::chrono::years(1) : std::chrono::milliseconds(ms);
}

LinkOptions LinkOf(const char* address, std::uint32_t silence_limit_ms,
                   const earshot_access* access);
Source FromC(const earshot_source& in);
Listener FromC(const earshot_listener& in);
earshot_error ToC(const absl::Status& status);
earshot_link_status ToC(const LinkStatus& status);

}  // namespace earshot::c
