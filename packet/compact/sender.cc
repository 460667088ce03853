#include "packet/compact/sender.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "packet/compact/audible.h"
#include "packet/compact/change.h"
#include "packet/compact/copy.h"
#include "packet/compact/fold.h"
#include "packet/compact/frame.h"

namespace earshot {
namespace compact {
namespace {

constexpr float kBurstSeconds = 0.125f;
constexpr float kHeartbeatSeconds = 0.09f;  // At every update, by default.
constexpr int kMaxWholeBits = 8 * 1000;     // Leaves room for any header and names.

// A source is shed once it has been this far out for this long.
constexpr float kShedChange = 6;
constexpr float kShedSeconds = 0.5f;

constexpr float kRefreshShare = 0.15f;  // Of the budget.
constexpr int kNoticeRepeats = 3;
constexpr float kNoticeShare = 0.3f;  // Of the bits in hand, at most.
constexpr float kRollCallSeconds = 1;
constexpr float kRollCallShare = 0.03f;  // Of the budget, at most.
constexpr float kAmbienceShare = 0.04f;  // Likewise.

// An ear follows only so many sounds. Past about this rank, a source's claim falls to a floor.
constexpr int kFollowed = 16;
constexpr float kLeastAttention = 0.08f;
constexpr int kRanked = 48;
// However many the others are, they can outbid the followed ones for only this much of the budget.
constexpr float kOthersShare = 0.33f;

// Usual sizes and rates, for planning.
constexpr float kMaxChangesPerSecond = 10;
constexpr float kActivitySeconds = 0.4f;
constexpr float kStraightBits = 72;
constexpr float kTailBits = 145;
constexpr float kPathBits = 54;
constexpr float kPathShare = 0.4f;  // Of the budget, at least.
constexpr float kMinPaths = 2;

// A run of bits that is ready to go out.
struct Piece {
  int start = 0;
  int size = 0;
};

// An audible source.
struct Entry {
  [[nodiscard]] float StraightBits() const {
    return straight_now.path_count > 0 ? kStraightBits : 1;
  }

  Name name;
  Audible source;       // Valid during one call to Send.
  float weight = 0;     // Its loudness.
  float attention = 1;  // By its rank.
  bool is_followed = false;
  int name_bits = 0;
  int notices = kNoticeRepeats;  // How many more times to say which source comes before it.
  bool is_named = false;         // In this call to Send.
  Piece piece;
  float behind_s = 0;
  bool is_shed = false;                        // As last said.
  float changes_per_s = kMaxChangesPerSecond;  // Of its body, lately.
  int max_paths = 0;
  std::vector<Alias> aliases;
  Sketch straight_now;
  Sketch body_now;
  Sketch whole_now;  // The body, with a straight path that is not revealed.
  Copy straight;
  Copy whole;
};

struct Bid {
  float worth = 0;  // Per bit.
  int entry = 0;
  Content content = Content::kWhole;
};

struct Auction {
  // 0 if there is none, or if it is under the bar and that counts.
  [[nodiscard]] float Best(bool ignores_bar) const {
    return !bids.empty() && (ignores_bar || bids.front().worth >= bar) ? bids.front().worth : 0;
  }

  void Pop() {
    std::ranges::pop_heap(bids, {}, &Bid::worth);
    bids.pop_back();
  }

  std::vector<Bid> bids;  // A heap.
  float bar = 0;          // The best bid that the last update had no room for.
};

}  // namespace
}  // namespace compact

using namespace compact;

struct Sender::State {
  // Brings `entries` into line with the packet.
  void Track(const Packet& packet);
  bool Assess(const Packet& packet, const HeardSource& source, bool is_new, Entry& entry) const;
  void AllotPaths();
  void Rank();
  void CollectBids();
  void CallRoll();
  // These take what they use from `room`.
  void GiveNotices();
  void WriteAmbienceIfDue(const Packet& packet);
  bool WriteContent(const Bid& bid, bool must_fit);
  void WriteBids(float burst);
  void Mention(Entry& entry);
  std::vector<std::string> Assemble();

  Header header;
  std::vector<std::unique_ptr<Entry>> entries;  // In order of id.
  int last_notices = 0;                         // As Entry::notices, for the end of the list.
  std::size_t next_notice = 0;
  std::size_t next_in_roll = 0;
  float roll_call_s = 0;  // Time for which the roll has not been called.
  float roll_call_bits = 0;
  Sketch ambience_now;
  Copy ambience;

