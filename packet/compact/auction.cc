#include "packet/compact/auction.h"

#include <algorithm>
#include <cmath>

#include "packet/compact/lanes.h"

namespace earshot::compact {
namespace {

// An ear follows only so many sounds. Past about this rank, a source's claim falls to a floor.
constexpr int kFollowed = 16;
constexpr float kLeastAttention = 0.08f;
constexpr int kRanked = 48;
constexpr int kWatched = 32;  // As many as a direct pass refreshes.
constexpr int kNextInLine = 8;

constexpr float kRefreshShare = 0.15f;  // Of the budget.
constexpr float kPathShare = 0.4f;      // Of the budget, at least.

// The greatest of the keys that are under `last`, or kNoKey.
EARSHOT_WIDE Key Next(Key last, std::span<const Key> keys) {
  Key next = kNoKey;
  for (const Key key : keys) next = std::max(next, key & -static_cast<Key>(key < last));
  return next;
}

}  // namespace

void Auction::Pop() { best_ = Next(best_, worths_); }

void Auction::Close() {
  bar_ = Best(true);
  for (int i = 0; i < kNextInLine && best_ != kNoKey; ++i, Pop()) best().entry->is_watched = true;
}

void Market::Rank(Entries entries) {
  weights_.resize(entries.size());
  for (int i = 0; i < std::ssize(entries); ++i) {
    Entry& entry = *entries[i];
    weights_[i] = KeyOf(entry.weight, i);
    entry.attention = kLeastAttention;
    entry.is_followed = entry.is_watched = false;
  }
  Key key = Next(kTopKey, weights_);
  heaviest_ = ValueOf(key);
  for (int rank = 0; rank < kRanked && key != kNoKey; ++rank, key = Next(key, weights_)) {
    Entry& entry = *entries[PlaceOf(key)];
    const float past = static_cast<float>(rank * rank) / (kFollowed * kFollowed);
    entry.attention += 1 / (1 + past * past);
    entry.is_followed = rank < kFollowed;
    entry.is_watched = rank < kWatched;
  }
}

// Gives each source paths in proportion to its weight, as many as the budget can keep up to date.
void Market::Allot(Entries entries, float rate, float passes) {
  Rank(entries);
  // In a crowd, most sources wait for their turn.
  const float turns = std::min(kRanked / static_cast<float>(entries.size() + 1), 1.0f);
  float bare_bits = 0;
  float wanted = 0;
  float all_paths = 0;
  claims_.resize(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = *entries[i];
    const Claim& claim =
        claims_[i] = {std::min(std::max(entry.changes_per_s, 1.5f / Copy::kLastRefreshSeconds),
                               kMaxChangesPerSecond * (entry.is_followed ? 1 : turns)),
                      entry.weight, static_cast<float>(entry.body_now.path_count)};
    bare_bits += claim.changes_per_s * (kTailBits + (1 + passes) * entry.StraightBits());
    wanted += claim.changes_per_s * claim.paths;
    all_paths += claim.paths;
  }
  all_bits_ = (kTailBits + kPathBits) * static_cast<float>(entries.size()) + kPathBits * all_paths;
  const float paths = std::max(0.9f * rate - bare_bits, kPathShare * rate) / kPathBits;

  // From below, by Newton's method: what the sources that have all their paths leave, others take.
  float per_weight = wanted <= paths ? kMaxOtherPaths : 0;
  for (int round = 0; round < 4 && wanted > paths; ++round) {
    float left = paths;
    float weights = 0;
    for (const Claim& claim : claims_) {
      if (per_weight * claim.weight >= claim.paths) {
        left -= claim.changes_per_s * claim.paths;
      } else {
        weights += claim.changes_per_s * claim.weight;
      }
    }
    if (weights == 0 || left / weights == per_weight) break;
    per_weight = left / weights;
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const float fair = Clamp(per_weight * claims_[i].weight, kMinPaths, kMaxOtherPaths);
    const auto held = static_cast<float>(entries[i]->max_paths);
    if (fair >= claims_[i].paths || held == 0 || std::fabs(fair - held) > 0.75f + 0.2f * held) {
      entries[i]->max_paths = Round(fair);
    }
  }
}

void Market::CollectBids(Entries entries, float rate) {
  followed.Clear();
  others.Clear();
  // A player may join a relay at any time, so a few sources are sent again sooner than many.
  const float refresh_s = std::max(all_bits_ / (kRefreshShare * rate), Copy::kFirstRefreshSeconds);
  for (const auto& entry : entries) {
    if (!entry->is_assessed) continue;
    Auction& auction = entry->is_followed ? followed : others;
    // What is sudden draws the ear, though it be quiet.
    const auto weight = [&](const Copy& copy) {
      const float drawn = copy.IsSudden() ? 0.5f * std::sqrt(entry->weight * heaviest_) : 0;
      return std::max(entry->weight * entry->attention, drawn);
    };
    const Copy& whole = entry->whole;
    const Copy& straight = entry->straight;
    if (whole.IsDue(refresh_s)) {
      // Detail is not held against a source, since the loudest are given the most.
      const float bits = entry->StraightBits() + kTailBits + kMinPaths * kPathBits;
      auction.Add(weight(whole) * whole.Urgency(straight.Owed()) / bits,
                  {entry.get(), Content::kWhole});
    }
    if (whole.is_sent() && straight.IsNews()) {
      auction.Add(weight(straight) * straight.Urgency() / entry->StraightBits(),
                  {entry.get(), Content::kStraight});
    }
  }
  followed.Open();
  others.Open();
}

}  // namespace earshot::compact
