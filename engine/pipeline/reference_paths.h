#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "engine/pipeline/effort.h"
#include "engine/pipeline/venue.h"
#include "engine/stages/reference.h"

namespace earshot {

// What the reference quality has in place of Walks.
template <typename Device, typename Scene>
class ReferencePaths {
 public:
  ReferencePaths(Venue<Device, Scene>& venue, const Effort& effort)
      : venue_(venue), effort_(effort) {}

  // Draws a Roulette for the listener's own rays, and one for each crossing of a wall.
  void Prepare() {
    std::vector<std::uint32_t> slots;
    roulettes_.clear();
    slots_each_ = 0;
    for (std::uint32_t crossing = 0; crossing <= effort_.crossings; ++crossing) {
      const std::uint32_t rays = effort_.walkers >> 2 * crossing;
      // Numbers fall as 1 / step, like the echogram's resolution, and faster where only the very
      // hardest rooms still have energy.
      slots.push_back(0);
      for (std::uint32_t step = 0; step < Roulette::kMaxSteps; ++step) {
        const double share = 1 / ((1 + step / 24.0) * Max(1.0, step / 96.0));
        slots.push_back(slots.back() +
                        static_cast<std::uint32_t>(std::ceil(rays * Max(share, 1.0 / 128))));
      }
      slots.push_back(slots.back());
      roulettes_.push_back({nullptr, rays, slots.back(), slots_each_});
      slots_each_ += slots.back();
    }
    const std::uint32_t* on_device = first_slots_.Write(slots);
    for (std::size_t i = 0; i < roulettes_.size(); ++i)
      roulettes_[i].first_slots = on_device + i * (Roulette::kMaxSteps + 2);
  }

  // For a batch of `count` listeners. The log has only reports, one for each ray.
  VisitLog Trace(const Endpoint* listeners, std::uint32_t count, const Haze& haze) {
    steps_.Reset(std::size_t{count} * slots_each_);
    taken_.Reset(steps_.size(), 0xff);
    reports_.Reset(std::size_t{count} * effort_.walkers, 0);
    for (const Roulette& roulette : roulettes_) {
      device_.ForEach(
          count * roulette.walkers,
          TracePathsStage<Tracer>{venue_.scene.tracer(), listeners, venue_.surfaces.data(), haze,
                                  roulette, roulette.base > 0, slots_each_, steps_.data(),
                                  taken_.data(), reports_.data()});
    }
    return {.reports = reports_.data(), .flocks = effort_.walkers};
  }

  // For the batch that was traced last.
  void Connect(const PairBatch& pairs, std::uint32_t count, const Detector* detectors) {
    device_.ForEach(count * pairs.source_count,
                    ConnectPathsStage<Tracer>{venue_.scene.tracer(), pairs, detectors,
                                              steps_.data(), taken_.data(), slots_each_});
  }

  [[nodiscard]] std::size_t BytesPerListener() const { return sizeof(ReferenceStep) * slots_each_; }

 private:
  using Tracer = typename Venue<Device, Scene>::Tracer;

  Venue<Device, Scene>& venue_;
  const Effort& effort_;
  Device& device_ = venue_.device;
  std::vector<Roulette> roulettes_;
  std::uint32_t slots_each_ = 0;
  Buffer<std::uint32_t, Device> first_slots_{device_};
  Buffer<ReferenceStep, Device> steps_{device_};
  Buffer<std::uint32_t, Device> taken_{device_};
  Buffer<FlockReport, Device> reports_{device_};
};

}  // namespace earshot
