#pragma once

#include <vector>

#include "packet/compact/entry.h"
#include "packet/compact/ranking.h"

namespace earshot::compact {

struct Bid {
  Entry* entry = nullptr;
  Content content = Content::kWhole;
};

// Bids for the bits in hand, by their worth for each bit.
class Auction {
 public:
  void Clear() {
    bids_.clear();
    worths_.clear();
  }
  void Add(float worth, const Bid& bid) {
    worths_.push_back(KeyOf(worth, static_cast<int>(bids_.size())));
    bids_.push_back(bid);
  }
  // Comes after the last Add.
  void Open() {
    best_ = kTopKey;
    Pop();
  }
  void Pop();

  // The worth of the best bid: 0 if there is none, or if it is under the bar and that counts.
  [[nodiscard]] float Best(bool ignores_bar) const {
    return ignores_bar || ValueOf(best_) >= bar_ ? ValueOf(best_) : 0;
  }
  [[nodiscard]] const Bid& best() const { return bids_[PlaceOf(best_)]; }
  // Comes when an update has no more room. The best bid left sets the bar, and those next in line
  // may yet win before the next update.
  void Close();

 private:
  static_assert(2 * kMaxListed <= kLastPlace + 1);

  std::vector<Bid> bids_;
  std::vector<Key> worths_;
  Key best_ = kNoKey;
  float bar_ = 0;
};

// Decides what each source may ask of the budget, and collects the bids.
class Market {
 public:
  // Ranks the sources by loudness and gives each its number of paths. `rate` is in bits a second,
  // and `passes` is how many come between two updates.
  void Allot(Entries entries, float rate, float passes);
  // From the entries that have been assessed.
  void CollectBids(Entries entries, float rate);

  Auction followed;
  Auction others;

 private:
  struct Claim {
    float changes_per_s = 0;
    float weight = 0;
    float paths = 0;
  };

  void Rank(Entries entries);

  float heaviest_ = 0;
  float all_bits_ = 0;  // Of every source in full detail.
  // Kept for their memory.
  std::vector<Key> weights_;
  std::vector<Claim> claims_;
};

}  // namespace earshot::compact
