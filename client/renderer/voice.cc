#include "client/renderer/voice.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace earshot::render {
namespace {

constexpr double kFilterRingSeconds = 0.3;
// Larger samples, like NaN, are taken as silence: they could overflow a filter for good.
constexpr float kMaxSample = 1e6f;
constexpr float kMaxControlGain = 1e3f;
// As in the engine, sound gets no louder from nearer than this.
constexpr float kNearestMetres = 0.1f;
// Data is older than a local position, so the two may differ by this and a part of the distance.
constexpr float kPlaceSlackMetres = 10;
constexpr float kPlaceSlackShare = 0.25f;
constexpr float kEstimateSlackMetres = 0.25f;

// NaN gives 0.
float SafeGain(float gain) { return gain > 0 ? std::min(gain, kMaxControlGain) : 0; }

// Barron's revised theory: a room's reverb has the same level everywhere at any one time, so a
// listener misses what has decayed while the straight sound was on its way. Returns amplitudes.
BandValues LeftAfter(const LateReverb& late, float delay_s) {
  BandValues gains;
  for (int band = 0; band < kBandCount; ++band) {
    const auto left = [&](float decay_s) { return std::pow(1e-6f, delay_s / decay_s); };
    const float slow = late.energy[band] > 0 ? late.slow_energy[band] / late.energy[band] : 0;
    gains[band] =
        std::sqrt((1 - slow) * left(late.decay_s[band]) + slow * left(late.slow_decay_s[band]));
  }
  return gains;
}

}  // namespace

Voice::Voice(Stage& stage)
    : stage_(&stage),
      line_(stage.max_delay_frames, stage.memory),
      taps_(stage.max_delay_frames, stage.banks, stage.clock, stage.memory) {}

void Voice::Play(const VoiceInput& input) {
  bool is_another = input.source != source_ || input.generation != generation_;
  if (is_another || !input.position) track_.Set(std::nullopt, stage_->listener);
  if (const auto position = input.position ? stage_->axes.Place(*input.position) : std::nullopt) {
    is_another = track_.Set(position, stage_->listener) || is_another;
  } else {
    Rest();
  }
  if (is_another) {
    source_ = input.source;
    generation_ = input.generation;
    was_inaudible_ = false;
    input_.fill(0);
    Sleep();
  }
  const VoiceControls& controls = input.controls;
  switches_changed_ = switches_changed_ || controls.doppler != controls_.doppler ||
                      controls.travel_delay != controls_.travel_delay ||
                      controls.occlusion != controls_.occlusion;
  controls_ = controls;
}

void Voice::Feed(std::span<const float> samples, int offset) {
  std::ranges::transform(samples, input_.begin() + offset,
                         [](float sample) { return std::abs(sample) <= kMaxSample ? sample : 0; });
}

void Voice::Sleep() {
  if (!is_awake_) return;
  is_awake_ = false;
  age_frames_ = 0;
  followed_ = {};
  track_.Restart();
  taps_.Clear();
  line_.Forget();
  send_ = {};
}

float Voice::Metres(const PathPlan& path) const {
  return static_cast<float>(path.delay_frames / stage_->clock.sample_rate_hz()) *
         stage_->plan->header.speed_m_per_s;
}

bool Voice::IsOfAnotherPlace(const SourcePlan& source) const {
  const auto exceeds = [](float longer_m, float shorter_m) {
    return longer_m > (1 + kPlaceSlackShare) * shorter_m + kPlaceSlackMetres;
  };
  const float local_m = track_.distance_m();
  if (source.straight && exceeds(Metres(*source.straight), local_m)) return true;
  const PathPlan* first = source.FirstArrival();
  return exceeds(local_m, first != nullptr
                              ? Metres(*first)
                              : source.late->reverb.onset_s * stage_->plan->header.speed_m_per_s);
}

// The sound has ended and the game has removed its source, but some of it has yet to arrive.
bool Voice::IsPlayingOut() const {
  return silent_frames_ > 0 && static_cast<double>(silent_frames_) <= longest_frames_ &&
         followed_.is_set && data_ != nullptr &&
         stage_->plan->Find(source_, generation_) == nullptr;
}

