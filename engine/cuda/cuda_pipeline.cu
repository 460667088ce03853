#include "engine/cuda/cuda_device.h"
#include "engine/cuda/cuda_pipeline.h"
#include "engine/pipeline/bvh_scene.h"
#include "engine/pipeline/staged_pipeline.h"

namespace earshot {

std::unique_ptr<Pipeline> NewCudaPipeline(const TraceSettings& settings, std::size_t budget_bytes) {
  return std::make_unique<StagedPipeline<CudaDevice, BvhScene<CudaDevice>, kWarp>>(settings,
                                                                                   budget_bytes);
}

}  // namespace earshot
