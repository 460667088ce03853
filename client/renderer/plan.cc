#include "client/renderer/plan.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "packet/usable.h"

namespace earshot::render {
namespace {

using usable::Clamp;
using usable::kMaxEnergy;
using usable::kMinEnergy;

// For the band filters, the interpolator and the HRTF to ring out.
constexpr double kFilterTailSeconds = 0.05;
constexpr float kSlowestSound = 100;
constexpr float kFastestSound = 2000;

// A light equalizer may be out by 1.5 dB in any band, and those of one source together may change
// its level by 0.35 dB. A path with more than a fifth of the source's energy has a full one.
constexpr float kLightTolerance = 1.41f;
constexpr float kStrongestLightShare = 0.2f;
constexpr float kLevelTolerance = 0.08f;

// Returns whether any sound is left.
bool ClampEnergy(BandValues& energy) {
  int heard = 0;
  for (float& band : energy) {
    band = std::isfinite(band) ? Clamp(band, 0, kMaxEnergy) : 0;
    heard += band > kMinEnergy ? 1 : 0;
  }
  return heard > 0;
}

auto Fields(const LateReverb& late) {
  return std::tie(late.onset_s, late.energy, late.decay_s, late.direction, late.slow_energy,
                  late.slow_decay_s);
}

Revision RevisionOf(const std::optional<LatePlan>& late) { return late ? late->revision : 0; }

}  // namespace

const PathPlan* SourcePlan::FirstArrival() const {
  const PathPlan* first = straight ? &*straight : nullptr;
  for (const PathPlan& path : rest) {
    if (first == nullptr || path.delay_frames < first->delay_frames) first = &path;
  }
  return first;
}

const SourcePlan* Plan::Find(SourceId id, Tick generation) const {
  for (auto source = std::ranges::lower_bound(sources, id, {}, &SourcePlan::id);
       source != sources.end() && source->id == id; ++source) {
    if (source->generation == generation) return &*source;
  }
  return nullptr;
}

SourceState Plan::StateOf(SourceId id, Tick generation) const {
  const SourcePlan* source = Find(id, generation);
  return source != nullptr ? source->state : header.StateOf(id, generation);
}

int MaxDelayFrames(const RendererOptions& options) {
  return static_cast<int>(
      std::ceil(static_cast<double>(options.max_delay_s) * options.sample_rate_hz));
}

Planner::Planner(const RendererOptions& options, const Reverb& reverb)
    : sample_rate_hz_(options.sample_rate_hz),
      max_delay_s_(options.max_delay_s),
      axes_(options.space),
      designer_(options.sample_rate_hz),
      light_designer_(options.sample_rate_hz),
      reverb_(&reverb) {}

Equalizer Planner::FlatEqualizer() const { return designer_.Design({1, 1, 1, 1, 1, 1, 1, 1}); }

void Planner::UsablePaths(const Packet& packet, const HeardSource& source,
                          std::vector<Path>& usable) const {
  usable.clear();
  if (std::uint64_t{source.first_path} + source.path_count > packet.paths.size()) return;
  for (Path path : packet.PathsOf(source)) {
    if (usable.size() == kMaxPathsPerSource) break;
    if (!std::isfinite(path.delay_s) || path.delay_s > max_delay_s_) continue;
    if (!ClampEnergy(path.energy)) continue;
    path.delay_s = std::max(path.delay_s, 0.0f);
    path.direction = UnitOrZero(axes_.ToDefault(path.direction));
    usable.push_back(path);
  }
}

std::optional<LateReverb> Planner::UsableLate(LateReverb late) const {
  if (!ClampEnergy(late.energy)) return std::nullopt;
  late.onset_s = Clamp(late.onset_s, 0, max_delay_s_);
  for (int band = 0; band < kBandCount; ++band) {
    float& slow = late.slow_energy[band];
    slow =
        std::isfinite(slow) && late.slow_decay_s[band] > 0 ? Clamp(slow, 0, late.energy[band]) : 0;
    late.decay_s[band] = Clamp(late.decay_s[band], kMinDecaySeconds, kMaxDecaySeconds);
    late.slow_decay_s[band] =
        slow > 0 ? Clamp(late.slow_decay_s[band], kMinDecaySeconds, kMaxDecaySeconds)
                 : late.decay_s[band];
  }
  late.direction = axes_.ToDefault(late.direction);
  const Direction unit = UnitOrZero(late.direction);
  if (unit == Direction{} || Dot(late.direction, late.direction) > 1) late.direction = unit;
  return late;
}

void Planner::PlanLate(const LateReverb& late, const std::optional<LatePlan>& last,
                       std::optional<LatePlan>& plan) {
  const std::optional<LateReverb> usable = UsableLate(late);
  if (!usable) {
    plan.reset();
  } else if (last && Fields(last->reverb) == Fields(*usable)) {
    plan = last;
  } else {
    plan = {.revision = ++revision_, .reverb = *usable, .sends = reverb_->SendsFor(*usable)};
  }
}

bool Planner::PlanPath(const Path& path, const PathPlan* last, PathPlan& plan) {
  const bool is_known = last != nullptr && last->kind == path.kind;
  if (is_known && last->energy == path.energy) {
    plan = *last;
  } else {
    plan = {.id = path.id, .kind = path.kind, .tone = ++revision_, .energy = path.energy};
    // A change of equalizer is a cross-fade, so a path that has needed the full one keeps it.
    std::optional<Equalizer> light;
    if (path.kind == PathKind::kReflected && (!is_known || last->equalizer.is_light)) {
      light = light_designer_.Design(path.energy, kLightTolerance);
    }
    plan.equalizer = light ? *light : designer_.Design(path.energy);
  }
  plan.delay_frames = path.delay_s * sample_rate_hz_;
  plan.direction = path.direction;
  return !is_known || plan.tone != last->tone || plan.delay_frames != last->delay_frames ||
         plan.direction != last->direction;
}

// Gives the full equalizer to each path whose light one would take the source's level too far,
// or that is too strong for one.
void Planner::KeepLevel(SourcePlan& plan) {
  constexpr int kMiddle = kBandCount / 2;
  BandValues total = plan.late ? plan.late->reverb.energy : BandValues{};
  for (const Path& path : usable_) {
    for (int band = 0; band < kBandCount; ++band) total[band] += path.energy[band];
  }
  const float strongest = kStrongestLightShare * total[kMiddle];
  BandValues excess{};
  for (PathPlan& path : plan.rest) {
    if (!path.equalizer.is_light) continue;
    BandValues with_it = excess;
    int over = 0;
    for (int band = 0; band < kBandCount; ++band) {
      with_it[band] += path.equalizer.excess[band];
      over += std::abs(with_it[band]) > kLevelTolerance * total[band] ? 1 : 0;
    }
    if (over == 0 && path.energy[kMiddle] <= strongest) {
      excess = with_it;
    } else {
      path.equalizer = designer_.Design(path.energy);
      path.tone = ++revision_;
    }
  }
}

void Planner::PlanPaths(const SourcePlan& last, SourcePlan& plan) {
  plan.straight.reset();
  plan.rest.clear();
  bool straight_differs = last.straight.has_value();
  bool rest_differs = false;
  std::size_t next = 0;  // Paths mostly keep their order.
  for (const Path& path : usable_) {
    if (path.id == 0 && path.kind <= PathKind::kTransmitted && !plan.straight) {
      straight_differs =
          PlanPath(path, last.straight ? &*last.straight : nullptr, plan.straight.emplace());
      continue;
    }
    const PathPlan* same = nullptr;
    for (std::size_t left = last.rest.size(); left > 0 && same == nullptr; --left, ++next) {
      if (next == last.rest.size()) next = 0;
      if (last.rest[next].id == path.id) same = &last.rest[next];
    }
    rest_differs = PlanPath(path, same, plan.rest.emplace_back()) || rest_differs;
  }
  rest_differs = rest_differs || plan.rest.size() != last.rest.size();
  const bool differs =
      rest_differs || straight_differs || RevisionOf(plan.late) != RevisionOf(last.late);
  if (differs) {
    const Revision before = revision_;
    KeepLevel(plan);
    rest_differs = rest_differs || revision_ != before;
  }
  plan.rest_revision = rest_differs ? ++revision_ : last.rest_revision;
  plan.revision = differs ? ++revision_ : last.revision;
}

void Planner::Prepare(const Packet& packet, const Plan& last, Plan& plan) {
  const SourcePlan unknown;
  plan.sources.resize(packet.sources.size());
  for (std::size_t i = 0; i < packet.sources.size(); ++i) {
    const HeardSource& source = packet.sources[i];
    const SourcePlan* known = last.Find(source.id, source.generation);
    const SourcePlan& before = known != nullptr ? *known : unknown;
    SourcePlan& planned = plan.sources[i];
    planned.id = source.id;
    planned.generation = source.generation;
    planned.state = source.state;
    planned.is_spent = source.is_spent;
    PlanLate(source.has_late ? source.late : LateReverb{}, before.late, planned.late);
    UsablePaths(packet, source, usable_);
    PlanPaths(before, planned);
  }
  if (!std::ranges::is_sorted(plan.sources, {}, &SourcePlan::id)) {
    std::ranges::sort(plan.sources, {}, &SourcePlan::id);
  }

  PlanLate(packet.standing, last.standing, plan.standing);
  if (packet.is_stale && !plan.standing) plan.standing = last.standing;
  plan.header.tick = packet.tick;
  plan.header.is_stale = packet.is_stale;
  const float speed = packet.speed_m_per_s;
  plan.header.speed_m_per_s =
      speed >= kSlowestSound && speed <= kFastestSound ? speed : last.header.speed_m_per_s;
}

std::int64_t Planner::TailFrames(const Packet& packet) const {
  double tail_s = 0;
  std::vector<Path> paths;
  for (const HeardSource& source : packet.sources) {
    UsablePaths(packet, source, paths);
    for (const Path& path : paths) tail_s = std::max(tail_s, path.delay_s + kFilterTailSeconds);
    const std::optional<LateReverb> late = source.has_late ? UsableLate(source.late) : std::nullopt;
    for (int band = 0; late && band < kBandCount; ++band) {
      if (late->energy[band] == 0) continue;
      const float decay_s = std::max(late->decay_s[band], late->slow_decay_s[band]);
      tail_s = std::max(tail_s, late->onset_s + decay_s + kFilterTailSeconds);
    }
  }
  return static_cast<std::int64_t>(std::ceil(tail_s * sample_rate_hz_));
}

}  // namespace earshot::render
