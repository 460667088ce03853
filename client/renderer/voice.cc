#include "client/renderer/voice.h"

#include <algorithm>
#include <cmath>

namespace earshot::render {
namespace {

constexpr float kFilterRingSeconds = 0.5f;
// Larger samples, like NaN, are taken as silence: they could overflow a filter for good.
constexpr float kMaxSample = 1e6f;

}  // namespace

Voice::Voice(int max_delay_frames, TapBank& bank, const Pace& pace)
    : bank_(&bank),
      pace_(&pace),
      ring_quanta_(max_delay_frames / kQuantum + pace.Quanta(kFilterRingSeconds)),
      line_(max_delay_frames) {
  taps_.reserve(kMaxVoiceTaps);
}

void Voice::Play(SourceId source) {
  if (source == source_) return;
  source_ = source;
  input_.fill(0);
  Sleep();
}

void Voice::Feed(std::span<const float> samples, int offset) {
  std::ranges::transform(samples, input_.begin() + offset,
                         [](float sample) { return std::abs(sample) <= kMaxSample ? sample : 0; });
}

void Voice::Sleep() {
  for (const Tap& tap : taps_) bank_->Remove(tap.handle);
  taps_.clear();
  line_.Forget();
  send_ = {};
  awake_quanta_ = 0;
  following_ = false;
}

void Voice::Follow(const SourcePlan& source) {
  for (Tap& tap : taps_) tap.listed = false;
  for (const PathPlan& path : source.paths) {
    const auto same = std::ranges::find_if(taps_, [&](const Tap& tap) {
      return tap.path_id == path.id && tap.live && !tap.listed &&
             std::abs(path.delay_frames - tap.delay_frames) <= pace_->jump_frames();
    });
    if (same != taps_.end()) {
      bank_->Glide(same->handle, path, pace_->glide_quanta());
      same->delay_frames = path.delay_frames;
      same->listed = true;
    } else if (taps_.size() < kMaxVoiceTaps) {
      taps_.push_back({.handle = bank_->Add(line_, path, following_ ? pace_->fade_quanta() : 0),
                       .path_id = path.id,
                       .delay_frames = path.delay_frames});
    }
  }
  for (Tap& tap : taps_) {
    if (tap.listed || !tap.live) continue;
    tap.live = false;
    bank_->FadeOut(tap.handle, pace_->fade_quanta());
  }
  send_.Follow(source.late, following_ ? pace_->glide_quanta() : 0);
  following_ = true;
}

void Voice::Process(const Plan* plan, bool plan_is_new, Reverb& reverb) {
  if (!IsZero(input_)) awake_quanta_ = ring_quanta_;
  if (awake_quanta_ == 0) return;
  if (--awake_quanta_ == 0) {
    Sleep();
    return;
  }
  line_.Write(input_);
  input_.fill(0);

  std::erase_if(taps_, [&](const Tap& tap) {
    if (tap.live || !bank_->HasFadedOut(tap.handle)) return false;
    bank_->Remove(tap.handle);
    return true;
  });
  if (plan != nullptr && (plan_is_new || !following_)) Follow(plan->Find(source_));
  send_.Process(line_, *pace_, reverb);
}

}  // namespace earshot::render
