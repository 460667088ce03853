#include "client/connection/world_state.h"

#include <deque>
#include <map>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "proto/convert.h"
#include "tests/server/server_fixture.h"

namespace earshot {
namespace {

using testing::IsEmpty;

// A world in which every entry is one number, and a negative one is bad.
struct Model {
  v1::EditReport Apply(const WorldEdits& edits, std::uint64_t request = 0) {
    v1::EditReport report;
    report.set_applied_requests(request);
    const auto set = [&](const char* word, v1::EntryKind kind, std::uint64_t id, double value) {
      if (value >= 0) {
        values[absl::StrCat(word, " ", id)] = value;
      } else if (id == 0) {  // A report that is full does not name every entry that is refused.
        report.set_omitted_refusals(report.omitted_refusals() + 1);
      } else {
        v1::Refusal& refusal = *report.add_refusals();
        refusal.set_kind(kind);
        refusal.set_id(id);
      }
    };
    for (const auto id : edits.removed_instances) values.erase(absl::StrCat("instance ", id));
    for (const auto id : edits.removed_sources) values.erase(absl::StrCat("source ", id));
    for (const auto id : edits.removed_listeners) values.erase(absl::StrCat("listener ", id));
    if (edits.atmosphere)
      set("atmosphere", v1::ENTRY_KIND_ATMOSPHERE, 0, edits.atmosphere->humidity_percent);
    for (const auto& each : edits.instances) {
      set("instance", v1::ENTRY_KIND_INSTANCE, each.id, each.transform.translation_m[0]);
    }
    for (const auto& each : edits.sources)
      set("source", v1::ENTRY_KIND_SOURCE, each.id, each.position_m[0]);
    for (const auto& [each, forward] : edits.listeners)
      set("listener", v1::ENTRY_KIND_LISTENER, each.id, each.position_m[0]);
    return report;
  }

  std::map<std::string, double> values;
};

v1::EditReport Applied(std::uint64_t requests) { return Model().Apply({}, requests); }

std::shared_ptr<HostedMesh> Add(WorldState& state, const MeshHash& hash, bool is_settled) {
  auto mesh = std::make_shared<HostedMesh>(HostedMesh{.hash = hash, .is_settled = is_settled});
  state.AddMesh(mesh);
  return mesh;
}

// Requests and reports are delayed and merged at random, and connections are lost with some of each
// on their way. No edit is merged away unsent, so the game's own model is the whole truth.
TEST(WorldStateTest, TheServerEndsUpWithTheLastGoodValueOfEveryEntry) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const auto one_in = [&](unsigned n) { return random() % n == 0; };
    const auto value = [&] {
      return (one_in(4) ? -1.0f : 1.0f) * static_cast<float>(1 + random() % 99);
    };
    WorldState state;
    const auto mesh = Add(state, "mesh", true);
    Model game;
    Model server;
    std::deque<WorldEdits> wire;
    std::uint64_t applied = WorldState::kOpeningRequest;
    v1::EditReport report;
    const auto settle = [&] {
      report.set_applied_requests(applied);
      state.Settle(std::exchange(report, {}));
    };
    const auto send = [&] {
      for (WorldEdits& edits : state.Take().requests) wire.push_back(std::move(edits));
    };
    const auto deliver = [&](std::size_t count) {
      for (; count > 0 && !wire.empty(); --count, ++applied, wire.pop_front()) {
        MergeReport(server.Apply(wire.front()), report);
      }
    };
    for (int step = 1; step <= 100; ++step) {
      WorldEdits edits;
      const std::uint64_t id = random() % 4;
      if (one_in(8)) edits.removed_instances = edits.removed_sources = {id};
      if (one_in(8)) edits.removed_listeners = {random() % 4};
      if (one_in(8)) edits.atmosphere = {.humidity_percent = value()};
      if (one_in(2)) edits.instances = {{id, "mesh", {.translation_m = {value(), 0, 0}}}};
      if (one_in(2)) edits.sources = {{id, {value(), 0, 0}}};
      if (one_in(2)) edits.listeners = {{{id, {value(), 0, 0}}}};
      game.Apply(edits);
      ASSERT_THAT(state.Commit(edits), IsEmpty());
      send();
      deliver(random() % 3);
      if (one_in(2)) settle();
      if (step % 10 == 0) {
        deliver(wire.size());
        settle();
        ASSERT_EQ(server.values, game.values) << "seed " << seed << ", step " << step;
        ASSERT_EQ(state.whole_tick(), state.tick());
      } else if (one_in(10)) {
        state.Lose();
        mesh->is_settled = true;
        server = {};
        wire.clear();
        report.Clear();
        applied = WorldState::kOpeningRequest;
        send();
      }
    }
  }
}

