#pragma once

#include <cstdint>

#include "engine/stages/arrivals.h"
#include "engine/stages/rota.h"

// How often each pair gets each kind of work. Every pair's line of sight is tested at every update.
// A traced pair also gets a new reflected level, and a due one new routes, taps and decay times.
// One that is faint and hidden dozes at most updates: it only looks whether it is still hidden.
namespace earshot {

struct Pace {
  static constexpr std::uint32_t kDozePeriod = 4;

  // A listener's `keen` loudest sources are due at every update, as many again at every second one,
  // and the rest ever more seldom.
  [[nodiscard]] EARSHOT_HOST_DEVICE std::uint32_t PeriodOf(std::uint32_t rank) const {
    if (rank >= traced) return rank < 2 * traced ? 16 : Rota::kLongestWait;
    return rank < keen ? 1 : rank < 2 * keen ? 2 : rank < 8 * keen ? 4 : 8;
  }

  std::uint32_t keen;
  // How many of a listener's loudest are traced even when not due. The rest are faint.
  std::uint32_t traced;
};

// A change matters to a pair if the listener hears it nearly as well as it hears the source.
EARSHOT_HOST_DEVICE inline bool IsStirred(const Endpoint& listener, float energy) {
  return listener.stir > 0.002f * energy;
}

// Starts each pair's sample.
struct PaceStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const History& history = pairs.history(item);
    Sample& sample = pairs.samples[item];
    sample.is_idle =
        history.plan == Plan::kOutOfRange || (history.plan == Plan::kKeep && !wakes_all);
    sample.is_fresh = history.plan == Plan::kStart;
    sample.is_traced = sample.is_due = !sample.is_idle;
    sample.is_faint = sample.is_dozing = false;
    if (history.plan != Plan::kTrace || wakes_all) return;
    const std::uint32_t rank = ranks[item];
    // One that has just stopped needs a few updates to find where its window starts.
    const bool is_settling = history.still_updates > 0 && history.still_updates <= 3;
    sample.is_due = is_settling || IsStirred(pairs.listener(item), MeanOf(history.level)) ||
                    rota.IsTurn(pairs, item, pace.PeriodOf(rank));
    sample.is_faint = rank >= pace.traced;
    sample.is_traced = sample.is_due || !sample.is_faint;
    sample.is_dozing = !sample.is_traced && !rota.IsTurn(pairs, item, Pace::kDozePeriod);
  }

  PairBatch pairs;
  const std::uint16_t* ranks;  // See RankStage.
  Rota rota;
  Pace pace;
  bool wakes_all;
};

// Settles which pairs are traced, now that their unreflected paths are known. One that is far below
// its listener's noise floor is traced at only every fourth update.
struct SkipQuietStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    Sample& sample = pairs.samples[item];
    sample.is_traced |= sample.is_due;
    if (sample.is_traced && !sample.is_fresh && MaySkip(item))
      sample.is_traced = sample.is_due = false;
    sample.has_clusters = sample.is_due;
  }

  [[nodiscard]] EARSHOT_HOST_DEVICE bool MaySkip(std::uint32_t item) const {
    const History& history = pairs.history(item);
    return history.quiet_updates >= 4 && pairs.events.empty() && !rota.IsTurn(pairs, item, 4) &&
           IsFarUnderFloor(Loudest(pairs, item, *air), pairs.listener(item), pairs.source(item));
  }

  PairBatch pairs;
  const Medium* air;
  Rota rota;
};

}  // namespace earshot
