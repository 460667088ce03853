#include "packet/compact/sender.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "packet/compact/auction.h"
#include "packet/compact/roll.h"

namespace earshot {

using namespace compact;

namespace {

constexpr float kBurstSeconds = 0.125f;
constexpr float kHeartbeatSeconds = 0.09f;  // At every update, by default.
constexpr float kSurveySeconds = 0.09f;     // Likewise, and no oftener if updates are late.
constexpr int kMaxWholeBits = 8 * 1000;     // Leaves room for any header and names.
constexpr float kAmbienceShare = 0.04f;     // Of the budget, at most.
// However many the others are, they can outbid the followed ones for only this much of the budget.
constexpr float kOthersShare = 0.33f;

}  // namespace

struct Sender::State {
  void Earn(double now_s, std::uint32_t bits_per_second);
  // The bits in hand that would overflow before the next call, if it comes as soon as this one.
  [[nodiscard]] float Overflow() const { return tokens + rate * elapsed_s - burst; }
  // These take what they use from `room`.
  void WriteAmbienceIfDue(const Packet& packet);
  bool WriteContent(const Bid& bid, bool must_fit);
  void WriteBids();
  std::vector<std::string> Assemble();

  Header header;
  Roll roll;
  Market market;
  Sketch ambience_now;
  Copy ambience;

  bool has_begun = false;
  bool is_resending = false;
  double last_call_s = 0;
  float quiet_s = kHeartbeatSeconds;
  float unsurveyed_s = 0;  // Since every source was looked at.
  float passes = 2;        // Between the last two updates.
  float rate = 0;          // Bits per second.
  float burst = 0;         // Bits, as are the tokens.
  float tokens = 0;
  float others_tokens = 0;

  // For one call to Send.
  float elapsed_s = 0;
  bool is_update = false;
  int room = 0;  // Bits.
  bool has_news = false;
  Piece ambience_piece;
  BitWriter pieces;
  Folder folder;
  DatagramWriter writer;
};

void Sender::State::Earn(double now_s, std::uint32_t bits_per_second) {
  elapsed_s = has_begun ? Clamp(static_cast<float>(now_s - last_call_s), 0, 10) : 0;
  if (std::isfinite(now_s)) last_call_s = now_s;
  rate = static_cast<float>(std::clamp(bits_per_second, kMinBitsPerSecond, kMaxBitsPerSecond));
  burst = rate * std::clamp(elapsed_s, kBurstSeconds, 2 * kBurstSeconds);
  tokens = has_begun ? std::min(tokens + rate * elapsed_s, burst) : burst;
  others_tokens = std::min(others_tokens + kOthersShare * rate * elapsed_s, kOthersShare * burst);
  quiet_s += elapsed_s;
  roll.Earn(elapsed_s, rate, burst);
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
  Entry& entry = *bid.entry;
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

  Roll::Mention(entry, room);
  room -= size - entry.piece.size;
  if (entry.name.content < Content::kStraight) entry.straight.MarkSent(entry.straight_now);
  if (bid.content == Content::kWhole) {
    entry.whole.MarkSent(entry.WholeNow());
    entry.aliases.Assign(folder.aliases());
    entry.behind_s = 0;
    entry.is_behind = false;
  }
  entry.piece = {start, size};
  entry.name.content = bid.content;
  return has_news = true;
}

// Between updates, bits are saved for the next one unless they buy as much now or would overflow.
// The best bid waits until there is room for it, and is cut down only if there never will be.
void Sender::State::WriteBids() {
  const float saved = static_cast<float>(room) - Overflow();
  for (bool must_fit = tokens > 0.6f * burst;; must_fit = false) {
    const bool may_spend = is_update || static_cast<float>(room) > saved;
    const float loud = market.followed.Best(may_spend);
    const float quiet = market.others.Best(may_spend);
    const bool is_quiet = others_tokens > 0 ? quiet > loud : may_spend && quiet > 0 && loud == 0;
    if (!is_quiet && loud == 0) break;
    Auction& auction = is_quiet ? market.others : market.followed;
    const int before = room;
    if (!WriteContent(auction.best(), must_fit)) break;
    auction.Pop();
    if (is_quiet && others_tokens > 0) others_tokens -= static_cast<float>(before - room);
  }
  if (!is_update) return;
  market.others.Close();
  market.followed.Close();
}

std::vector<std::string> Sender::State::Assemble() {
  std::vector<std::string> datagrams;
  writer.Start(header, ambience_piece.size > 0);
  writer.bits().Append(pieces, ambience_piece.start, ambience_piece.size);
  const Entry* previous = nullptr;
  for (const auto& entry : roll.entries()) {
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
  s.Earn(now_s, bits_per_second);
  const bool is_first = !std::exchange(s.has_begun, true);
  s.is_update = is_first || packet.pass == 0 || packet.update != s.header.update;
  if (s.is_update && !is_first) s.passes = static_cast<float>(std::min(s.header.pass, 8u));
  s.header.listener = packet.listener;
  s.header.update = packet.update;
  s.header.pass = packet.pass;
  s.header.tick = packet.tick;

  // Between updates, the quieter sources could win only bits that would otherwise be lost.
  s.unsurveyed_s += s.elapsed_s;
  const bool has_spare = std::exchange(s.is_resending, false) ||
                         (s.Overflow() > 0 && s.unsurveyed_s >= kSurveySeconds);
  if (s.is_update || has_spare) s.unsurveyed_s = 0;
  using enum Roll::Scope;
  s.roll.Track(packet, s.is_update ? kAll : has_spare ? kStraights : kLoudest, s.elapsed_s);
  s.header.digest = s.roll.digest();
  if (s.is_update || s.roll.has_newcomer()) s.market.Allot(s.roll.entries(), s.rate, s.passes);
  s.ambience.Age(s.elapsed_s);
  s.ambience_now = SketchAmbience(packet);
  s.ambience.Compare(s.ambience_now, Load(s.ambience_now.energy));

  // Each further datagram takes a header, and names a source again.
  ++s.header.sequence;
  const int overhead = DatagramWriter::OverheadBits(s.header);
  const int tokens = static_cast<int>(s.tokens);
  s.room = tokens - overhead - tokens / (8 * static_cast<int>(kMaxDatagramBytes)) * (overhead + 32);
  const bool is_heartbeat = s.quiet_s >= kHeartbeatSeconds;
  if (s.room < (is_heartbeat ? 0 : 2 * kMinWholeBits)) return {};

  s.pieces.Truncate(0);
  if (is_heartbeat || s.is_update) s.roll.Call();
  s.has_news = s.roll.GiveNotices(s.room);
  s.WriteAmbienceIfDue(packet);
  s.market.CollectBids(s.roll.entries(), s.rate);
  s.WriteBids();
  if (!s.has_news && !is_heartbeat) return {};

  std::vector<std::string> datagrams = s.Assemble();
  for (const std::string& bytes : datagrams) s.tokens -= static_cast<float>(8 * bytes.size());
  s.quiet_s = 0;
  return datagrams;
}

SourceCounts Sender::CountSources() const {
  SourceCounts counts = {.audible = state_->roll.entries().size()};
  for (const auto& entry : state_->roll.entries()) counts.shed += entry->is_behind ? 1 : 0;
  return counts;
}

void Sender::Resend() {
  state_->roll.Resend();
  state_->ambience = {};
  state_->is_resending = true;
}

}  // namespace earshot
