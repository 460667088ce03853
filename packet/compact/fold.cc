#include "packet/compact/fold.h"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <vector>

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

// The engine's are in order already.
[[gnu::noinline]] void SortByDelay(std::vector<Path>& paths) {
  std::ranges::sort(paths, {}, &Path::delay_s);
}

template <typename Value, std::size_t kSize>
EARSHOT_INLINE auto LoadAt(const std::array<Value, kSize>& column, int first) {
  std::conditional_t<std::is_same_v<Value, float>, Floats, Ints> lanes;
  std::memcpy(&lanes, &column[first], sizeof lanes);
  return lanes;
}

EARSHOT_INLINE void StoreAt(const auto& lanes, auto& column, int first) {
  std::memcpy(&column[first], &lanes, sizeof lanes);
}

// As KeyOf, for eight places from `first`.
EARSHOT_INLINE Ints KeysOf(const Floats& values, int first) {
  return (BitsOf(values) | kLastPlace) - (first + Ints{0, 1, 2, 3, 4, 5, 6, 7});
}

}  // namespace

int Folder::Gather(const Audible& source, const Aliases& sent) {
  paths_ = source.paths;
  const int size = static_cast<int>(paths_.size());
  if (size > 0) StoreAt(Floats{}, peaks_, (size - 1) / 8 * 8);
  others_ = 0;
  for (int i = 0; i < size; ++i) {
    const Path& path = paths_[i];
    peaks_[i] = 0;
    if (&path == source.straight) continue;
    const Floats energy = LoadEnergy(path.energy);
    Store(energy, energies_[i]);
    strengths_[i] = SumOf(energy);
    peaks_[i] = PeakOf(energy);
    delays_s_[i] = path.delay_s;
    ids_[i] = static_cast<std::int32_t>(path.id);
    kinds_[i] = static_cast<std::int32_t>(path.kind);
    others_ |= PathSet{1} << i;
  }

  // From here on, eight paths at a time.
  const Path* straight = source.HeardStraight();
  float first_s = straight == nullptr ? kMaxDelaySeconds : straight->delay_s;
  if (source.late != nullptr) first_s = std::min(first_s, source.late->onset_s);
  Floats firsts_s = Splat(Clamp(first_s, 0, kMaxDelaySeconds));
  for (int i = 0; i < size; i += 8) {
    const Floats delay_s = Min(Max(LoadAt(delays_s_, i), Floats{}), Splat(kMaxDelaySeconds));
    StoreAt(delay_s, delays_s_, i);
    firsts_s = LoadAt(peaks_, i) >= source.floor ? Min(firsts_s, delay_s) : firsts_s;
  }
  early_end_s_ = kEarlySeconds - PeakOf(-firsts_s);

  Ints counts{}, strongest{}, carrier{};
  Floats early{};
  for (int i = 0; i < size; i += 8) {
    const Ints is_heard = LoadAt(peaks_, i) >= source.floor;
    const Ints is_early = LoadAt(delays_s_, i) < early_end_s_;
    const Ints is_reflected = LoadAt(kinds_, i) == static_cast<int>(PathKind::kReflected);
    const Ints is_carrier = is_heard & is_early & is_reflected;
    Ints sent_as{};
    for (const Alias& alias : sent.all()) {
      sent_as = LoadAt(ids_, i) == static_cast<std::int32_t>(alias.id)
                    ? Ints{} + static_cast<std::int32_t>(alias.sent_as)
                    : sent_as;
    }
    const Floats strength = LoadAt(strengths_, i);
    Floats worth = sent_as != 0 ? strength * kSentWorth : strength;
    worth = is_reflected ? worth : worth * kDiffractedWorth;
    worth = is_early ? worth : worth * kEchoWorth;
    const Ints keys = KeysOf(worth, i) & is_heard;
    StoreAt(sent_as, sent_as_, i);
    StoreAt(keys, worths_, i);
    counts -= is_heard;
    strongest = Max(strongest, KeysOf(strength, i) & is_heard);
    carrier = Max(carrier, keys & is_carrier);
    early += is_carrier ? strength : Floats{};
  }
  // The strongest path comes first, and then one that can carry the early energy of the others.
  const auto promote = [&](const Ints& keys, float worth) {
    const int place = PlaceOf(PeakOf(keys));
    worths_[place] = KeyOf(worth, place);
  };
  const int count = SumOf(counts);
  if (SumOf(early) > 0.25f * SumOf(source.StraightEnergy())) promote(carrier, 1e20f);
  if (count > 0) promote(strongest, 1e30f);
  return count;
}

