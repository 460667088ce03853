#include "engine/cuda/cuda_pipeline.h"

namespace earshot {
namespace {

constexpr const char* kReason = "this build has no CUDA; configure it where nvcc is installed";

}  // namespace

std::string DescribeCudaDevice() { throw DeviceFault(kReason); }

std::unique_ptr<Pipeline> NewCudaPipeline(const WorldOptions& /*options*/) {
  throw DeviceFault(kReason);
}

}  // namespace earshot
