#include "engine/geometry/embree_scene.h"
#include "engine/pipeline/cpu_device.h"
#include "engine/pipeline/staged_pipeline.h"

namespace earshot {

std::unique_ptr<Pipeline> NewEmbreePipeline(const WorldOptions& options) {
  return std::make_unique<StagedPipeline<CpuDevice, EmbreeScene, 1>>(options);
}

}  // namespace earshot