void Voice::ChooseData() {
  SourceState state = stage_->plan->StateOf(source_, generation_);
  data_ = stage_->plan->Find(source_, generation_);
  if (data_ != nullptr && data_->is_spent && !followed_.has_had_data) {
    data_ = nullptr;
    state = stage_->plan->header.StateOf(source_, generation_);
  }
  if (data_ != nullptr && (state == SourceState::kInaudible ||
                           (!data_->straight && data_->rest.empty() && !data_->late))) {
    data_ = nullptr;
  }
  // Data that once fitted still does after the source has walked away from it.
  if (track_.TakeLeap()) followed_.placed = 0;
  if (data_ != nullptr && track_.is_known() && data_->revision != followed_.placed) {
    if (IsOfAnotherPlace(*data_)) {
      data_ = nullptr;
      // The listener has leapt. An estimate would bring what was muffled through the walls.
      state = followed_.has_had_data && !stage_->plan->header.is_stale ? SourceState::kInaudible
                                                                       : SourceState::kPending;
    } else {
      followed_.placed = data_->revision;
    }
  }
  followed_.has_had_data = followed_.has_had_data || data_ != nullptr;
  if (state != SourceState::kStale || data_ != nullptr) {
    was_inaudible_ = state == SourceState::kInaudible;
  }
  const bool is_unknown =
      state == SourceState::kPending ||
      (state == SourceState::kStale && (!was_inaudible_ || stage_->outage_is_long));
  is_estimate_ = data_ == nullptr && track_.is_known() && is_unknown;
}

// Under a local position, the gain is that at 1 m, and Mix divides it by the distance.
std::optional<PathPlan> Voice::StraightPath() const {
  std::optional<PathPlan> path;
  if (controls_.occlusion && !is_estimate_) {
    if (data_ != nullptr) path = data_->straight;
    if (path && track_.is_known()) path->equalizer.gain *= std::max(Metres(*path), kNearestMetres);
  } else if (track_.is_known()) {
    path = {.equalizer = stage_->flat};
  } else if (const PathPlan* first = data_ != nullptr ? data_->FirstArrival() : nullptr) {
    path = {.delay_frames = first->delay_frames,
            .direction = first->direction,
            .equalizer = stage_->flat};
    path->equalizer.gain /= std::max(Metres(*first), kNearestMetres);
  }
  if (!path || !track_.is_known()) return path;
  path->direction = track_.direction();
  path->delay_frames =
      track_.travelled_m() / stage_->plan->header.speed_m_per_s * stage_->clock.sample_rate_hz();
  if (controls_.travel_delay && path->delay_frames > stage_->max_delay_frames) return std::nullopt;
  return path;
}

void Voice::FollowPaths(std::int64_t age_frames) {
  const std::optional<PathPlan> straight = StraightPath();
  const Tap::Role straight_role = track_.is_known() ? Tap::kSteered : Tap::kDry;
  const auto role_of = [](const PathPlan& path) {
    return path.kind == PathKind::kReflected ? Tap::kEarly : Tap::kDry;
  };
  const PathPlan* first = straight           ? &*straight
                          : data_ != nullptr ? data_->FirstArrival()
                                             : nullptr;
  const Tap::Role first_role = straight || first == nullptr ? straight_role : role_of(*first);
  const Revision rest = data_ != nullptr ? data_->rest_revision : 0;

  bool follows_all =
      taps_.Begin(first, first_role, {controls_.doppler, controls_.travel_delay}, age_frames);
  const bool straight_is_new = straight && taps_.Follow(*straight, straight_role);
  follows_all = follows_all || straight_is_new || !controls_.doppler || rest != followed_.rest ||
                straight.has_value() != followed_.has_straight ||
                controls_.occlusion != followed_.occlusion;
  if (follows_all) {
    for (const PathPlan& path : data_ != nullptr ? data_->rest : std::span<const PathPlan>()) {
      // With nothing in the way, there is nothing to bend round.
      if (controls_.occlusion || path.kind != PathKind::kDiffracted) {
        taps_.Follow(path, role_of(path));
      }
    }
    taps_.End();
  }
  followed_.rest = rest;
  followed_.has_straight = straight.has_value();
  followed_.occlusion = controls_.occlusion;

  levels_jump_ = taps_.is_unheard() && send_.IsUnheard(age_frames);
  straight_jumps_ = straight_is_new;
  float distance_m = track_.distance_m();
  if (!track_.is_known()) {
    if (data_ == nullptr) return;
    distance_m = first != nullptr
                     ? Metres(*first)
                     : data_->late->reverb.onset_s * stage_->plan->header.speed_m_per_s;
  }
  constexpr float kPacketGlideSeconds = 0.1f;
  const bool jumps = levels_jump_ || straight_jumps_;
  if (jumps || distance_m != distance_m_.target()[0]) {
    const float glide_s = track_.is_known() ? track_.pace().glide_s() : kPacketGlideSeconds;
    distance_m_.Aim({distance_m}, jumps ? 0 : stage_->clock.Quanta(glide_s));
  }
}