  bool has_begun = false;
  double last_call_s = 0;
  float quiet_s = kHeartbeatSeconds;
  float since_update_s = 0;
  float passes = 2;  // Between the last two updates.
  float heaviest = 0;
  float rate = 0;    // Bits per second.
  float tokens = 0;  // Bits.
  float others_tokens = 0;
  Auction followed;
  Auction others;

  // For one call to Send.
  float elapsed_s = 0;
  bool is_update = false;
  int room = 0;  // Bits.
  bool has_news = false;
  Piece ambience_piece;
  std::vector<const HeardSource*> listed;
  std::vector<std::unique_ptr<Entry>> tracked;
  std::unique_ptr<Entry> unused;
  std::vector<std::pair<float, Entry*>> ranked;
  BitWriter pieces;
  Folder folder;
  DatagramWriter writer;
};

bool Sender::State::Assess(const Packet& packet, const HeardSource& source, bool is_new,
                           Entry& entry) const {
  entry.source = Audible(packet, source);
  if (is_update || is_new) {
    const Sketch body = SketchBody(entry.source);
    const float changes = body == entry.body_now ? 0 : 1;
    entry.changes_per_s =
        (kActivitySeconds * entry.changes_per_s + changes) / (kActivitySeconds + since_update_s);
    entry.body_now = body;
  }
  BandValues total = entry.source.StraightEnergy();
  Add(entry.body_now.energy, 1, total);
  if (!entry.source.Hears(total)) return false;

  // Near to how loudness grows with energy.
  entry.weight = std::sqrt(std::sqrt(Sum(total) / entry.source.floor));
  entry.straight_now = SketchStraight(entry.source);
  entry.straight.Age(elapsed_s);
  entry.straight.Compare(entry.straight_now, total);
  entry.whole.Age(elapsed_s);
  if (is_update || is_new) {
    entry.whole_now = entry.body_now;
    if (entry.straight_now.path_count == 0) entry.whole_now.energy = total;
    entry.whole.Compare(entry.whole_now, total);
  }
  const bool is_behind = entry.whole.change() + entry.straight.change() > kShedChange;
  entry.behind_s = is_behind ? entry.behind_s + elapsed_s : 0;
  entry.is_named = false;
  entry.piece = {};
  entry.name.content = entry.behind_s > kShedSeconds ? Content::kShedName : Content::kName;
  return true;
}

void Sender::State::Track(const Packet& packet) {
  listed.clear();
  for (const HeardSource& source : packet.sources) listed.push_back(&source);
  if (!std::ranges::is_sorted(listed, {}, &HeardSource::id)) {
    std::ranges::sort(listed, {}, &HeardSource::id);
  }

  tracked.clear();
  header.digest = 0;
  auto old = entries.begin();
  bool has_gap = false;  // A source has gone since the last one that was kept.
  for (const HeardSource* source : listed) {
    const Name* previous = tracked.empty() ? nullptr : &tracked.back()->name;
    if (tracked.size() == kMaxListed) break;
    if (previous != nullptr && previous->id == source->id) continue;
    for (; old != entries.end() && (*old)->name.id < source->id; ++old) has_gap = true;
    const bool is_new = old == entries.end() || (*old)->name.id != source->id ||
                        (*old)->name.generation != source->generation;
    if (is_new) {
      if (unused == nullptr) unused = std::make_unique<Entry>();
      *unused = {.name = {source->id, source->generation}};
    }
    std::unique_ptr<Entry>& entry = is_new ? unused : *old;
    if (!Assess(packet, *source, is_new, *entry)) continue;
    if (std::exchange(has_gap, false)) entry->notices = kNoticeRepeats;
    // Most names follow one that is a few places back.
    entry->name_bits = DatagramWriter::NameBits(entry->name, previous, packet.tick) + 3;
    header.digest = AddToDigest(header.digest, source->id, source->generation);
    tracked.push_back(std::move(entry));
    if (!is_new) ++old;
  }
  if (has_gap || old != entries.end()) last_notices = kNoticeRepeats;
  entries.swap(tracked);

  ambience.Age(elapsed_s);
  ambience_now = SketchAmbience(packet);
  ambience.Compare(ambience_now, ambience_now.energy);
}

// Gives each source paths in proportion to its weight, as many as the budget can keep up to date.
void Sender::State::AllotPaths() {
  // In a crowd, most sources wait for their turn.
  const float turns = std::min(kRanked / static_cast<float>(entries.size() + 1), 1.0f);
  const auto demand = [&](const Entry& entry) {
    return std::min(std::max(entry.changes_per_s, 1.5f / Copy::kLastRefreshSeconds),
                    kMaxChangesPerSecond * (entry.is_followed ? 1 : turns));
  };
  float bare_bits = 0;
  float wanted = 0;
  for (const auto& entry : entries) {
    bare_bits +=
        demand(*entry) *
        (kTailBits + (1 + passes) * (static_cast<float>(entry->name_bits) + entry->StraightBits()));
    wanted += demand(*entry) * static_cast<float>(entry->body_now.path_count);
  }
  const float paths = std::max(0.9f * rate - bare_bits, kPathShare * rate) / kPathBits;

  // From below, by Newton's method: what the sources that have all their paths leave, others take.
  float per_weight = wanted <= paths ? kMaxOtherPaths : 0;
  for (int round = 0; round < 4 && wanted > paths; ++round) {
    float left = paths;
    float weights = 0;
    for (const auto& entry : entries) {
      const auto count = static_cast<float>(entry->body_now.path_count);
      if (per_weight * entry->weight >= count) {
        left -= demand(*entry) * count;
      } else {
        weights += demand(*entry) * entry->weight;
      }
    }
    if (weights > 0) per_weight = left / weights;
  }
  for (const auto& entry : entries) {
    const float fair = Clamp(per_weight * entry->weight, kMinPaths, kMaxOtherPaths);
    const auto held = static_cast<float>(entry->max_paths);
    const bool has_all = fair >= static_cast<float>(entry->body_now.path_count);
    if (has_all || held == 0 || std::fabs(fair - held) > 0.75f + 0.2f * held) {
      entry->max_paths = static_cast<int>(std::lround(fair));
    }
  }
}

void Sender::State::Rank() {
  ranked.clear();
  for (const auto& entry : entries) {
    ranked.emplace_back(entry->weight, entry.get());
    entry->attention = kLeastAttention;
    entry->is_followed = false;
  }
  const auto count = std::min<std::ptrdiff_t>(std::ssize(ranked), kRanked);
  const auto weight = &std::pair<float, Entry*>::first;
  std::ranges::nth_element(ranked, ranked.begin() + count, std::greater(), weight);
  std::ranges::sort(ranked.begin(), ranked.begin() + count, std::greater(), weight);
  for (int rank = 0; rank < count; ++rank) {
    const float past = static_cast<float>(rank * rank) / (kFollowed * kFollowed);
    ranked[rank].second->attention += 1 / (1 + past * past);
    ranked[rank].second->is_followed = rank < kFollowed;
  }
  heaviest = count > 0 ? ranked.front().first : 0;
}

void Sender::State::CollectBids() {
  followed.bids.clear();
  others.bids.clear();
  // A player may join a relay at any time, so a few sources are sent again sooner than many.
  float all_bits = 0;
  for (const auto& entry : entries) {
    all_bits += kTailBits + kPathBits * static_cast<float>(1 + entry->body_now.path_count);
  }
  const float refresh_s = std::max(all_bits / (kRefreshShare * rate), Copy::kFirstRefreshSeconds);
  for (int i = 0; i < std::ssize(entries); ++i) {
    const Entry& entry = *entries[i];
    std::vector<Bid>& bids = (entry.is_followed ? followed : others).bids;
    // What is sudden draws the ear, though it be quiet.
    const auto weight = [&](const Copy& copy) {
      const float drawn = copy.IsSudden() ? 0.5f * std::sqrt(entry.weight * heaviest) : 0;
      return std::max(entry.weight * entry.attention, drawn);
    };
    const float straight_bits = static_cast<float>(entry.name_bits) + entry.StraightBits();
    if (entry.whole.IsDue(refresh_s)) {
      // Detail is not held against a source, since the loudest are given the most.
      const float bits = straight_bits + kTailBits + kMinPaths * kPathBits;
      bids.push_back({weight(entry.whole) * entry.whole.Urgency(entry.straight.Owed()) / bits, i,
                      Content::kWhole});
    }
    if (entry.whole.is_sent() && entry.straight.IsNews()) {
      bids.push_back({weight(entry.straight) * entry.straight.Urgency() / straight_bits, i,
                      Content::kStraight});
    }
  }
  std::ranges::make_heap(followed.bids, {}, &Bid::worth);
  std::ranges::make_heap(others.bids, {}, &Bid::worth);
}

void Sender::State::Mention(Entry& entry) {
  if (!std::exchange(entry.is_named, true)) room -= entry.name_bits;
}

// Goes through all the sources in turn, for a receiver that has missed every notice of one.
void Sender::State::CallRoll() {
  const float each_s = kRollCallSeconds / static_cast<float>(entries.size() + 1);
  while (roll_call_s >= each_s && roll_call_bits > 0) {
    roll_call_s -= each_s;
    next_in_roll = (next_in_roll + 1) % (entries.size() + 1);
    const bool is_end = next_in_roll == entries.size();
    int& notices = is_end ? last_notices : entries[next_in_roll]->notices;
    notices = std::max(notices, 1);
    if (!is_end) roll_call_bits -= static_cast<float>(entries[next_in_roll]->name_bits);
  }
}

// Two neighbours, named in one datagram, say that there is nothing between them.
void Sender::State::GiveNotices() {
  const int reserve = room - static_cast<int>(kNoticeShare * static_cast<float>(room));
  for (std::size_t seen = 0; seen <= entries.size() && room > reserve; ++seen) {
    const std::size_t i = next_notice = (next_notice + 1) % (entries.size() + 1);
    Entry* entry = i < entries.size() ? entries[i].get() : nullptr;
    if (entry != nullptr && entry->is_shed != (entry->name.content == Content::kShedName)) {
      Mention(*entry);
    }
    int& notices = entry == nullptr ? last_notices : entry->notices;
    if (notices == 0) continue;
    --notices;
    has_news = true;
    if (i > 0) Mention(*entries[i - 1]);
    if (entry != nullptr) Mention(*entry);
  }
}

void Sender::State::WriteAmbienceIfDue(const Packet& packet) {
  ambience_piece = {};
  const bool is_affordable = kAmbienceShare * rate * ambience.age_s() >= kTailBits;
  const bool is_wanted = ambience.IsDue() && ambience.Urgency() > 0.5f;
  if (ambience.is_sent() && !(is_affordable && (is_wanted || ambience.age_s() >= 1))) return;
  WriteAmbience({packet.speed_m_per_s, packet.open_air, packet.standing}, pieces);
  ambience_piece = {0, pieces.size()};
  room -= pieces.size();
  ambience.MarkSent(ambience_now);
  has_news = true;
}

bool Sender::State::WriteContent(const Bid& bid, bool must_fit) {
  Entry& entry = *entries[bid.entry];
  if (entry.name.content >= bid.content) return true;
  const int start = pieces.size();
  const int available = room + entry.piece.size - (entry.is_named ? 0 : entry.name_bits);
  if (bid.content == Content::kWhole) {
    folder.Write(entry.source, entry.aliases, entry.max_paths,
                 must_fit ? std::clamp(available, kMinWholeBits, kMaxWholeBits) : kMaxWholeBits,
                 pieces);
  } else {
    WriteStraight(entry.source.HeardStraight(), 0, pieces);
  }
  const int size = pieces.size() - start;
  if (size > available) return false;

  Mention(entry);
  room -= size - entry.piece.size;
  if (entry.name.content < Content::kStraight) entry.straight.MarkSent(entry.straight_now);
  if (bid.content == Content::kWhole) {
    entry.whole.MarkSent(entry.whole_now);
    entry.aliases = folder.aliases();
    entry.behind_s = 0;
  }
  entry.piece = {start, size};
  entry.name.content = bid.content;
  return has_news = true;
}

// Between updates, bits are saved for the next one unless they buy as much now or would overflow.
// The best bid waits until there is room for it, and is cut down only if there never will be.
void Sender::State::WriteBids(float burst) {
  const float saved = static_cast<float>(room) - (tokens + rate * elapsed_s - burst);
  for (bool must_fit = tokens > 0.6f * burst;; must_fit = false) {
    const bool may_spend = is_update || static_cast<float>(room) > saved;
    const float loud = followed.Best(may_spend);
    const float quiet = others.Best(may_spend);
    const bool is_quiet = others_tokens > 0 ? quiet > loud : may_spend && quiet > 0 && loud == 0;
    if (!is_quiet && loud == 0) break;
    Auction& auction = is_quiet ? others : followed;
    const int before = room;
    if (!WriteContent(auction.bids.front(), must_fit)) break;
    auction.Pop();
    if (is_quiet && others_tokens > 0) others_tokens -= static_cast<float>(before - room);
  }
  if (!is_update) return;
  others.bar = others.Best(true);
  followed.bar = followed.Best(true);
}

std::vector<std::string> Sender::State::Assemble() {
  std::vector<std::string> datagrams;
  writer.Start(header, ambience_piece.size > 0);
  writer.bits().Append(pieces, ambience_piece.start, ambience_piece.size);
  const Entry* previous = nullptr;
  for (const auto& entry : entries) {
    if (entry->is_named) {
      entry->name.follows = previous == nullptr || previous->is_named;
      if (!writer.Fits(entry->name, entry->piece.size)) {
        datagrams.push_back(writer.Finish(false));
        writer.Start(header, false);
        if (previous != nullptr && previous->is_named) {
          writer.Add({previous->name.id, previous->name.generation,
                      previous->is_shed ? Content::kShedName : Content::kName});
        }
      }
      writer.Add(entry->name);
      writer.bits().Append(pieces, entry->piece.start, entry->piece.size);
      if (entry->name.content != Content::kStraight) {
        entry->is_shed = entry->name.content == Content::kShedName;
      }
    }
    previous = entry.get();
  }
  datagrams.push_back(writer.Finish(previous == nullptr || previous->is_named));
  return datagrams;
}

Sender::Sender(std::uint32_t stream) : state_(std::make_unique<State>()) {
  state_->header.stream = stream;
}
Sender::Sender(Sender&&) noexcept = default;
Sender& Sender::operator=(Sender&&) noexcept = default;
Sender::~Sender() = default;

std::vector<std::string> Sender::Send(const Packet& packet, double now_s,
                                      std::uint32_t bits_per_second) {
  State& s = *state_;
  const bool is_first = !std::exchange(s.has_begun, true);
  s.elapsed_s = is_first ? 0 : Clamp(static_cast<float>(now_s - s.last_call_s), 0, 10);
  if (std::isfinite(now_s)) s.last_call_s = now_s;
  s.rate = static_cast<float>(std::clamp(bits_per_second, kMinBitsPerSecond, kMaxBitsPerSecond));
  const float burst = s.rate * std::clamp(s.elapsed_s, kBurstSeconds, 2 * kBurstSeconds);
  s.tokens = is_first ? burst : std::min(s.tokens + s.rate * s.elapsed_s, burst);
  s.others_tokens =
      std::min(s.others_tokens + kOthersShare * s.rate * s.elapsed_s, kOthersShare * burst);
  s.quiet_s += s.elapsed_s;
  s.since_update_s += s.elapsed_s;
  s.roll_call_s = std::min(s.roll_call_s + s.elapsed_s, kRollCallSeconds);
  s.roll_call_bits = std::min(s.roll_call_bits + kRollCallShare * s.rate * s.elapsed_s, burst / 8);

  s.is_update = is_first || packet.pass == 0 || packet.update != s.header.update;
  if (s.is_update && !is_first) s.passes = static_cast<float>(std::min(s.header.pass, 8u));
  s.header.listener = packet.listener;
  s.header.update = packet.update;
  s.header.pass = packet.pass;
  s.header.tick = packet.tick;
  s.Track(packet);
  if (s.is_update) s.since_update_s = 0;
  const bool has_newcomer =
      std::ranges::any_of(s.entries, [](const auto& entry) { return entry->max_paths == 0; });
  if (s.is_update || has_newcomer) {
    s.Rank();
    s.AllotPaths();
  }

  // Each further datagram takes a header, and names a source again.
  ++s.header.sequence;
  const int overhead = DatagramWriter::OverheadBits(s.header);
  const int tokens = static_cast<int>(s.tokens);
  s.room = tokens - overhead - tokens / (8 * static_cast<int>(kMaxDatagramBytes)) * (overhead + 32);
  const bool is_heartbeat = s.quiet_s >= kHeartbeatSeconds;
  if (s.room < (is_heartbeat ? 0 : 2 * kMinWholeBits)) return {};

  s.has_news = false;
  s.pieces.Truncate(0);
  if (is_heartbeat || s.is_update) s.CallRoll();
  s.GiveNotices();
  s.WriteAmbienceIfDue(packet);
  s.CollectBids();
  s.WriteBids(burst);
  if (!s.has_news && !is_heartbeat) return {};

  std::vector<std::string> datagrams = s.Assemble();
  for (const std::string& bytes : datagrams) s.tokens -= static_cast<float>(8 * bytes.size());
  s.quiet_s = 0;
  return datagrams;
}

void Sender::Resend() {
  for (const auto& entry : state_->entries) {
    entry->straight = entry->whole = {};
    entry->notices = kNoticeRepeats;
  }
  state_->last_notices = kNoticeRepeats;
  state_->ambience = {};
}

std::string EncodeOneShot(const Packet& packet, const HeardSource& source, std::size_t max_bytes) {
  Audible audible(packet, source);
  BandValues total = SketchBody(audible).energy;
  Add(audible.StraightEnergy(), 1, total);
  if (!audible.Hears(total)) audible = {};

  BitWriter out;
  WriteOneShotHeader(packet, source, out);
  const auto bytes = static_cast<int>(std::clamp(max_bytes, kMinOneShotBytes, kMaxDatagramBytes));
  Folder().Write(audible, {}, kMaxOtherPaths, 8 * (bytes - kChecksumBytes) - out.size(), out);
  return Seal(out.Bytes());
}

}  // namespace earshot
