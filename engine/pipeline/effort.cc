#include "engine/pipeline/effort.h"

#include <algorithm>
#include <cmath>

#include "engine/stages/walk.h"

namespace earshot {
namespace {

std::uint32_t Boost(std::size_t endpoints) { return endpoints <= 4 ? 4 : endpoints <= 16 ? 2 : 1; }

}  // namespace

Effort EffortFor(Quality quality, std::size_t listeners, std::size_t sources) {
  if (quality == Quality::kReference) {
    return {.listener_rays = 4096,
            .source_rays = 1024,
            .walkers = 8192,
            .drift_per_m2 = 1e6f,
            .tail_share = 1};
  }
  const std::uint32_t scale = quality == Quality::kHigh ? 8 : 1;
  return {.listener_rays = 128 * scale * Boost(listeners),
          .source_rays = 128 * scale * Boost(sources),
          .walkers = 512 * scale * Boost(listeners),
          .matches = 1024 * scale * Boost(listeners) * Boost(sources),
          .scatter_candidates = 32 * scale,
          .scatter_tests = 6 * scale,
          .drift_per_m2 = 0.04f,
          .tail_share = 0.5f};
}

CacheEffort CacheEffortFor(Quality quality, const Layout& layout) {
  const bool is_high = quality == Quality::kHigh;
  const float cell_m = is_high ? 1.25f : 2.0f;
  // A small scene has few patches to average over, and can afford many chains on each.
  const double links_per_chain =
      std::min(1 / std::max(layout.mean_scattering, 1e-3), 1.0 * kMaxChainHits);
  const double patches = 1 + 2 * layout.area_m2 / (cell_m * cell_m);
  const double chains = std::clamp(5e5 / (patches * links_per_chain), 32.0, 256.0);
  return {.finest_cell_m = cell_m,
          .chains_per_patch = static_cast<std::uint32_t>(chains) * (is_high ? 4 : 1),
          .max_links = is_high ? 64'000'000u : 16'000'000u,
          .max_patches = is_high ? 800'000u : 200'000u};
}

std::vector<std::uint32_t> RouletteSlots(std::uint32_t walkers) {
  // Numbers fall as 1 / step, like the echogram's resolution, and faster where only the very
  // hardest rooms still have energy.
  std::vector<std::uint32_t> first_slots = {0};
  for (std::uint32_t step = 0; step < Roulette::kMaxSteps; ++step) {
    const double share = 1 / ((1 + step / 24.0) * std::max(1.0, step / 96.0));
    const double alive = std::ceil(walkers * std::max(share, 1.0 / 128));
    first_slots.push_back(first_slots.back() + static_cast<std::uint32_t>(alive));
  }
  first_slots.push_back(first_slots.back());
  return first_slots;
}

}  // namespace earshot
