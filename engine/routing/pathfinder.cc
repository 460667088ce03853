#include "engine/routing/pathfinder.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/math/box_set.h"
#include "engine/pipeline/cpu_device.h"
#include "engine/routing/polyline.h"

namespace earshot {
namespace {

constexpr std::int64_t kRaysPerSpreadUpdate = 80'000;
constexpr std::size_t kManyEdges = 50'000;
// What goes on moving blocks links at once, but its own waypoints may lag: routes only start from
// them, and are pulled tight round the true edges.
constexpr std::uint32_t kLayoutsPerSurvey = 4;
constexpr float kMaxLagMetres = 0.75f;
// A listener that needs no more routes than this searches toward each source in turn.
constexpr int kFewSources = 3;

bool NeedsSearch(const Need& need) { return need.reach_m > 0; }

}  // namespace

Pathfinder::Pathfinder(bool spreads_fills) : spreads_fills_(spreads_fills), scene_(CpuDevice()) {}

void Pathfinder::SetLayout(const std::shared_ptr<const Layout>& layout, const Changes& changes,
                           const EmbreeScene::Tracer* shared) {
  if (shared == nullptr) scene_.Set(layout);
  tracer_ = shared == nullptr ? scene_.tracer() : *shared;
  edges_.Set(layout);
  if (changes.is_everything) {
    graph_ = {};
    updated_ = {};
    moved_.clear();
    if (edges_.tree.root != kNone) graph_.Resurvey(edges_.tree.bounds);
  } else {
    for (const Change& change : changes.places) {
      graph_.CheckLinks(change.box);
      moved_.push_back(change.box);
    }
    const auto is_sudden = [](const Change& change) {
      return change.is_event || change.moved_m * kLayoutsPerSurvey > kMaxLagMetres;
    };
    if (++layouts_ % kLayoutsPerSurvey == 0 || std::ranges::any_of(changes.places, is_sudden)) {
      for (const Box& box : std::exchange(moved_, {})) graph_.Resurvey(box);
    }
  }
  std::size_t edge_count = 0;
  for (const auto& mesh : layout->meshes) edge_count += mesh->edges().edges.size();
  graph_.set_coarse(edge_count > kManyEdges);
}

bool Pathfinder::Prepare(Role role, std::span<const Endpoint> listeners,
                         std::span<const Endpoint> sources, float slack_m,
                         const std::function<void()>& pause) {
  std::vector<Vec3> positions;
  positions.reserve(listeners.size());
  for (const Endpoint& listener : listeners) positions.push_back(listener.position);
  std::int64_t budget = spreads_fills_ && role != Role::kLoneQuery
                            ? kRaysPerSpreadUpdate
                            : std::numeric_limits<std::int64_t>::max();
  // What is left of a survey may replace waypoints to which a paused update is attached.
  const bool is_surveying =
      is_held_ || graph_.Survey(tracer_, edges_.Finder(), positions, budget, touched_, pause);
  if (role == Role::kUpdate) is_held_ = is_surveying;
  Party& party = PartyOf(role);
  Attach(listeners, touched_, slack_m, party.listeners);
  Attach(sources, touched_, slack_m, party.sources);
  touched_ = role == Role::kUpdate ? std::vector<Box>() : MergeBoxes(touched_);
  for (const Attached& listener : party.listeners) {
    for (const WaypointLink& link : listener.attachment.links) graph_.Reach(link.to);
  }
  return graph_.Link(tracer_, budget, pause) || is_surveying;
}

void Pathfinder::Attach(std::span<const Endpoint> endpoints, std::span<const Box> touched,
                        float slack_m, std::vector<Attached>& attached) {
  std::vector<Attached> old = std::exchange(attached, std::vector<Attached>(endpoints.size()));
  tbb::parallel_for(std::size_t{0}, endpoints.size(), [&](std::size_t i) {
    const Endpoint& endpoint = endpoints[i];
    Attached& mine = attached[i];
    if (endpoint.previous < old.size()) mine = std::move(old[endpoint.previous]);
    const auto tracer = tracer_.Ignoring(endpoint.owner);
    auto& [anchor, links] = mine.attachment;
    const auto matters = [&](const Box& box) { return box.DistanceTo(anchor) <= mine.reach_m; };
    if (mine.reach_m >= 0 && mine.owner == endpoint.owner &&
        Length(endpoint.position - anchor) <= slack_m && std::ranges::none_of(touched, matters) &&
        Sees(tracer, endpoint.position, anchor)) {
      return;
    }
    mine = {{}, -1, endpoint.owner};
    if (endpoint.is_needed == 0) return;
    anchor = endpoint.position;
    links = graph_.Attach(tracer, anchor);
    mine.reach_m = links.size() < 8 ? kInfinity : slack_m;
    for (const WaypointLink& link : links) mine.reach_m = Max(mine.reach_m, link.length_m + 0.1f);
  });
}

const Proposals& Pathfinder::Propose(Role role, std::uint32_t first_listener,
                                     std::span<const Need> needs) {
  const Party& party = PartyOf(role);
  const std::size_t source_count = party.sources.size();
  by_listener_.resize(needs.size() / source_count);
  tbb::parallel_for(std::size_t{0}, by_listener_.size(), [&](std::size_t i) {
    const std::span<const Need> mine = needs.subspan(i * source_count, source_count);
    const Attachment& start = party.listeners[first_listener + i].attachment;
    Proposals& proposals = by_listener_[i];
    proposals.starts.clear();
    proposals.points.clear();
    GraphSearch& search = searches_.local();
    const bool is_shared = std::ranges::count_if(mine, NeedsSearch) > kFewSources;
    if (is_shared)
      search.Run(graph_, start, nullptr, std::ranges::max(mine, {}, &Need::reach_m).reach_m);
    for (std::size_t source = 0; source < source_count; ++source) {
      const Attachment& end = party.sources[source].attachment;
      if (!NeedsSearch(mine[source]) || end.links.empty()) {
        proposals.starts.insert(proposals.starts.end(), kProposalsPerPair,
                                static_cast<std::uint32_t>(proposals.points.size()));
        continue;
      }
      if (!is_shared) search.Run(graph_, start, &end, mine[source].reach_m);
      search.Propose(graph_, start, end, proposals);
    }
  });

  proposals_.starts.assign(1, 0);
  proposals_.points.clear();
  for (const auto& [ends, points] : by_listener_) {
    const auto before = static_cast<std::uint32_t>(proposals_.points.size());
    for (const std::uint32_t end : ends) proposals_.starts.push_back(before + end);
    proposals_.points.insert(proposals_.points.end(), points.begin(), points.end());
  }
  return proposals_;
}

}  // namespace earshot
