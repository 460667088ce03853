#include <future>
#include <utility>

#include "client/c/boundary.h"
#include "client/c/world_handle.h"
#include "earshot/world.h"

using namespace earshot;
using namespace earshot::c;

static_assert(EARSHOT_NO_DATA == kNoDataGeneration);

struct earshot_query {
  StartedQuery started;
  absl::StatusOr<std::vector<Hearing>> answer = std::vector<Hearing>();
  std::vector<earshot_hearing> hearings;  // Point into `answer`.
};

namespace {

// The server's.
constexpr std::size_t kMaxSources = 4096;
constexpr std::size_t kMaxListeners = 256;

Query QueryOf(const earshot_query_config& in) {
  Query query{.one_shot_bytes = in.one_shot_bytes};
  for (const auto& source : Array(in.sources, in.source_count, "sources", kMaxSources)) {
    query.sources.push_back(FromC(Need(&source, "a source")));
  }
  for (const auto& listener : Array(in.listeners, in.listener_count, "listeners", kMaxListeners)) {
    query.listeners.push_back(FromC(Need(&listener, "a listener")));
  }
  const auto sources = Array(in.source_ids, in.source_id_count, "source ids", kMaxSources);
  query.source_ids.assign(sources.begin(), sources.end());
  const auto listeners =
      Array(in.listener_ids, in.listener_id_count, "listener ids", kMaxListeners);
  query.listener_ids.assign(listeners.begin(), listeners.end());
  return query;
}

void Collect(earshot_query& query) {
  query.answer = query.started.hearings.get();
  if (!query.answer.ok()) return;
  for (const Hearing& hearing : *query.answer) {
    query.hearings.push_back({.listener = hearing.listener,
                              .source = hearing.source,
                              .generation = query.started.generations.at(hearing.source),
                              .level_db = hearing.level_db,
                              .delay_s = hearing.delay_s,
                              .direction = ToC(hearing.direction),
                              .has_line_of_sight = hearing.has_line_of_sight,
                              .one_shot = hearing.one_shot.data(),
                              .one_shot_size = hearing.one_shot.size()});
  }
}

}  // namespace

void earshot_query_config_init(earshot_query_config* config, size_t size) {
  Init(config, size,
       {.timeout_ms = static_cast<uint32_t>(kDefaultQueryTimeout.count()),
        .one_shot_bytes = Query().one_shot_bytes});
}

earshot_result earshot_query_start(earshot_world* world, const earshot_query_config* config,
                                   earshot_query** out_query) {
  return Guard([&] {
    earshot_query*& out = Out(out_query, "out_query");
    HostedWorld& hosted = *Need(world, "world").hosted;
    Query query = QueryOf(Need(config, "config"));
    out = new earshot_query{hosted.StartQuery(std::move(query), Timeout(config->timeout_ms))};
  });
}

earshot_result earshot_query_result(earshot_query* query, uint32_t wait_ms,
                                    const earshot_hearing** out_hearings, size_t* out_count) {
  return Guard([&] {
    size_t& count = Out(out_count, "out_count");
    const earshot_hearing*& first = Out(out_hearings, "out_hearings");
    if (const auto& future = Need(query, "query").started.hearings; future.valid()) {
      if (future.wait_for(Timeout(wait_ms)) != std::future_status::ready) return EARSHOT_NOT_YET;
      Collect(*query);
    }
    first = query->hearings.data();
    count = query->hearings.size();
    return Conclude(query->answer.status());
  });
}

void earshot_query_destroy(earshot_query* query) { delete query; }
