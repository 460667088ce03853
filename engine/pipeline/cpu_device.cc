#include "engine/pipeline/cpu_device.h"

#include <sys/mman.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <utility>

#include "engine/math/portable.h"

namespace earshot {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

bool IsLarge(std::size_t bytes) { return bytes >= kHugePage / 4; }

std::align_val_t AlignmentFor(std::size_t bytes) {
  return std::align_val_t{IsLarge(bytes) ? kHugePage : 128};
}

}  // namespace

std::uint32_t CpuDevice::ListenersPerBatch(std::size_t bytes_per_listener) {
  const std::size_t threads = tbb::this_task_arena::max_concurrency();
  const std::size_t affordable = (std::size_t{64} << 20) / bytes_per_listener;
  return static_cast<std::uint32_t>(
      std::clamp<std::size_t>(affordable, 1, threads == 1 ? 1 : 2 * threads));
}

void* CpuDevice::Allocate(std::size_t bytes) {
  if (IsLarge(bytes)) bytes = std::max(bytes, kHugePage);
  void* data = operator new(bytes, AlignmentFor(bytes));
  // Walks jump about in megabytes of links, and with small pages would wait mostly for the TLB.
  if (IsLarge(bytes)) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

void CpuDevice::Free(void* data, std::size_t bytes) { operator delete(data, AlignmentFor(bytes)); }

std::shared_ptr<const void> CpuDevice::Share(const void* data, std::size_t bytes) {
  const std::shared_ptr<void> copy(Allocate(bytes), [bytes](void* held) { Free(held, bytes); });
  Copy(copy.get(), data, bytes);
  return copy;
}

void CpuDevice::Copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}
void CpuDevice::Fill(void* data, unsigned char byte, std::size_t bytes) {
  std::memset(data, byte, bytes);
}

std::uint32_t CpuDevice::Scan(std::uint32_t* counts, std::size_t count) {
  counts[count] = 0;
  std::exclusive_scan(counts, counts + count + 1, counts, 0u);
  return counts[count];
}

void CpuDevice::GroupBy(const std::uint32_t* keys, std::uint32_t segments, std::uint32_t length,
                        std::uint32_t stretch, std::uint32_t groups, std::uint32_t* order,
                        std::uint32_t* starts) {
  tbb::parallel_for(0u, segments, [=](std::uint32_t segment) {
    const std::uint32_t first = segment * length;
    const auto for_each_key = [=](const auto& use) {
      for (std::uint32_t begin = first; begin < first + length; begin += stretch) {
        for (std::uint32_t i = begin; i < begin + stretch && keys[i] != kNone; ++i) use(i, keys[i]);
      }
    };
    // A counting sort, in which each run's end moves up from its start.
    std::uint32_t* ends = starts + std::size_t{segment} * (groups + 1) + 1;
    ends[-1] = first;
    std::fill_n(ends, groups, 0);
    for_each_key([=](std::uint32_t /*index*/, std::uint32_t key) { ++ends[key]; });
    std::exclusive_scan(ends, ends + groups, ends, first);
    for_each_key([=](std::uint32_t index, std::uint32_t key) { order[ends[key]++] = index; });
  });
}

void CpuDevice::BeginStage(std::string_view name) {
  const auto now = std::chrono::steady_clock::now();
  if (!stage_.empty()) {
    AddStageTime(times_, stage_, std::chrono::duration<double>(now - stage_start_).count());
  }
  stage_ = name;
  stage_start_ = now;
}

std::vector<StageTime> CpuDevice::TakeTimes() {
  BeginStage({});
  return std::exchange(times_, {});
}

}  // namespace earshot
