#pragma once

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/flush_denormals.h"
#include "engine/stats.h"

namespace earshot {

// Runs stages on the calling thread's TBB arena. CudaDevice has the same members.
class CpuDevice {
 public:
  // How much to do at once: little, so that it stays in the cache.
  static constexpr std::uint32_t kChainsPerBatch = 8192;
  static constexpr std::uint32_t kChainsAtOnce = 512;  // Between pauses.
  // What an update may spend on the cache, if it must not be late.
  static constexpr float kRaysPerFill = 120'000;
  static std::uint32_t ListenersPerBatch(std::size_t bytes_per_listener);

  // A buffer's contents as the host sees them.
  struct Mirror {
    static const void* Read(CpuDevice& /*device*/, const void* data, std::size_t /*bytes*/,
                            std::size_t /*capacity*/) {
      return data;
    }
  };

  static void* Allocate(std::size_t bytes);
  static void Free(void* data, std::size_t bytes);
  static void Copy(void* to, const void* from, std::size_t bytes);
  static void Fill(void* data, unsigned char byte, std::size_t bytes);

  // A copy that outlives any one device. `bytes` is not 0.
  static std::shared_ptr<const void> Share(const void* data, std::size_t bytes);
  // Sets how much of such memory counts against this device's budget.
  static void ChargeShared(std::size_t /*bytes*/) {}

  // Calls two functions whose stages do not depend on each other's. `aside` does not pause, scan or
  // read.
  static void Overlap(const auto& aside, const auto& rest) {
    rest();
    aside();
  }

  // Calls `stage` for every index under `count`.
  template <typename Stage>
  static void ForEach(std::size_t count, const Stage& stage) {
    tbb::parallel_for(tbb::blocked_range<std::uint32_t>(0, static_cast<std::uint32_t>(count)),
                      [&](const tbb::blocked_range<std::uint32_t>& range) {
                        const FlushDenormals flush;
                        Run(stage, range.begin(), range.end());
                      });
  }

  // Calls `stage` for every index under `count`, and every Member of a team.
  template <typename Worker, typename Stage>
  static void ForEachInTeams(std::size_t count, Worker /*kind*/, const Stage& stage) {
    ForEach(count, [stage](std::uint32_t item) {
      for (std::uint32_t i = 0; i < Worker::kTeam; ++i) stage(item, Worker{i});
    });
  }

  // Turns `count` counts into where each starts, writes their sum after them and returns it.
  static std::uint32_t Scan(std::uint32_t* counts, std::size_t count);

  // Sorts each of `segments` runs of `length` keys, which are under `groups` or kNone. Writes to
  // `order` the keys' indices, equal keys in their old order, and to `starts`, for each segment,
  // the `groups` + 1 places in `order` where a key's run begins. Within each `stretch`
  // of keys, any kNone come last.
  static void GroupBy(const std::uint32_t* keys, std::uint32_t segments, std::uint32_t length,
                      std::uint32_t stretch, std::uint32_t groups, std::uint32_t* order,
                      std::uint32_t* starts);

  // Charges the work from here on to `name`.
  void BeginStage(std::string_view name);
  // The time of each stage since the last call.
  std::vector<StageTime> TakeTimes();

 private:
  // Inlining all of a stage's callees pays, but under the sanitizers takes minutes.
  template <typename Stage>
#ifndef __SANITIZE_ADDRESS__
  [[gnu::flatten]]
#endif
  static void Run(const Stage stage, std::uint32_t begin, std::uint32_t end) {
    for (std::uint32_t i = begin; i < end; ++i) stage(i);
  }

  std::vector<StageTime> times_;
  std::string_view stage_;
  std::chrono::steady_clock::time_point stage_start_;
};

}  // namespace earshot