void Voice::FollowReverb(std::int64_t age_frames) {
  const std::optional<LatePlan>* late = is_estimate_       ? &stage_->plan->standing
                                        : data_ != nullptr ? &data_->late
                                                           : nullptr;
  if (late == nullptr || !*late) {
    if (std::exchange(followed_.late, 0) != 0) send_.Stop(age_frames, stage_->clock);
    return;
  }
  const LateReverb& reverb = (*late)->reverb;
  const float estimated_m = is_estimate_ ? track_.distance_m() : -1;
  const float travel_s = std::max(estimated_m, 0.0f) / stage_->plan->header.speed_m_per_s;
  const double onset_frames =
      static_cast<double>(reverb.onset_s + travel_s) * stage_->clock.sample_rate_hz();
  const bool comes_first = !followed_.has_straight && (is_estimate_ || data_->rest.empty());
  const bool at_once = send_.SetOnset(
      comes_first && !controls_.travel_delay ? 0 : static_cast<int>(taps_.Heard(onset_frames)),
      age_frames, stage_->clock);
  if ((*late)->revision == followed_.late &&
      std::abs(estimated_m - followed_.estimated_m) < kEstimateSlackMetres) {
    return;
  }
  followed_.late = (*late)->revision;
  followed_.estimated_m = estimated_m;
  const BandValues gains =
      is_estimate_ ? LeftAfter(reverb, travel_s) : BandValues{1, 1, 1, 1, 1, 1, 1, 1};
  send_.Follow(**late, gains, at_once, stage_->clock, *stage_->reverb);
}

// The designer's curve over that of free field.
float Voice::RollOffGain(float distance_m) const {
  const RollOff& curve = controls_.roll_off;
  if (curve.count <= 0) return 1;
  const float distance = distance_m / stage_->axes.metres_per_unit();
  const auto points = std::span(curve.points).first(std::min(curve.count, RollOff::kMaxPoints));
  const auto after = std::ranges::find_if(
      points, [&](const RollOff::Point& point) { return point.distance > distance; });
  float gain = after == points.end() ? points.back().gain : after->gain;
  if (after != points.begin() && after != points.end()) {
    const RollOff::Point& before = after[-1];
    gain = before.gain + (after->gain - before.gain) * (distance - before.distance) /
                             (after->distance - before.distance);
  }
  constexpr float kFarthestMetres = 1e5f;
  return SafeGain(gain) * std::clamp(distance_m, kNearestMetres, kFarthestMetres);
}

void Voice::Mix(const Upcoming& upcoming) {
  const float smoothing = std::exchange(levels_jump_, false) ? 1 : stage_->clock.gain_smoothing();
  const float distance_m = distance_m_.Next()[0];
  const float roll_off = RollOffGain(distance_m);
  const float dry = SafeGain(controls_.dry) * roll_off;
  Tap::Mix mix = {
      .levels = {levels_[Tap::kSteered].Next(dry / std::max(distance_m, kNearestMetres),
                                             std::exchange(straight_jumps_, false) ? 1 : smoothing),
                 levels_[Tap::kDry].Next(dry, smoothing),
                 levels_[Tap::kEarly].Next(SafeGain(controls_.early) * roll_off, smoothing)},
      .centred = centred_.Next(controls_.directional ? 0 : 1, smoothing)};
  longest_frames_ = std::max<double>(taps_.Steer(mix, line_), send_.onset_frames());
  send_.Process(line_, late_level_.Next(SafeGain(controls_.late) * roll_off, smoothing),
                stage_->clock, upcoming, *stage_->reverb);
}

void Voice::List(Upcoming& upcoming) const {
  line_.List(send_.onset_frames(), upcoming);
  taps_.List(upcoming);
}

void Voice::Process(bool plan_is_new, const Upcoming& upcoming) {
  const bool is_silent = IsZero(input_);
  if (is_silent && !is_awake_) return;
  is_awake_ = true;
  silent_frames_ = is_silent ? silent_frames_ + kQuantum : 0;
  line_.Write(input_);
  input_.fill(0);

  const bool has_moved = track_.Advance(stage_->clock.now_s(), stage_->plan->header.speed_m_per_s);
  const bool has_switched = std::exchange(switches_changed_, false);
  const bool has_news = std::exchange(has_missed_plan_, false) || plan_is_new || has_moved ||
                        has_switched || taps_.is_short() || !followed_.is_set;
  if (has_news && IsPlayingOut()) {
    has_missed_plan_ = true;
  } else if (has_news && (stage_->has_packet || track_.is_known() || followed_.is_set)) {
    // The first thing that a voice learns applies at once.
    const std::int64_t age_frames = followed_.is_set ? age_frames_ : 0;
    followed_.is_set = true;
    ChooseData();
    FollowPaths(age_frames);
    FollowReverb(age_frames);
  }
  Mix(upcoming);
  age_frames_ += kQuantum;

  // Data that has yet to come may have any delay.
  const bool has_data = followed_.is_set && data_ != nullptr;
  if (static_cast<double>(silent_frames_) >
      (has_data ? longest_frames_ : stage_->max_delay_frames) +
          kFilterRingSeconds * stage_->clock.sample_rate_hz()) {
    Sleep();
  }
}

}  // namespace earshot::render
