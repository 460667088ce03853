#pragma once

#include <array>
#include <memory_resource>
#include <optional>
#include <vector>

#include "client/renderer/band_filters.h"
#include "client/renderer/kernels.h"
#include "client/renderer/panner.h"

namespace earshot::render {

// The taps of all voices that have one kind of equalizer, packed eight to a batch so that they are
// filtered and panned side by side. Only the constructor allocates.
class TapBank {
 public:
  using Handle = unsigned;

  // With `mixes`, the taps keep only their part in those orthonormal mixes of the bus's channels.
  TapBank(std::pmr::memory_resource* memory, int capacity, bool is_light,
          const std::optional<LaneGains>& mixes = std::nullopt);

  // The bank must have room. The tap's first quantum rises from silence.
  Handle Add(const Equalizer& equalizer);
  void Remove(Handle handle);

  // Glides to the shelves of `equalizer`, in `quanta` that may be zero. Its gain is the caller's.
  void Retune(Handle handle, const Equalizer& equalizer, int quanta);

  // Makes the coming quantum start with the direction and gain that it ends with.
  void SkipRamp(Handle handle) { batches_[handle / kLanes].at_once |= 1u << handle % kLanes; }

  // For every tap and quantum. The direction and gain are those at the quantum's end, and so is
  // `centred`, the share of the gain that has no direction.
  void Steer(Handle handle, const TapCursor& cursor, const Direction& direction, float gain,
             float centred) {
    Steering& steering = steerings_[handle / kLanes];
    const int lane = static_cast<int>(handle % kLanes);
    steering.cursors.Set(lane, cursor);
    steering.aims.Set(lane, direction, gain - gain * centred);
    steering.centre[lane] = gain * centred;
  }

  // Adds one quantum of every tap to `bus`, or to `centre` where it has no direction.
  void Process(const Panner& panner, Bus& bus, Block& centre);

 private:
  // Apart from the rest of a batch, so that the voices write to few cache lines.
  struct Steering {
    TapCursors cursors;
    LaneAims aims;
    Lanes centre{};
  };
  struct Batch {
    unsigned used = 0;     // A bit for each lane.
    unsigned at_once = 0;  // The lanes that skip their ramp.
    // At the end of the last quantum.
    Lanes centre{};
    LaneGains gains{};
    GlidingShelves shelves;
  };

  void MixBatches(const Panner& panner, Bus& bus, Block& centre);
  void Fetch(const Batch& batch) const;

  bool is_light_;
  std::optional<LaneGains> mixes_;
  std::array<Lanes, kBusChannels> shares_{};  // Of each channel in each mix.
  std::pmr::vector<Batch> batches_;
  std::pmr::vector<Steering> steerings_;
  unsigned first_open_ = 0;  // No batch before this has a free lane.
  unsigned end_ = 0;         // No batch from this on has a tap.
};

}  // namespace earshot::render
