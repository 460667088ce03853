#include "client/renderer/tap_bank.h"

#include <algorithm>
#include <bit>

#include "client/renderer/prefetch.h"

namespace earshot::render {

TapBank::TapBank(std::pmr::memory_resource* memory, int capacity, bool is_light,
                 const std::optional<LaneGains>& mixes)
    : is_light_(is_light),
      mixes_(mixes),
      batches_((capacity + kLanes - 1) / kLanes, memory),
      steerings_(batches_.size(), memory) {
  for (int lane = 0; lane < kLanes && mixes; ++lane) {
    for (int c = 0; c < kBusChannels; ++c) shares_[c][lane] = (*mixes)[lane][c];
  }
}

TapBank::Handle TapBank::Add(const Equalizer& equalizer) {
  while (std::countr_one(batches_[first_open_].used) == kLanes) ++first_open_;
  end_ = std::max(end_, first_open_ + 1);
  Batch& batch = batches_[first_open_];
  const int lane = std::countr_one(batch.used);
  batch.used |= 1u << lane;
  for (SectionState& state : batch.shelves.state) state.s1[lane] = state.s2[lane] = 0;
  const Handle handle = first_open_ * kLanes + lane;
  Retune(handle, equalizer, 0);
  return handle;
}

void TapBank::Remove(Handle handle) {
  Batch& batch = batches_[handle / kLanes];
  const unsigned lane = handle % kLanes;
  Steer(handle, {}, {}, 0, 0);
  batch.gains[lane] = {};
  batch.centre[lane] = 0;
  batch.used &= ~(1u << lane);
  batch.at_once &= batch.used;
  first_open_ = std::min(first_open_, handle / kLanes);
  while (end_ > 0 && batches_[end_ - 1].used == 0) --end_;
}

void TapBank::Retune(Handle handle, const Equalizer& equalizer, int quanta) {
  Batch& batch = batches_[handle / kLanes];
  GlidingShelves& shelves = batch.shelves;
  const unsigned lane = handle % kLanes;
  const float share = shelves.share[lane];
  const auto aim = [&](float next, Lanes& target, Lanes& offset) {
    offset[lane] = target[lane] + share * offset[lane] - next;
    target[lane] = next;
  };
  for (int i = 0; i < (is_light_ ? kLightShelfCount : kShelfCount); ++i) {
    const Section<float>& next = equalizer.shelves[i];
    aim(next.keep, shelves.target[i].keep, shelves.offset[i].keep);
    aim(next.c1, shelves.target[i].c1, shelves.offset[i].c1);
    if (is_light_ && i + 1 < kLightShelfCount) continue;
    aim(next.a2, shelves.target[i].a2, shelves.offset[i].a2);
    aim(next.c2, shelves.target[i].c2, shelves.offset[i].c2);
  }
  shelves.share[lane] = quanta == 0 ? 0 : 1;
  shelves.share_step[lane] = 1.0f / std::max(quanta, 1);
}

void TapBank::Fetch(const Batch& batch) const {
  const GlidingShelves& shelves = batch.shelves;
  Prefetch(&batch.used);
  Prefetch(&batch.centre);
  Prefetch(&batch.gains);
  Prefetch(&shelves.share);
  if (!is_light_) {
    Prefetch(&shelves);
    return;
  }
  Prefetch(&shelves.target[kLightShelfCount - 1].a2);
  Prefetch(&shelves.offset[kLightShelfCount - 1].a2);
  for (int i = 0; i < kLightShelfCount; ++i) {
    Prefetch(&shelves.target[i].keep);
    Prefetch(&shelves.offset[i].keep);
    Prefetch(&shelves.state[i].s1);
  }
}

void TapBank::Process(const Panner& panner, Bus& bus, Block& centre) {
  if (!mixes_ || end_ == 0) {
    MixBatches(panner, bus, centre);
    return;
  }
  Bus mixed{};
  MixBatches(panner, mixed, centre);
  LaneBlock signal;
  for (int t = 0; t < kQuantum; ++t) std::copy_n(mixed[t].begin(), kLanes, signal[t].begin());
  MixToBus(signal, *mixes_, *mixes_, kBusChannels, bus);
}

void TapBank::MixBatches(const Panner& panner, Bus& bus, Block& centre) {
  for (unsigned index = 0; index < end_; ++index) {
    Batch& batch = batches_[index];
    if (batch.used == 0) continue;
    const Steering& steering = steerings_[index];
    LaneGains gains;
    panner.Pan(steering.aims, gains);
    if (mixes_) Project(shares_, gains);
    for (; batch.at_once != 0; batch.at_once &= batch.at_once - 1) {
      const int lane = std::countr_zero(batch.at_once);
      batch.gains[lane] = gains[lane];
      batch.centre[lane] = steering.centre[lane];
    }
    LaneBlock signal;
    const unsigned next = std::min(index + 1, end_ - 1);
    (is_light_ ? ReadTapsLightly : ReadTaps)(steering.cursors, signal);
    Prefetch(&steerings_[std::min(next + 1, end_ - 1)]);
    const TapCursors& cursors = steerings_[next].cursors;
    Upcoming upcoming;
    for (int lane = 0; lane < kLanes; ++lane) {
      upcoming.Add(cursors.samples[lane] + 2, kQuantum);
      upcoming.Add(cursors.samples[lane] + 2 + cursors.stride[lane], kQuantum);
    }
    (is_light_ ? EqualizeLightly : Equalize)(batch.shelves, upcoming, signal);
    Fetch(batches_[next]);
    MixToBus(signal, batch.gains, gains, mixes_ ? kLanes : panner.bus_channels(), bus);
    if (IsZero(batch.centre) && IsZero(steering.centre)) continue;
    for (int lane = 0; lane < kLanes; ++lane) {
      Block samples;
      for (int t = 0; t < kQuantum; ++t) samples[t] = signal[t][lane];
      AddScaled(samples.data(), batch.centre[lane], steering.centre[lane], centre);
    }
    batch.centre = steering.centre;
  }
}

}  // namespace earshot::render
