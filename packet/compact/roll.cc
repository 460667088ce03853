#include "packet/compact/roll.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "packet/compact/lanes.h"

namespace earshot::compact {
namespace {

// A source is shed once it has been this far out for this long.
constexpr float kShedChange = 6;
constexpr float kShedSeconds = 0.5f;
constexpr float kActivitySeconds = 0.4f;

constexpr float kNoticeShare = 0.3f;  // Of the bits in hand, at most.
constexpr float kRollCallSeconds = 1;
constexpr float kRollCallShare = 0.03f;  // Of the budget, at most.

// `has_body` says whether more than the straight path may have changed. False if it is inaudible.
EARSHOT_WIDE bool Assess(bool has_body, float since_update_s, Entry& entry) {
  if (has_body) {
    const Sketch body = SketchBody(entry.source);
    const float changes = body == entry.body_now ? 0 : 1;
    entry.changes_per_s =
        (kActivitySeconds * entry.changes_per_s + changes) / (kActivitySeconds + since_update_s);
    entry.body_now = body;
  }
  const Floats total = entry.source.StraightEnergy() + Load(entry.body_now.energy);
  if (!entry.source.Hears(total)) return false;

  // Near to how loudness grows with energy.
  entry.weight = std::sqrt(std::sqrt(SumOf(total) / entry.source.floor));
  const float elapsed_s = std::exchange(entry.unassessed_s, 0);
  SketchStraight(entry.source, entry.straight_now);
  entry.straight.Age(elapsed_s);
  entry.straight.Compare(entry.straight_now, total);
  entry.whole.Age(elapsed_s);
  if (has_body) {
    Store(entry.straight_now.path_count == 0 ? total : Load(entry.body_now.energy),
          entry.whole_energy);
    entry.whole.Compare(entry.WholeNow(), total);
  }
  const bool is_out = entry.whole.change() + entry.straight.change() > kShedChange;
  entry.behind_s = is_out ? entry.behind_s + elapsed_s : 0;
  entry.is_behind = entry.behind_s > kShedSeconds;
  return true;
}

// An update has since been through the caches.
void Prefetch(const void* start, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += alignof(Entry)) {
    __builtin_prefetch(static_cast<const char*>(start) + at);
  }
}

}  // namespace

bool Roll::Visit(const Packet& packet, const HeardSource& source, Scope scope, float elapsed_s,
                 Entry& entry) const {
  const float above_db = Audible::AboveDb(packet, source);
  const bool is_as_loud = std::exchange(entry.above_db, above_db) == above_db;
  entry.unassessed_s += elapsed_s;
  entry.is_assessed = scope != Scope::kLoudest || entry.is_watched || !is_as_loud;
  if (entry.is_assessed) {
    entry.source =
        Audible(packet, source, is_as_loud ? entry.source.floor : Audible::FloorOf(above_db));
    if (!Assess(scope == Scope::kAll, since_update_s_, entry)) return false;
  }
  entry.is_named = false;
  entry.piece = {};
  entry.name.content = entry.is_behind ? Content::kShedName : Content::kName;
  return true;
}

