#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/stats.h"

// For nvcc only.
namespace earshot {

// Throws DeviceFault unless `error` is cudaSuccess.
void CheckCuda(cudaError_t error);

inline constexpr unsigned kThreadsPerBlock = 64;

template <typename Stage>
__global__ void __launch_bounds__(kThreadsPerBlock)
    RunStage(const __grid_constant__ Stage stage, std::uint32_t count) {
  const std::uint32_t item = blockIdx.x * kThreadsPerBlock + threadIdx.x;
  if (item < count) stage(item);
}

template <typename Worker, typename Stage>
struct InTeams {
  __device__ void operator()(std::uint32_t thread) const {
    stage(thread / Worker::kTeam, Worker{thread % Worker::kTeam});
  }

  Stage stage;
};

// Runs stages on the GPU; CpuDevice documents the members. Each world has streams of its own, so
// worlds overlap with each other and with the CPU's work. Only Scan, Mirror::Read and TakeTimes
// wait for the device.
class CudaDevice {
 public:
  // How much to do at once: enough to fill the chip.
  static constexpr std::uint32_t kChainsPerBatch = 1 << 17;
  static constexpr std::uint32_t kChainsAtOnce = kChainsPerBatch;
  static constexpr float kRaysPerFill = 4'000'000;
  [[nodiscard]] std::uint32_t ListenersPerBatch(std::size_t bytes_per_listener) const;

  class Mirror {
   public:
    Mirror() = default;
    Mirror(const Mirror&) = delete;
    Mirror& operator=(const Mirror&) = delete;
    ~Mirror() { Release(); }

    const void* Read(CudaDevice& device, const void* data, std::size_t bytes, std::size_t capacity);

   private:
    void Release();

    void* pinned_ = nullptr;
    std::size_t capacity_ = 0;
  };

  explicit CudaDevice(std::size_t budget_bytes);
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice();

  void* Allocate(std::size_t bytes);
  void Free(void* data, std::size_t bytes);
  void Copy(void* to, const void* from, std::size_t bytes);
  void Fill(void* data, unsigned char byte, std::size_t bytes);

  static std::shared_ptr<const void> Share(const void* data, std::size_t bytes);
  void ChargeShared(std::size_t bytes);

  void Overlap(const auto& aside, const auto& rest) {
    Follow(lane_, spare_lane_);
    std::swap(lane_, spare_lane_);
    aside();
    BeginStage({});
    std::swap(lane_, spare_lane_);
    rest();
    BeginStage({});
    Follow(spare_lane_, lane_);
  }

  template <typename Stage>
  void ForEach(std::size_t count, const Stage& stage) {
    if (count == 0) return;
    const auto blocks = static_cast<unsigned>((count + kThreadsPerBlock - 1) / kThreadsPerBlock);
    RunStage<<<blocks, kThreadsPerBlock, 0, lane_.stream>>>(stage,
                                                            static_cast<std::uint32_t>(count));
    CheckCuda(cudaGetLastError());
  }

  template <typename Worker, typename Stage>
  void ForEachInTeams(std::size_t count, Worker /*kind*/, const Stage& stage) {
    ForEach(count * Worker::kTeam, InTeams<Worker, Stage>{stage});
  }

  std::uint32_t Scan(std::uint32_t* counts, std::size_t count);
  void GroupBy(const std::uint32_t* keys, std::uint32_t segments, std::uint32_t length,
               std::uint32_t stretch, std::uint32_t groups, std::uint32_t* order,
               std::uint32_t* starts);

  void BeginStage(std::string_view name);
  std::vector<StageTime> TakeTimes();

 private:
  // A stream, and what its work needs to itself.
  struct Lane {
    cudaStream_t stream = nullptr;
    cudaEvent_t reached = nullptr;
    char* scratch = nullptr;
    std::size_t scratch_bytes = 0;
    std::vector<cudaEvent_t> events;
    std::vector<std::string_view> stages;  // What began at each event in use.
  };

  // Has what `follower` is given next wait for all that `leader` has been given.
  static void Follow(Lane& leader, Lane& follower);
  void CheckRoom(std::size_t more_bytes) const;
  // Valid until the next call.
  char* Scratch(std::size_t bytes);

  const std::size_t budget_bytes_;
  std::size_t used_bytes_ = 0;
  std::size_t shared_bytes_ = 0;
  Lane lane_;
  Lane spare_lane_;
  Mirror total_;
};

}  // namespace earshot