TEST(WorldStateTest, ABadValueThatIsSentForEverNeverPushesOutTheGoodOne) {
  WorldState state;
  Model server;
  std::uint64_t applied = WorldState::kOpeningRequest;
  for (int frame = 0; frame < 100; ++frame) {
    // Both fail alike, but the second only long after the first has begun to.
    state.Commit({.sources = {{0, {frame < 10 ? 5.0 : -1.0, 0, 0}},
                              {1, {frame <= 40 ? frame : -1.0, 0, 0}}}});
    state.Settle(server.Apply(state.Take().requests.at(0), ++applied));
  }
  state.Lose();
  Model next;
  for (const WorldEdits& edits : state.Take().requests) next.Apply(edits);
  EXPECT_EQ(next.values, (std::map<std::string, double>{{"source 0", 5}, {"source 1", 40}}));
}

TEST(WorldStateTest, EditsMergeWhileTheServerIsSilent) {
  WorldState state;
  std::size_t requests = 0;
  for (SourceId id = 1; id <= 1000; ++id) {
    state.Commit({.removed_sources = {id}, .sources = {{0, {1.0 * id, 0, 0}}, {id + 1}}});
    requests += state.Take().requests.size();
  }
  ASSERT_LT(requests, 100);
  state.Settle(Applied(WorldState::kOpeningRequest + requests));
  const WorldEdits merged = state.Take().requests.at(0);
  EXPECT_THAT(merged.removed_sources, testing::ElementsAre(requests + 1));
  ASSERT_EQ(merged.sources.size(), 2);
  EXPECT_EQ(merged.sources[0].position_m[0], 1000);
  EXPECT_EQ(merged.sources[0].generation, 1);
  EXPECT_EQ(merged.sources[1].generation, 1000);
  EXPECT_EQ(merged.tick, 1000);
}

TEST(WorldStateTest, TheLargestWorldReplaysInRequestsThatFitWithItsListenersLast) {
  WorldState state;
  const MeshHash hash(64, 'f');
  const auto mesh = Add(state, hash, false);
  const Position far = {1, 2, 3};
  WorldEdits edits{.materials = MaterialTable(), .listeners = {{{1}}}};
  for (std::uint64_t i = 0; i < 65'536; ++i) {
    edits.instances.push_back({~i, hash, {.translation_m = far}, {Walls::kSolids, true, ~i}});
    if (i < 4096) edits.sources.push_back({~i, far, 1, 1, 1, "voice", far, far, ~i, 0, true});
    if (i < 16'384) edits.materials->named[absl::StrCat(i)] = Uniform(0.1f, 0.2f, 30);
  }
  ASSERT_THAT(state.Commit(edits), IsEmpty());
  EXPECT_THAT(state.Take().requests, IsEmpty());

  mesh->is_settled = true;
  const std::vector<WorldEdits> requests = state.Take().requests;
  std::size_t instances = 0;
  for (const WorldEdits& request : requests) {
    EXPECT_LT(ToProto(request).ByteSizeLong(), (4 << 20) - 100);
    EXPECT_EQ(request.listeners.empty(), &request != &requests.back());
    instances += request.instances.size();
  }
  EXPECT_EQ(instances, 65'536);

  // To swap it for another piece by piece would leave the listener in the open meanwhile.
  state.Settle(Applied(WorldState::kOpeningRequest + requests.size()));
  state.Commit({.removed_instances = {~0ULL}, .instances = edits.instances});
  EXPECT_TRUE(state.Take().needs_replay);
}

TEST(WorldStateTest, AMeshLastsAsLongAsTheGameOrAnInstanceHoldsIt) {
  WorldState state;
  const std::weak_ptr<HostedMesh> mesh = Add(state, "mesh", true);
  state.Commit({.instances = {{1, "mesh"}}});
  state.RemoveMesh("mesh");
  EXPECT_THAT(state.Commit({.instances = {{2, "mesh"}}}),
              testing::ElementsAre(FailsWith(absl::StatusCode::kNotFound, "instance 2")));
  state.Lose();
  EXPECT_EQ(state.UnsettledMeshes(10).size(), 1);
  state.Commit({.removed_instances = {1}});
  EXPECT_TRUE(mesh.expired());
}

}  // namespace
}  // namespace earshot
