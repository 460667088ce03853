#include "cli/bench/query_times.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "cli/bench/quantile.h"
#include "cli/or_throw.h"

namespace earshot {
namespace {

constexpr std::size_t kNearListeners = 4;

Query ShotFrom(const WorldEdits& poses, std::size_t shooter) {
  const Position& at = poses.sources[shooter].position_m;
  Query query = {.sources = {{.id = ~SourceId{0}, .position_m = at}}};
  query.listener_ids.resize(poses.listeners.size());
  std::iota(query.listener_ids.begin(), query.listener_ids.end(), 0);
  std::ranges::sort(query.listener_ids, {}, [&](ListenerId id) {
    const Position& ear = poses.listeners[id].listener.position_m;
    return std::hypot(ear[0] - at[0], ear[1] - at[1], ear[2] - at[2]);
  });
  query.listener_ids.resize(std::min(kNearListeners, poses.listeners.size()));
  return query;
}

}  // namespace

void TimeQueries(const Stage& stage, const std::string& world, MatchSize size) {
  const std::unique_ptr<Connection> connection = stage.Connect();
  std::mt19937 random(1);
  const auto time = [&](const std::string& of, const Query& query, std::vector<double>& ms) {
    std::this_thread::sleep_for(std::chrono::microseconds(1000 + random() % 7000));
    const double asked_s = stage.Now();
    absl::Status status = connection->Query(of, query).status();
    ms.push_back(1000 * (stage.Now() - asked_s));
    return status;
  };
  std::vector<double> bare_ms;     // To a world that does not exist: gRPC and the network.
  std::vector<double> empty_ms;    // With no source: and the wait for the world's thread.
  std::vector<double> near_ms;     // One of the world's sources, for the listeners nearest to it.
  std::vector<double> warm_ms;     // The same for all the listeners.
  std::vector<double> made_up_ms;  // A new source, for the listeners nearest to it.
  for (const double end_s = stage.Now() + stage.options.seconds; stage.Now() < end_s;) {
    const std::size_t shooter = random() % size.sources;
    const Query shot = ShotFrom(PosesNow(stage, size), shooter);
    OrThrow(time(world, shot, made_up_ms));
    OrThrow(time(world, {.source_ids = {shooter}, .listener_ids = shot.listener_ids}, near_ms));
    OrThrow(time(world, {.source_ids = {shooter}}, warm_ms));
    OrThrow(time(world, {.listener_ids = {0}}, empty_ms));
    time(world + "-not", {}, bare_ms).IgnoreError();
  }
  absl::PrintF("queries         median, 90th and 99th percentile of %d each, in ms\n",
               bare_ms.size());
  for (const auto& [name, ms] : {std::pair("bare call", &bare_ms),
                                 {"empty", &empty_ms},
                                 {"warm, near", &near_ms},
                                 {"warm, all", &warm_ms},
                                 {"made-up, near", &made_up_ms}}) {
    absl::PrintF("  %-14s%7.2f%7.2f%7.2f\n", name, Quantile(*ms, 0.5), Quantile(*ms, 0.9),
                 Quantile(*ms, 0.99));
  }
}

}  // namespace earshot
