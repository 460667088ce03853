#include "packet/compact/fold.h"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cmath>

namespace earshot::compact {
namespace {

constexpr float kEarlySeconds = 0.08f;  // As in C80.
constexpr float kOctavesIn60Db = 19.93157f;
// The way round a corner says where a sound is, and a late echo stands out from the tail.
constexpr float kDiffractedWorth = 4;
constexpr float kEchoWorth = 2;
constexpr float kSentWorth = 2;  // So that paths of like strength do not take turns.
// The most that the reflections that are kept gain from those that are not, against their own.
constexpr float kMaxBoost = 8;

bool IsCarrier(const Path& path, float early_end_s) {
  return path.kind == PathKind::kReflected && path.delay_s < early_end_s;
}

}  // namespace

int Folder::Gather(const Audible& source, std::span<const Alias> sent) {
  candidates_.clear();
  const Path* straight = source.HeardStraight();
  float first_s = straight == nullptr ? kMaxDelaySeconds : straight->delay_s;
  if (source.late != nullptr) first_s = std::min(first_s, source.late->onset_s);
  for (const Path& path : source.paths) {
    if (&path == source.straight) continue;
    Candidate& candidate = candidates_.emplace_back(
        Candidate{&path, UsableEnergy(path.energy), Clamp(path.delay_s, 0, kMaxDelaySeconds)});
    if (!source.Hears(candidate.energy)) continue;
    candidate.worth = Sum(candidate.energy);
    first_s = std::min(first_s, candidate.delay_s);
  }
  if (!std::ranges::is_sorted(candidates_, {}, &Candidate::delay_s)) {
    std::ranges::sort(candidates_, {}, &Candidate::delay_s);
  }
  early_end_s_ = Clamp(first_s, 0, kMaxDelaySeconds) + kEarlySeconds;

  int count = 0;
  Candidate* carrier = nullptr;
  float early = 0;
  Candidate* strongest = nullptr;
  float most = 0;
  for (Candidate& candidate : candidates_) {
    candidate.is_early = candidate.delay_s < early_end_s_;
    if (candidate.worth == 0) continue;
    strongest = candidate.worth > most ? &candidate : strongest;
    most = std::max(most, candidate.worth);
    std::uint32_t sent_as = 0;
    for (const Alias& alias : sent)
      sent_as = alias.id == candidate.path->id ? alias.sent_as : sent_as;
    candidate.sent_as = sent_as;
    candidate.worth *= sent_as != 0 ? kSentWorth : 1;
    if (candidate.path->kind != PathKind::kReflected) candidate.worth *= kDiffractedWorth;
    if (!candidate.is_early) candidate.worth *= kEchoWorth;
    ++count;
    if (!IsCarrier(*candidate.path, early_end_s_)) continue;
    early += Sum(candidate.energy);
    if (carrier == nullptr || candidate.worth > carrier->worth) carrier = &candidate;
  }
  // The strongest path comes first, and then one that can carry the early energy of the others.
  if (carrier != nullptr && early > 0.25f * Sum(source.StraightEnergy())) carrier->worth = 1e20f;
  if (strongest != nullptr) strongest->worth = 1e30f;
  return count;
}

void Folder::Choose(int count) {
  // So few are quicker ranked by counting than by sorting. The lowest bits break ties.
  constexpr int kTieBits = Width(kMaxPathsPerSource);
  std::array<std::int32_t, kMaxPathsPerSource + 1> keys{};
  const int size = static_cast<int>(candidates_.size());
  for (int i = 0; i < size; ++i) {
    keys[i] = (std::bit_cast<std::int32_t>(candidates_[i].worth) >> kTieBits << kTieBits) + i;
  }
  for (int i = 0; i < size; ++i) {
    int better = 0;
    for (const std::int32_t key : keys) better += key > keys[i] ? 1 : 0;
    candidates_[i].is_kept = better < count;
  }
}

void Folder::Keep(std::span<const Alias> sent) {
  // A new path takes no id that the last record had, lest a renderer glide from one to the other.
  std::bitset<kMaxPathId + 1> reserved;
  std::bitset<kMaxPathId + 1> used = 1;
  for (const Alias& alias : sent) reserved[alias.sent_as] = true;
  body_.paths.clear();
  aliases_.clear();
  for (const Candidate& candidate : candidates_) {
    if (!candidate.is_kept) continue;
    const Path& path = *candidate.path;
    std::uint32_t id = candidate.sent_as;
    if (used[id]) {
      id = (path.id - 1) % kMaxPathId + 1;
      while (used[id] || reserved[id]) id = id % kMaxPathId + 1;
    }
    used[id] = true;
    aliases_.push_back({path.id, id});
    body_.paths.push_back({id, path.kind, candidate.delay_s, path.direction, candidate.energy});
  }
}

void Folder::Fold(const LateReverb* late, const BandValues& unplaced) {
  body_.late.reset();
  if (late != nullptr) {
    body_.late = *late;
    body_.late->energy = UsableEnergy(late->energy);
  }
  BandValues early{};
  BandValues all{};
  Direction toward{};
  float delay_sum = 0;
  float earliest_s = kMaxDelaySeconds;
  for (const Candidate& candidate : candidates_) {
    if (candidate.is_kept) continue;
    Add(candidate.energy, 1, all);
    if (candidate.is_early) Add(candidate.energy, 1, early);
    const float weight = Sum(candidate.energy);
    for (int axis = 0; axis < 3; ++axis) toward[axis] += weight * candidate.path->direction[axis];
    delay_sum += weight * candidate.delay_s;
    earliest_s = std::min(earliest_s, candidate.delay_s);
  }
  const float placed = Sum(all);
  if (placed + Sum(unplaced) == 0) return;

  // Shares energy out among the paths that pass `takes`, in proportion to their own.
  const auto share_out = [&](const BandValues& energy, float total, auto takes) {
    for (Path& path : body_.paths) {
      if (takes(path)) Add(energy, Sum(path.energy) / total, path.energy);
    }
  };
  const auto is_carrier = [&](const Path& path) { return IsCarrier(path, early_end_s_); };
  float kept = 0;
  float carriers = 0;
  for (const Path& path : body_.paths) {
    kept += Sum(path.energy);
    if (is_carrier(path)) carriers += Sum(path.energy);
  }

  if (late == nullptr && kept > 0) {
    Add(unplaced, 1, all);
    return share_out(all, kept, [](const Path&) { return true; });
  }
  if (late == nullptr) {
    // Nothing is left to carry it but the shortest of tails.
    body_.late = {.onset_s = placed > 0 ? delay_sum / placed : 0};
    body_.late->decay_s.fill(kMinDecaySeconds);
  }
  LateReverb& tail = *body_.late;

  // Only some of a tail is early, so it takes no more than leaves the late energy as it was. The
  // early reflections that are kept take the rest.
  const float head_s = Clamp(early_end_s_ - tail.onset_s, 0, kEarlySeconds);
  const float after = std::max(placed - Sum(early), 0.0f);
  bool is_balanced = false;
  if (carriers > 0) {
    BandValues rest;
    for (int band = 0; band < kBandCount; ++band) {
      const float decay_s = UsableDecay(tail.decay_s[band]);
      const float for_tail =
          (all[band] - early[band]) * std::exp2(kOctavesIn60Db * head_s / decay_s);
      rest[band] = Clamp(all[band] - for_tail, 0, all[band]);
    }
    const float scale = std::min(1.0f, kMaxBoost * carriers / std::max(Sum(rest), kMinEnergy));
    share_out(rest, carriers / scale, is_carrier);
    Add(rest, -scale, all);
    is_balanced = scale == 1;
  }

  const float own = Sum(tail.energy);
  const float taken = std::max(Sum(all), 0.0f);
  if (taken > 0) {
    const float share = taken / (own + taken);
    for (int axis = 0; axis < 3; ++axis) {
      tail.direction[axis] += share * (toward[axis] / placed - tail.direction[axis]);
    }
  }
  // Failing that, the tail starts sooner, so that less of it is late. One that is all late would
  // have to leap, which a little early energy does not warrant.
  if (!is_balanced && late != nullptr && taken - after > (head_s > 0 ? 0 : 0.25f * own)) {
    constexpr int k1kHz = 4;
    const float octave_s = UsableDecay(tail.decay_s[k1kHz]) / kOctavesIn60Db;
    const float late_share = (own * std::exp2(-head_s / octave_s) + after) / (own + taken);
    const float onset_s = std::max(early_end_s_ + octave_s * std::log2(late_share), earliest_s);
    tail.onset_s = std::min(tail.onset_s, onset_s);
  }
  Add(all, 1, tail.energy);
  Add(unplaced, 1, tail.energy);
}

void Folder::Write(const Audible& source, std::span<const Alias> sent, int max_paths, int max_bits,
                   BitWriter& out) {
  const int start = out.size();
  int count = std::min({Gather(source, sent), max_paths, kMaxOtherPaths});
  const Path* straight = source.HeardStraight();
  bool has_slow = true;
  for (int grain = 0;;) {
    Choose(count);
    Keep(sent);
    Fold(source.late, straight == nullptr ? source.StraightEnergy() : BandValues{});
    if (body_.late && !has_slow) body_.late->slow_energy = {};
    out.Truncate(start);
    WriteStraight(straight, grain, out);
    WriteBody(body_, grain, out);
    const int excess = out.size() - start - max_bits;
    if (excess <= 0) return;

    constexpr int kLongPathBits = 100;
    if (count > 0) {
      count = std::max(count - 1 - excess / kLongPathBits, 0);
    } else if (has_slow) {
      has_slow = false;
    } else if (grain < kMaxGrain) {
      ++grain;
    } else if (straight != nullptr) {
      straight = nullptr;
    } else {
      return;
    }
  }
}

}  // namespace earshot::compact
