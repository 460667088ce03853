#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "packet/packet.h"
#include "packet/scene.h"

namespace earshot {

// Asks how each of some sources sounds to each of some listeners, and changes nothing.
struct Query {
  // Made up for the query. One with the id and the generation, not 0, of a source in the world is
  // that source as it is now.
  std::vector<Source> sources;
  std::vector<SourceId> source_ids;  // The world's own, muted or not.
  // The same for listeners. With both empty, all the world's listen.
  std::vector<Listener> listeners;
  std::vector<ListenerId> listener_ids;
  // The most bytes that each answer's `one_shot` may take: 64 to 1,200, or 0 for none.
  std::uint32_t one_shot_bytes = 256;
};

// A pair that is audible.
struct Hearing {
  ListenerId listener = 0;
  SourceId source = 0;
  float level_db = 0;  // SPL at the listener in the loudest band, reverb included.
  // Of the first path that is over the noise floor, or else of the reverb.
  float delay_s = 0;
  Direction direction{};
  bool has_line_of_sight = false;
  std::string one_shot;  // For that listener's Receiver, to send with the game's sound event.
};

}  // namespace earshot
