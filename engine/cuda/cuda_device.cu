#include <algorithm>
#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <string>
#include <utility>

#include "engine/cuda/cuda_device.h"
#include "engine/cuda/cuda_pipeline.h"

namespace earshot {
namespace {

// Makes one key of a segment and a group, with kNone as the segment's last group.
struct JoinKeysStage {
  __device__ void operator()(std::uint32_t item) const {
    joined[item] = item / length * (groups + 1) + Min(keys[item], groups);
    indices[item] = item;
  }

  const std::uint32_t* keys;
  std::uint32_t length;
  std::uint32_t groups;
  std::uint32_t* joined;
  std::uint32_t* indices;
};

// One item for each joined key.
struct FindStartsStage {
  __device__ void operator()(std::uint32_t key) const {
    std::uint32_t low = key / (groups + 1) * length;
    for (std::uint32_t high = low + length; low < high;) {
      const std::uint32_t middle = (low + high) / 2;
      if (sorted[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    starts[key] = low;
  }

  const std::uint32_t* sorted;
  std::uint32_t length;
  std::uint32_t groups;
  std::uint32_t* starts;
};

}  // namespace

void CheckCuda(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // Clears it, if it is one that other worlds can live with.
  throw DeviceFault(std::string("CUDA: ") + cudaGetErrorString(error));
}

std::string DescribeCudaDevice() {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    throw DeviceFault(std::string("found no NVIDIA GPU with a working driver (") +
                      cudaGetErrorString(error) + ")");
  }
  cudaDeviceProp properties;
  CheckCuda(cudaGetDeviceProperties(&properties, 0));
  return properties.name;
}

CudaDevice::CudaDevice(std::size_t budget_bytes) : budget_bytes_(budget_bytes) {
  for (Lane* lane : {&lane_, &spare_lane_}) {
    CheckCuda(cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking));
    CheckCuda(cudaEventCreateWithFlags(&lane->reached, cudaEventDisableTiming));
  }
}

CudaDevice::~CudaDevice() {
  for (Lane* lane : {&lane_, &spare_lane_}) Free(lane->scratch, lane->scratch_bytes);
  for (Lane* lane : {&lane_, &spare_lane_}) {
    for (cudaEvent_t event : lane->events) cudaEventDestroy(event);
    cudaEventDestroy(lane->reached);
    cudaStreamDestroy(lane->stream);
  }
}

void CudaDevice::Follow(Lane& leader, Lane& follower) {
  CheckCuda(cudaEventRecord(leader.reached, leader.stream));
  CheckCuda(cudaStreamWaitEvent(follower.stream, leader.reached));
}

std::uint32_t CudaDevice::ListenersPerBatch(std::size_t bytes_per_listener) const {
  return static_cast<std::uint32_t>(
      std::max<std::size_t>(budget_bytes_ / 4 / bytes_per_listener, 1));
}

void CudaDevice::CheckRoom(std::size_t more_bytes) const {
  if (used_bytes_ + shared_bytes_ + more_bytes <= budget_bytes_) return;
  throw DeviceFault("the world needs more than its budget of " +
                    std::to_string(budget_bytes_ >> 20) + " MiB of GPU memory");
}

void* CudaDevice::Allocate(std::size_t bytes) {
  CheckRoom(bytes);
  void* data = nullptr;
  CheckCuda(cudaMalloc(&data, bytes));
  used_bytes_ += bytes;
  return data;
}

void CudaDevice::Free(void* data, std::size_t bytes) {
  if (data == nullptr) return;
  for (Lane* lane : {&lane_, &spare_lane_}) cudaStreamSynchronize(lane->stream);
  cudaFree(data);
  used_bytes_ -= bytes;
}

std::shared_ptr<const void> CudaDevice::Share(const void* data, std::size_t bytes) {
  void* allocated = nullptr;
  CheckCuda(cudaMalloc(&allocated, bytes));
  const std::shared_ptr<void> copy(allocated, [](void* held) {
    cudaDeviceSynchronize();  // The last world to use it may not have waited for its stages.
    cudaFree(held);
  });
  CheckCuda(cudaMemcpyAsync(allocated, data, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread));
  CheckCuda(cudaStreamSynchronize(cudaStreamPerThread));
  return copy;
}

void CudaDevice::ChargeShared(std::size_t bytes) {
  shared_bytes_ = bytes;
  CheckRoom(0);
}

// From pageable memory, the call returns once the bytes are staged, so `from` need not outlive it.
void CudaDevice::Copy(void* to, const void* from, std::size_t bytes) {
  CheckCuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, lane_.stream));
}

