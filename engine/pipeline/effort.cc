#include "engine/pipeline/effort.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/budget.h"
#include "engine/stages/image_sources.h"

namespace earshot {
namespace {

// Of each listener's loudest sources, thrift leaves this many due, and this many traced.
constexpr Pace kLeastPace = {.keen = 4, .traced = 8};
// What a listener's and a source's rays cost, and a pair with no past, in settled pairs.
constexpr double kListenerWork = 40, kSourceWork = 16, kNewPairWork = 5;

std::uint32_t Boost(std::size_t endpoints) { return endpoints <= 2 ? 4 : endpoints <= 8 ? 2 : 1; }

// On a level with this much surface, most sound soon escapes, and the cache is slow to fill.
bool IsVast(double area_m2) { return area_m2 > 1e5; }

bool IsHasty(Quality quality, const Lineup& lineup) {
  return quality == Quality::kRealtime && lineup.is_under_way;
}

bool IsFrugal(Quality quality, const Lineup& lineup) {
  return quality != Quality::kReference && lineup.thrift > Budget::kMaxQuietThrift;
}

Pace Thrifty(const Pace& usual, const Lineup& lineup) {
  if (lineup.thrift == 0) return usual;
  const auto cut = [&](std::uint32_t count, std::uint32_t least) {
    return std::max(std::min(count, static_cast<std::uint32_t>(lineup.sources)) >> lineup.thrift,
                    least);
  };
  return {cut(usual.keen, kLeastPace.keen), cut(usual.traced, kLeastPace.traced)};
}

std::uint32_t Halved(std::uint32_t rays) { return std::max(rays / 64 * 32, 128u); }

}  // namespace

Lineup::Lineup(std::span<const Endpoint> heard_by, std::span<const Endpoint> made_by,
               bool has_events, int asked_thrift)
    : listeners(heard_by.size()),
      sources(made_by.size()),
      thrift(sources > kLeastPace.traced ? std::clamp(asked_thrift, 0, Budget::kMaxThrift) : 0) {
  const auto has_past = [](const Endpoint& end) { return end.moved_m <= kMaxStepMetres; };
  const auto moves = [&](const Endpoint& end) { return end.moved_m > 0.1f && has_past(end); };
  is_under_way = listeners <= 2 && !has_events && std::ranges::all_of(heard_by, moves) &&
                 std::ranges::all_of(made_by, has_past);
}

Effort EffortFor(Quality quality, const Layout& layout, const Lineup& lineup) {
  const std::size_t listeners = lineup.listeners, sources = lineup.sources;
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
            .pace = {kAll, kAll},
            .usual_pace = {kAll, kAll}};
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
                   .usual_pace = {.keen = share(256, 4), .traced = share(4096, 40)}};
  effort.pace = Thrifty(effort.usual_pace, lineup);
  if (IsHasty(quality, lineup)) {
    effort.listener_rays /= 2;
    effort.source_rays = sources > 8 ? 128 : effort.source_rays / 2;
    effort.walkers /= 2;
    effort.patience /= 2;
    effort.matches = std::max(effort.matches / 8, 80u);
  } else if (IsFrugal(quality, lineup)) {
    effort.listener_rays = Halved(effort.listener_rays);
    effort.source_rays = Halved(effort.source_rays);
    effort.walkers /= 2;
    effort.matches = 80;
  }
  return effort;
}

Rota RotaAfter(const Rota& last, Quality quality, const Lineup& lineup) {
  const std::size_t least = IsHasty(quality, lineup) || IsFrugal(quality, lineup) ? 8 : 1;
  const std::size_t wanted =
      std::max({lineup.listeners * lineup.sources / 128, lineup.listeners / 8, least});
  const auto period =
      static_cast<std::uint32_t>(std::bit_floor(std::min<std::size_t>(wanted, Rota::kLongestWait)));
  return {last.update + 1, period, lineup.listeners < std::min(period, 16u)};
}

std::size_t CountSlowed(const Effort& effort, std::span<const Plan> plans, std::size_t sources) {
  const Pace &now = effort.pace, &usual = effort.usual_pace;
  if (now.keen == usual.keen && now.traced == usual.traced) return 0;
  std::size_t slowed = 0;
  for (std::size_t first = 0; first < plans.size(); first += sources) {
    const auto ranked = std::ranges::count(plans.subspan(first, sources), Plan::kTrace);
    for (std::uint32_t rank = 0; rank < ranked; ++rank) {
      slowed += now.PeriodOf(rank) > usual.PeriodOf(rank) ? 1 : 0;
    }
  }
  return slowed;
}

double WorkOf(std::span<const Endpoint> listeners, std::span<const Endpoint> sources,
              std::span<const Plan> plans) {
  const auto rays = [](std::span<const Endpoint> all) {
    const auto is_needed = [](const Endpoint& end) { return end.is_needed != 0; };
    return static_cast<double>(std::ranges::count_if(all, is_needed)) * Boost(all.size());
  };
  const auto pairs = [&](Plan plan) {
    return static_cast<double>(std::ranges::count(plans, plan));
  };
  return kListenerWork * rays(listeners) + kSourceWork * rays(sources) + pairs(Plan::kTrace) +
         kNewPairWork * pairs(Plan::kStart);
}

std::size_t RoomForSources(double spare_work, std::size_t listeners) {
  // Some 10 ms of one core, so that a world that is always late still gets its new sources.
  constexpr double kLeastSpare = 1000, kFewest = 8, kAll = 1 << 30;
  const double each = kSourceWork + kNewPairWork * static_cast<double>(listeners);
  return static_cast<std::size_t>(
      std::clamp(std::max(kLeastSpare, spare_work) / each, kFewest, kAll));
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
