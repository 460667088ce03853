#pragma once

#include <memory>
#include <string>

#include "engine/pipeline/pipeline.h"

// Both throw DeviceFault if there is no usable GPU, or if this build has no CUDA.
namespace earshot {

std::string DescribeCudaDevice();
std::unique_ptr<Pipeline> NewCudaPipeline(const WorldOptions& options);

}  // namespace earshot
