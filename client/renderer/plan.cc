#include "client/renderer/plan.h"

#include <algorithm>
#include <cmath>

namespace earshot::render {
namespace {

constexpr float kMaxEnergy = 1e4f;    // A source 1 cm away.
constexpr float kMinEnergy = 1e-20f;  // Anything weaker is silence.
// For the band filters, the interpolator and the HRTF to ring out.
constexpr double kFilterTailSeconds = 0.05;

// NaN gives `low`.
float Clamp(float value, float low, float high) {
  return value > low ? std::min(value, high) : low;
}

// Returns whether any sound is left.
bool ClampEnergy(BandValues& energy) {
  for (float& band : energy) band = std::isfinite(band) ? Clamp(band, 0, kMaxEnergy) : 0;
  return std::ranges::max(energy) > kMinEnergy;
}

}  // namespace

const SourcePlan& Plan::Find(SourceId id) const {
  const auto found = std::ranges::lower_bound(sources, id, {}, &SourcePlan::id);
  return found != sources.end() && found->id == id ? *found : inaudible_;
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
      reverb_(&reverb) {}

std::vector<Path> Planner::UsablePaths(const Packet& packet, const HeardSource& source) const {
  std::vector<Path> usable;
  if (std::uint64_t{source.first_path} + source.path_count > packet.paths.size()) return usable;
  usable.reserve(kMaxPathsPerSource);
  for (Path path : packet.PathsOf(source)) {
    if (usable.size() == kMaxPathsPerSource) break;
    if (!std::isfinite(path.delay_s) || path.delay_s > max_delay_s_) continue;
    if (!ClampEnergy(path.energy)) continue;
    path.delay_s = std::max(path.delay_s, 0.0f);
    path.direction = UnitOrZero(axes_.ToDefault(path.direction));
    usable.push_back(path);
  }
  return usable;
}

std::optional<LateReverb> Planner::UsableLate(const HeardSource& source) const {
  LateReverb late = source.late;
  if (!source.has_late || !ClampEnergy(late.energy)) return std::nullopt;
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
  if (UnitOrZero(late.direction) == Direction{}) late.direction = {};
  return late;
}

void Planner::Prepare(const Packet& packet, Plan& plan) const {
  plan.sources.resize(packet.sources.size());
  for (std::size_t i = 0; i < packet.sources.size(); ++i) {
    const HeardSource& source = packet.sources[i];
    SourcePlan& planned = plan.sources[i];
    planned.id = source.id;
    planned.paths.clear();
    for (const Path& path : UsablePaths(packet, source)) {
      planned.paths.push_back({.id = path.id,
                               .delay_frames = path.delay_s * sample_rate_hz_,
                               .direction = path.direction,
                               .equalizer = designer_.Design(path.energy)});
    }
    planned.late.reset();
    if (const std::optional<LateReverb> late = UsableLate(source)) {
      planned.late = {.onset_frames = static_cast<int>(late->onset_s * sample_rate_hz_),
                      .gains = reverb_->GainsFor(*late)};
    }
  }
  if (!std::ranges::is_sorted(plan.sources, {}, &SourcePlan::id)) {
    std::ranges::sort(plan.sources, {}, &SourcePlan::id);
  }
}

std::int64_t Planner::TailFrames(const Packet& packet) const {
  double tail_s = 0;
  for (const HeardSource& source : packet.sources) {
    for (const Path& path : UsablePaths(packet, source)) {
      tail_s = std::max(tail_s, path.delay_s + kFilterTailSeconds);
    }
    const std::optional<LateReverb> late = UsableLate(source);
    for (int band = 0; late && band < kBandCount; ++band) {
      if (late->energy[band] == 0) continue;
      const float decay_s = std::max(late->decay_s[band], late->slow_decay_s[band]);
      tail_s = std::max(tail_s, late->onset_s + decay_s + kFilterTailSeconds);
    }
  }
  return static_cast<std::int64_t>(std::ceil(tail_s * sample_rate_hz_));
}

}  // namespace earshot::render
