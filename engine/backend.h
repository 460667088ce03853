#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace earshot {

// Where a world is traced. All run the same stages.
enum class Backend : std::uint8_t {
  kEmbree,
  kCuda,
  kCudaHost,  // The GPU's data layout and traversal on the CPU, for testing without a device.
};

inline constexpr std::size_t kDefaultDeviceBudgetBytes = std::size_t{8} << 30;

// Describes the hardware that `backend` would use. For kCuda it first traces a small scene on the
// device and on the CPU. Fails with FailedPrecondition, saying why, if this build has no CUDA, the
// machine has no device, or the two disagree.
absl::StatusOr<std::string> CheckBackend(Backend backend);

}  // namespace earshot