void Folder::Keep(int count, const Aliases& sent) {
  kept_ = 0;
  for (Key key = kTopKey; count > 0; --count) {
    Ints next{};
    for (int i = 0; i < std::ssize(paths_); i += 8) {
      next = Max(next, LoadAt(worths_, i) & (LoadAt(worths_, i) < key));
    }
    key = PeakOf(next);
    kept_ |= PathSet{1} << PlaceOf(key);
  }

  // A new path takes no id that the last record had, lest a renderer glide from one to the other.
  std::bitset<kMaxPathId + 1> reserved;
  std::bitset<kMaxPathId + 1> used = 1;
  for (const Alias& alias : sent.all()) reserved[alias.sent_as] = true;
  body_.paths.clear();
  aliases_.count = 0;
  for (PathSet left = kept_; left != 0; left &= left - 1) {
    const int i = std::countr_zero(left);
    const Path& path = paths_[i];
    auto id = static_cast<std::uint32_t>(sent_as_[i]);
    if (used[id]) {
      id = (path.id - 1) % kMaxPathId + 1;
      while (used[id] || reserved[id]) id = id % kMaxPathId + 1;
    }
    used[id] = true;
    aliases_.list[aliases_.count++] = {path.id, id};
    body_.paths.push_back({id, path.kind, delays_s_[i], path.direction, energies_[i]});
  }
  if (!std::ranges::is_sorted(body_.paths, {}, &Path::delay_s)) SortByDelay(body_.paths);
}

void Folder::Fold(const LateReverb* late, const Floats& unplaced) {
  body_.late.reset();
  if (late != nullptr) {
    body_.late = *late;
    Store(LoadEnergy(late->energy), body_.late->energy);
  }
  Floats early{};
  Floats all{};
  Direction toward{};
  float delay_sum = 0;
  float earliest_s = kMaxDelaySeconds;
  for (PathSet left = others_ & ~kept_; left != 0; left &= left - 1) {
    const int i = std::countr_zero(left);
    all += Load(energies_[i]);
    early += Splat(delays_s_[i]) < early_end_s_ ? Load(energies_[i]) : Floats{};
    for (int axis = 0; axis < 3; ++axis) toward[axis] += strengths_[i] * paths_[i].direction[axis];
    delay_sum += strengths_[i] * delays_s_[i];
    earliest_s = std::min(earliest_s, delays_s_[i]);
  }
  const float placed = SumOf(all);
  if (placed + SumOf(unplaced) == 0) return;

  // Shares energy out among the paths that pass `takes`, in proportion to their own.
  const auto share_out = [&](const Floats& energy, float total, auto takes) {
    for (Path& path : body_.paths) {
      const Floats own = Load(path.energy);
      if (takes(path)) Store(own + energy * (SumOf(own) / total), path.energy);
    }
  };
  const auto is_carrier = [&](const Path& path) { return IsCarrier(path, early_end_s_); };
  float kept = 0;
  float carriers = 0;
  for (const Path& path : body_.paths) {
    const float strength = SumOf(Load(path.energy));
    kept += strength;
    carriers += is_carrier(path) ? strength : 0;
  }

  if (late == nullptr && kept > 0) {
    return share_out(all + unplaced, kept, [](const Path&) { return true; });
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
  const float after = std::max(placed - SumOf(early), 0.0f);
  bool is_balanced = false;
  if (carriers > 0) {
    const Floats for_tail = (all - early) * Exp2(kOctavesIn60Db * head_s / LoadDecay(tail.decay_s));
    const Floats rest = Min(Max(all - for_tail, Floats{}), all);
    const float scale = std::min(1.0f, kMaxBoost * carriers / std::max(SumOf(rest), kMinEnergy));
    share_out(rest, carriers / scale, is_carrier);
    all -= rest * scale;
    is_balanced = scale == 1;
  }

  const float own = SumOf(Load(tail.energy));
  const float taken = std::max(SumOf(all), 0.0f);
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
  Store(Load(tail.energy) + all + unplaced, tail.energy);
}

EARSHOT_WIDE void Folder::Write(const Audible& source, const Aliases& sent, int max_paths,
                                int max_bits, BitWriter& out) {
  const int start = out.size();
  int count = std::min({Gather(source, sent), max_paths, kMaxOtherPaths});
  const Path* straight = source.HeardStraight();
  bool has_slow = true;
  for (int grain = 0;;) {
    Keep(count, sent);
    Fold(source.late, straight == nullptr ? source.StraightEnergy() : Floats{});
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