void Roll::Track(const Packet& packet, Scope scope, float elapsed_s) {
  since_update_s_ += elapsed_s;
  listed_.clear();
  for (const HeardSource& source : packet.sources) listed_.push_back(&source);
  if (!std::ranges::is_sorted(listed_, {}, &HeardSource::id)) {
    std::ranges::sort(listed_, {}, &HeardSource::id);
  }

  tracked_.clear();
  tracked_.reserve(listed_.size());
  has_newcomer_ = false;
  auto old = entries_.begin();
  bool has_gap = false;  // A source has gone since the last one that was kept.
  for (const HeardSource* source : listed_) {
    if (tracked_.size() == kMaxListed) break;
    if (!tracked_.empty() && tracked_.back()->name.id == source->id) continue;
    for (; old != entries_.end() && (*old)->name.id < source->id; ++old) has_gap = true;
    if (entries_.end() - old > 2 && (scope != Scope::kLoudest || old[2]->is_watched)) {
      Prefetch(old[2].get(), offsetof(Entry, aliases) + alignof(Entry));
    }
    if (scope == Scope::kAll && packet.sources.data() + packet.sources.size() - source > 2) {
      Prefetch(source + 2, sizeof *source);
      const std::span<const Path> paths = PathsWithin(packet, source[1]);
      Prefetch(paths.data(), paths.size_bytes());
    }
    const bool is_new = old == entries_.end() || (*old)->name.id != source->id ||
                        (*old)->name.generation != source->generation;
    if (is_new) {
      if (unused_ == nullptr) unused_ = std::make_unique<Entry>();
      *unused_ = {.name = {source->id, source->generation}};
    }
    std::unique_ptr<Entry>& entry = is_new ? unused_ : *old;
    if (!Visit(packet, *source, is_new ? Scope::kAll : scope, elapsed_s, *entry)) continue;
    if (std::exchange(has_gap, false)) entry->notices = kNoticeRepeats;
    has_newcomer_ |= is_new;
    tracked_.push_back(std::move(entry));
    if (!is_new) ++old;
  }
  if (has_gap || old != entries_.end()) last_notices_ = kNoticeRepeats;
  entries_.swap(tracked_);
  if (has_newcomer_ || has_generations_ || entries_.size() != tracked_.size()) Rename(packet.tick);
  if (scope == Scope::kAll) since_update_s_ = 0;
}

void Roll::Rename(Tick tick) {
  digest_ = 0;
  has_generations_ = false;
  const Name* previous = nullptr;
  for (const auto& entry : entries_) {
    // Most names follow one that is a few places back.
    entry->name_bits = DatagramWriter::NameBits(entry->name, previous, tick) + 3;
    digest_ = AddToDigest(digest_, entry->name.id, entry->name.generation);
    has_generations_ |= entry->name.generation != 0;
    previous = &entry->name;
  }
}

void Roll::Earn(float elapsed_s, float rate, float burst) {
  uncalled_s_ = std::min(uncalled_s_ + elapsed_s, kRollCallSeconds);
  call_bits_ = std::min(call_bits_ + kRollCallShare * rate * elapsed_s, burst / 8);
}

// Goes through all the sources in turn, for a receiver that has missed every notice of one.
void Roll::Call() {
  const float each_s = kRollCallSeconds / static_cast<float>(entries_.size() + 1);
  while (uncalled_s_ >= each_s && call_bits_ > 0) {
    uncalled_s_ -= each_s;
    next_called_ = (next_called_ + 1) % (entries_.size() + 1);
    const bool is_end = next_called_ == entries_.size();
    int& notices = is_end ? last_notices_ : entries_[next_called_]->notices;
    notices = std::max(notices, 1);
    if (!is_end) call_bits_ -= static_cast<float>(entries_[next_called_]->name_bits);
  }
}

void Roll::Mention(Entry& entry, int& room) {
  if (!std::exchange(entry.is_named, true)) room -= entry.name_bits;
}

// Two neighbours, named in one datagram, say that there is nothing between them.
bool Roll::GiveNotices(int& room) {
  const int reserve = room - static_cast<int>(kNoticeShare * static_cast<float>(room));
  bool has_news = false;
  std::size_t i = next_notice_ % (entries_.size() + 1);
  for (std::size_t seen = 0; seen <= entries_.size() && room > reserve; ++seen) {
    i = i == entries_.size() ? 0 : i + 1;
    Entry* entry = i < entries_.size() ? entries_[i].get() : nullptr;
    if (entry != nullptr && entry->is_shed != entry->is_behind) Mention(*entry, room);
    int& notices = entry == nullptr ? last_notices_ : entry->notices;
    if (notices == 0) continue;
    --notices;
    has_news = true;
    if (i > 0) Mention(*entries_[i - 1], room);
    if (entry != nullptr) Mention(*entry, room);
  }
  next_notice_ = i;
  return has_news;
}

void Roll::Resend() {
  for (const auto& entry : entries_) {
    entry->straight = entry->whole = {};
    entry->notices = kNoticeRepeats;
  }
  last_notices_ = kNoticeRepeats;
}

}  // namespace earshot::compact
