#include "engine/pipeline/effort.h"

#include <algorithm>
#include <cmath>

namespace earshot {
namespace {

std::uint32_t Boost(std::size_t endpoints) { return endpoints <= 4 ? 4 : endpoints <= 16 ? 2 : 1; }

// On a level with this much surface, two rays seldom meet, and the cache is slow to fill.
bool IsVast(double area_m2) { return area_m2 > 1e5; }

}  // namespace

Effort EffortFor(Quality quality, const Layout& layout, std::size_t listeners,
                 std::size_t sources) {
  if (quality == Quality::kReference) {  // Averages only while nothing moves.
    return {.listener_rays = 4096,
            .source_rays = 1024,
            .walkers = 8192,
            .crossings = layout.transmits ? 1u : 0u,
            .drift_per_m2 = 1e6f,
            .tail_share = 1};
  }
  const std::uint32_t scale = quality == Quality::kHigh ? 8 : 1;
  const std::uint32_t rays = (IsVast(layout.area_m2) ? 1024 : 256) * scale;
  return {.listener_rays = rays * Boost(listeners),
          .source_rays = rays * Boost(sources),
          .walkers = std::max(512 * scale, rays) * Boost(listeners),
          .crossings = layout.transmits ? 2u : 0u,
          .matches = 512 * scale * Boost(listeners) * Boost(sources),
          .scatter_candidates = 32 * scale,
          .scatter_tests = 6 * scale,
          .drift_per_m2 = 0.1f,
          .tail_share = 0.33f};
}

CacheEffort CacheEffortFor(Quality quality, const Layout& layout) {
  // A small scene can afford small cells, and many chains on each. A smooth one has long chains,
  // each of which meets many patches.
  const auto cell_m = static_cast<float>(std::clamp(std::sqrt(layout.area_m2 / 300), 1.0, 3.0));
  const double links_per_chain = 1 / std::max(layout.mean_scattering, 1.0 / kMaxChainHits);
  const double cells = 1 + 2 * layout.area_m2 / (cell_m * cell_m);
  const double fewest = (IsVast(layout.area_m2) ? 48 : 128) / std::sqrt(links_per_chain);
  const auto chains =
      static_cast<float>(std::clamp(3e5 / (cells * links_per_chain), fewest, 1024.0));
  if (quality == Quality::kHigh) return {cell_m / 2, 2 * chains, 64'000'000, 1'200'000};
  return {cell_m, chains, 16'000'000, 400'000};
}

bool IsAlike(const CacheEffort& a, const CacheEffort& b) {
  const auto is_within = [](float x, float y, float factor) {
    return x < factor * y && y < factor * x;
  };
  return is_within(a.finest_cell_m, b.finest_cell_m, 1.5f) &&
         is_within(a.chains_per_cell, b.chains_per_cell, 3);
}

std::vector<std::uint32_t> RouletteSlots(const Effort& effort) {
  std::vector<std::uint32_t> first_slots;
  for (std::uint32_t crossing = 0; crossing <= effort.crossings; ++crossing) {
    const std::uint32_t walkers = std::max(effort.walkers >> 2 * crossing, kFewestWalkers);
    // Numbers fall as 1 / step, like the echogram's resolution, and faster where only the very
    // hardest rooms still have energy.
    first_slots.push_back(0);
    for (std::uint32_t step = 0; step < Roulette::kMaxSteps; ++step) {
      const double share = 1 / ((1 + step / 24.0) * std::max(1.0, step / 96.0));
      const double alive = std::ceil(walkers * std::max(share, 1.0 / 128));
      first_slots.push_back(first_slots.back() + static_cast<std::uint32_t>(alive));
    }
    first_slots.push_back(first_slots.back());
  }
  return first_slots;
}

std::vector<Roulette> Roulettes(std::span<const std::uint32_t> slots,
                                const std::uint32_t* on_device) {
  std::vector<Roulette> roulettes;
  for (std::uint32_t first = 0, base = 0; first < slots.size(); first += Roulette::kMaxSteps + 2) {
    roulettes.push_back(
        {on_device + first, slots[first + 1], slots[first + Roulette::kMaxSteps], base});
    base += roulettes.back().slots;
  }
  return roulettes;
}

}  // namespace earshot
