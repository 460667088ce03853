#include "engine/pipeline/effort.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/stages/image_sources.h"

namespace earshot {
namespace {

std::uint32_t Boost(std::size_t endpoints) { return endpoints <= 2 ? 4 : endpoints <= 8 ? 2 : 1; }

// On a level with this much surface, most sound soon escapes, and the cache is slow to fill.
bool IsVast(double area_m2) { return area_m2 > 1e5; }

bool IsHasty(Quality quality, const Match& match) {
  return quality == Quality::kRealtime && match.is_under_way;
}

}  // namespace

Match::Match(std::span<const Endpoint> heard_by, std::span<const Endpoint> made_by, bool has_events)
    : listeners(heard_by.size()), sources(made_by.size()) {
  const auto has_past = [](const Endpoint& end) { return end.moved_m <= kMaxStepMetres; };
  const auto moves = [&](const Endpoint& end) { return end.moved_m > 0.1f && has_past(end); };
  is_under_way = listeners <= 2 && !has_events && std::ranges::all_of(heard_by, moves) &&
                 std::ranges::all_of(made_by, has_past);
}

Effort EffortFor(Quality quality, const Layout& layout, const Match& match) {
  const std::size_t listeners = match.listeners, sources = match.sources;
  constexpr std::uint32_t kAll = 1 << 30;
  if (quality == Quality::kReference) {  // Averages only while nothing moves.
    return {.listener_rays = 4096,
            .source_rays = 1024,
            .even_share = 1,
            .walkers = 8192,
            .crossings = layout.transmits ? 1u : 0u,
            .mirror_spread = kSureSpread,
            .drift_per_m2 = 1e6f,
            .shape_gain = 1,
            .tail_share = 1,
            .pace = {kAll, kAll}};
  }
  const std::uint32_t scale = quality == Quality::kHigh ? 8 : 1;
  const auto pairs = static_cast<std::uint32_t>(std::max<std::size_t>(listeners * sources, 1));
  const std::uint32_t spare = std::clamp(512 / pairs, 1u, 256u) * scale;
  // Each listener's share of what a whole update can afford.
  const auto share = [&](std::uint32_t in_all, std::uint32_t least) {
    return std::max(in_all / static_cast<std::uint32_t>(listeners), least) * scale;
  };
  Effort effort = {.listener_rays = 224 * scale * Boost(listeners),
                   .source_rays = (sources > 128 ? 128 : 224) * scale * Boost(sources),
                   .even_share = 0.25f,
                   .walkers = (IsVast(layout.area_m2) ? 256 : 512) * scale * Boost(listeners),
                   .crossings = layout.transmits ? 2u : 0u,
                   .patience = listeners <= 2 ? 20.0f : 0,
                   .matches = spare > 1 ? 128 * spare : 80,
                   .mirror_spread = spare > 1 ? kSureSpread : 0.7f,
                   .scatter_blocks = 4 * scale,
                   .scatter_tests = 6 * scale,
                   .drift_per_m2 = 0.09f,
                   .shape_gain = spare < 4 ? 0.3f : 1,
                   .tail_share = 0.33f,
                   .pace = {.keen = share(256, 4), .traced = share(4096, 40)}};
  if (IsHasty(quality, match)) {
    effort.listener_rays /= 2;
    effort.source_rays = sources > 8 ? 128 : effort.source_rays / 2;
    effort.walkers /= 2;
    effort.patience /= 2;
    effort.matches = std::max(effort.matches / 8, 80u);
  }
  return effort;
}

Rota RotaAfter(const Rota& last, Quality quality, const Match& match) {
  const std::size_t least = IsHasty(quality, match) ? 8 : 1;
  const std::size_t wanted =
      std::max({match.listeners * match.sources / 128, match.listeners / 8, least});
  const auto period =
      static_cast<std::uint32_t>(std::bit_floor(std::min<std::size_t>(wanted, Rota::kLongestWait)));
  return {last.update + 1, period, match.listeners < std::min(period, 16u)};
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

}  // namespace earshot
