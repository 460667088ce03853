#include "engine/cuda/cuda_device.h"
#include "engine/cuda/cuda_pipeline.h"
#include "engine/pipeline/bvh_scene.h"
#include "engine/pipeline/staged_pipeline.h"

namespace earshot {

std::unique_ptr<Pipeline> NewCudaPipeline(const WorldOptions& options) {
  return std::make_unique<StagedPipeline<CudaDevice, BvhScene<CudaDevice>, kWarp>>(
      options, options.device_budget_bytes);
}

}  // namespace earshot
