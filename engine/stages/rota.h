#pragma once

#include <cstdint>

#include "engine/stages/pair.h"

namespace earshot {

// Has pairs take turns at what need not be done in every update.
struct Rota {
  static constexpr std::uint32_t kLongestWait = 32;  // In updates.

  // There are so few pairs that nothing is put off or left rough.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsLeisurely() const { return period == 1; }

  // `every` is a power of two, so that a pair's rarer turns fall on its commoner ones.
  [[nodiscard]] EARSHOT_HOST_DEVICE bool IsTurn(const PairBatch& pairs, std::uint32_t item,
                                                std::uint32_t every) const {
    const std::uint32_t place =
        pairs.ListenerOf(item) + (splits_listeners ? pairs.SourceOf(item) : 0);
    return ((place + update) & (every - 1)) == 0;
  }

  std::uint32_t update;
  std::uint32_t period;   // Of the full search for better routes.
  bool splits_listeners;  // Otherwise one search serves all of a listener's pairs.
};

}  // namespace earshot