void CudaDevice::Fill(void* data, unsigned char byte, std::size_t bytes) {
  CheckCuda(cudaMemsetAsync(data, byte, bytes, lane_.stream));
}

const void* CudaDevice::Mirror::Read(CudaDevice& device, const void* data, std::size_t bytes,
                                     std::size_t capacity) {
  if (capacity > capacity_) {
    Release();
    CheckCuda(cudaMallocHost(&pinned_, capacity));
    capacity_ = capacity;
  }
  if (bytes > 0) device.Copy(pinned_, data, bytes);
  CheckCuda(cudaStreamSynchronize(device.lane_.stream));
  return pinned_;
}

void CudaDevice::Mirror::Release() {
  if (pinned_ != nullptr) cudaFreeHost(std::exchange(pinned_, nullptr));
  capacity_ = 0;
}

char* CudaDevice::Scratch(std::size_t bytes) {
  if (bytes > lane_.scratch_bytes) {
    Free(std::exchange(lane_.scratch, nullptr), std::exchange(lane_.scratch_bytes, 0));
    lane_.scratch = static_cast<char*>(Allocate(bytes));
    lane_.scratch_bytes = bytes;
  }
  return lane_.scratch;
}

std::uint32_t CudaDevice::Scan(std::uint32_t* counts, std::size_t count) {
  Fill(counts + count, 0, sizeof(*counts));
  std::size_t bytes = 0;
  const auto scan = [&](void* scratch) {
    CheckCuda(cub::DeviceScan::ExclusiveSum(scratch, bytes, counts, counts,
                                            static_cast<int>(count + 1), lane_.stream));
  };
  scan(nullptr);
  scan(Scratch(bytes));
  return *static_cast<const std::uint32_t*>(
      total_.Read(*this, counts + count, sizeof(*counts), sizeof(*counts)));
}

void CudaDevice::GroupBy(const std::uint32_t* keys, std::uint32_t segments, std::uint32_t length,
                         std::uint32_t /*stretch*/, std::uint32_t groups, std::uint32_t* order,
                         std::uint32_t* starts) {
  const std::size_t count = std::size_t{segments} * length;
  const std::uint32_t key_count = segments * (groups + 1);
  std::uint32_t* joined = nullptr;
  std::uint32_t* indices = nullptr;
  std::uint32_t* sorted = nullptr;
  std::size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    CheckCuda(cub::DeviceRadixSort::SortPairs(
        scratch, bytes, joined, sorted, indices, order, static_cast<int>(count), 0,
        static_cast<int>(std::bit_width(key_count)), lane_.stream));
  };
  sort(nullptr);
  joined = reinterpret_cast<std::uint32_t*>(Scratch(3 * count * sizeof(*keys) + bytes));
  indices = joined + count;
  sorted = indices + count;
  ForEach(count, JoinKeysStage{keys, length, groups, joined, indices});
  sort(sorted + count);
  ForEach(key_count, FindStartsStage{sorted, length, groups, starts});
}

void CudaDevice::BeginStage(std::string_view name) {
  if (lane_.stages.size() == lane_.events.size()) {
    cudaEvent_t event = nullptr;
    CheckCuda(cudaEventCreate(&event));
    lane_.events.push_back(event);
  }
  CheckCuda(cudaEventRecord(lane_.events[lane_.stages.size()], lane_.stream));
  lane_.stages.push_back(name);
}

std::vector<StageTime> CudaDevice::TakeTimes() {
  BeginStage({});
  std::vector<StageTime> times;
  for (Lane* lane : {&lane_, &spare_lane_}) {
    CheckCuda(cudaStreamSynchronize(lane->stream));
    for (std::size_t i = 0; i + 1 < lane->stages.size(); ++i) {
      if (lane->stages[i].empty()) continue;
      float milliseconds = 0;
      CheckCuda(cudaEventElapsedTime(&milliseconds, lane->events[i], lane->events[i + 1]));
      AddStageTime(times, lane->stages[i], milliseconds / 1000);
    }
    lane->stages.clear();
  }
  return times;
}

}  // namespace earshot
