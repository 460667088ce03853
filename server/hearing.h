#pragma once

#include <cstddef>

#include "packet/packet.h"
#include "packet/query.h"

namespace earshot {

// Sums up one of a packet's sources. With no `one_shot_bytes`, it has no one-shot.
Hearing HearingOf(const Packet& packet, const HeardSource& source, std::size_t one_shot_bytes);

}  // namespace earshot
