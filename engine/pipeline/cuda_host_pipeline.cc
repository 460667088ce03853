#include "engine/pipeline/bvh_scene.h"
#include "engine/pipeline/cpu_device.h"
#include "engine/pipeline/staged_pipeline.h"

namespace earshot {

std::unique_ptr<Pipeline> NewCudaHostPipeline(const WorldOptions& options) {
  return std::make_unique<StagedPipeline<CpuDevice, BvhScene<CpuDevice>, kWarp>>(options);
}

}  // namespace earshot
