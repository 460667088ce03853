#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace earshot {

// One kind of thing in a hosted world, such as its sources: what the server has, what is on its way
// there, and what is still to be sent. Not thread-safe.
template <typename Key, typename Value>
class EntryTable {
 public:
  // True if the key is new.
  bool Set(const Key& key, Value value) {
    const auto [entry, is_new] = entries_.try_emplace(key);
    if (is_new) entry->second.life = ++lives_;
    unsent_.insert_or_assign(key, std::move(value));
    return is_new;
  }

  void Remove(const Key& key) {
    if (MayBeOnServer(key)) removed_.insert(key);
    entries_.erase(key);
    unsent_.erase(key);
  }

  [[nodiscard]] bool MayBeOnServer(const Key& key) const {
    const auto entry = entries_.find(key);
    return entry != entries_.end() && (entry->second.flying > 0 || !entry->second.standing.empty());
  }

  // As last set, unless that is known to have been refused. Null if there is none.
  [[nodiscard]] const Value* Newest(const Key& key) const {
    if (const auto unsent = unsent_.find(key); unsent != unsent_.end()) return &unsent->second;
    const auto entry = entries_.find(key);
    if (entry == entries_.end()) return nullptr;
    for (auto flight = flights_.rbegin(); entry->second.flying > 0 && flight != flights_.rend();
         ++flight) {
      if (flight->key == key && flight->life == entry->second.life) return &flight->value;
    }
    return entry->second.standing.empty() ? nullptr : &entry->second.standing.back();
  }

  [[nodiscard]] bool has_removals() const { return !removed_.empty(); }
  [[nodiscard]] const std::map<Key, Value>& unsent() const { return unsent_; }
  [[nodiscard]] std::size_t flying() const { return flights_.size(); }

  void ForEachStanding(const auto& visit) const {
    for (const auto& [key, entry] : entries_) std::ranges::for_each(entry.standing, visit);
  }

  std::set<Key> TakeRemovals() { return std::exchange(removed_, {}); }

  // `write` puts a value in a request, and returns that request's number.
  void Replay(const auto& write) {
    for (auto& [key, entry] : entries_) {
      for (const Value& value : entry.standing) {
        flights_.push_back({write(value), key, kNoLife, {}});
      }
    }
  }

  void Send(const auto& write, const auto& may_go) {
    for (auto next = unsent_.begin(); next != unsent_.end();) {
      auto& [key, value] = *next;
      if (!may_go(key)) {
        ++next;
        continue;
      }
      Entry& entry = entries_.at(key);
      ++entry.flying;
      const std::uint64_t request = write(std::as_const(value));
      flights_.push_back({request, key, entry.life, std::move(value)});
      next = unsent_.erase(next);
    }
  }

  // Takes the server's word on requests up to `applied`. `refusals` counts those that name each
  // key, and `is_vague` says that there were others, which may be of anything.
  void Settle(std::uint64_t applied, const std::map<Key, int>& refusals, bool is_vague) {
    const auto end = std::ranges::upper_bound(flights_, applied, {}, &Flight::request);
    std::map<Key, int> accepted;
    for (const auto& [key, count] : refusals) accepted[key] = -count;
    for (auto flight = flights_.begin(); flight != end; ++flight) {
      if (const auto named = accepted.find(flight->key); named != accepted.end()) ++named->second;
    }
    for (auto flight = flights_.begin(); flight != end; ++flight) {
      const auto entry = entries_.find(flight->key);
      if (entry == entries_.end() || entry->second.life != flight->life) continue;
      --entry->second.flying;
      const auto named = accepted.find(flight->key);
      if (named != accepted.end() && named->second <= 0) continue;
      std::vector<Value>& standing = entry->second.standing;
      if (named == accepted.end() && !is_vague) standing.clear();
      if (standing.size() == kMaxStanding) standing.erase(standing.begin() + 1);
      standing.push_back(std::move(flight->value));
    }
    flights_.erase(flights_.begin(), end);
  }

  // What was on its way may have been good or bad.
  void Lose() { Settle(UINT64_MAX, {}, true); }

 private:
  static constexpr std::size_t kMaxStanding = 16;
  static constexpr std::uint64_t kNoLife = 0;

  struct Entry {
    std::uint64_t life = kNoLife;  // Tells this use of the key from one that was removed.
    int flying = 0;
    // The last value that is known to be good, then any of which the server's word was unclear.
    // Sent in order, they leave the last good one in place.
    std::vector<Value> standing;
  };

  struct Flight {
    std::uint64_t request = 0;
    Key key;
    std::uint64_t life = kNoLife;  // None in a replay, which has nothing to teach.
    Value value;
  };

  std::map<Key, Entry> entries_;
  std::map<Key, Value> unsent_;
  std::set<Key> removed_;
  std::deque<Flight> flights_;  // In order of request.
  std::uint64_t lives_ = kNoLife;
};

}  // namespace earshot
