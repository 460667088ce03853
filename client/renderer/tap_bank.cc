#include "client/renderer/tap_bank.h"

#include <algorithm>
#include <bit>

namespace earshot::render {

TapBank::TapBank(int capacity, bool is_light)
    : is_light_(is_light), batches_((capacity + kLanes - 1) / kLanes) {}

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
  batch.centre_from[lane] = 0;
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
    if (is_light_) continue;
    aim(next.a2, shelves.target[i].a2, shelves.offset[i].a2);
    aim(next.c2, shelves.target[i].c2, shelves.offset[i].c2);
  }
  shelves.share[lane] = quanta == 0 ? 0 : 1;
  shelves.share_step[lane] = 1.0f / std::max(quanta, 1);
}

void TapBank::Process(const Panner& panner, Bus& bus, Block& centre) {
  for (unsigned index = 0; index < end_; ++index) {
    Batch& batch = batches_[index];
    if (batch.used == 0) continue;
    LaneGains gains;
    panner.Pan(batch.aims, gains);
    for (; batch.at_once != 0; batch.at_once &= batch.at_once - 1) {
      const int lane = std::countr_zero(batch.at_once);
      batch.gains[lane] = gains[lane];
      batch.centre_from[lane] = batch.centre_to[lane];
    }
    LaneBlock signal;
    ReadTaps(batch.cursors, batches_[std::min(index + 1, end_ - 1)].cursors, signal);
    (is_light_ ? EqualizeLightly : Equalize)(batch.shelves, signal);
    MixToBus(signal, batch.gains, gains, panner.bus_channels(), bus);
    batch.gains = gains;
    if (IsZero(batch.centre_from) && IsZero(batch.centre_to)) continue;
    for (int lane = 0; lane < kLanes; ++lane) {
      Block samples;
      for (int t = 0; t < kQuantum; ++t) samples[t] = signal[t][lane];
      AddScaled(samples.data(), batch.centre_from[lane], batch.centre_to[lane], centre);
    }
    batch.centre_from = batch.centre_to;
  }
}

}  // namespace earshot::render
