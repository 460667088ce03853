#include <oneapi/tbb/parallel_for.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <future>
#include <iterator>
#include <latch>
#include <thread>

#include "proto/mesh_codec.h"
#include "tests/server/server_fixture.h"

namespace earshot {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using testing::ElementsAre;
using testing::IsEmpty;

class MeshStoreTest : public ServerFixture {
 protected:
  MeshStoreTest() { Restart({.data_dir = directory_}); }
  ~MeshStoreTest() override { fs::remove_all(directory_); }

  std::vector<absl::Status> RefusalsOfPlacing(const MeshHash& hash) {
    const std::string world = Must(connection_->CreateWorld({.lock_step = true}));
    return Must(connection_->Step(world, {.instances = {{.id = 5, .mesh = hash}}})).report.refusals;
  }

  [[nodiscard]] fs::path FileOf(const MeshHash& hash) const {
    return directory_ / (hash + ".mesh");
  }

  const fs::path directory_ =
      fs::path(testing::TempDir()) / ("earshot-meshes-" + std::to_string(getpid()));
};

TEST_F(MeshStoreTest, AMeshSurvivesARestartOnlyWithADataDirectory) {
  const MeshHash hash = Must(connection_->UploadMesh(Room()));
  Restart({.data_dir = directory_});
  EXPECT_THAT(RefusalsOfPlacing(hash), IsEmpty());
  Restart({});
  EXPECT_THAT(RefusalsOfPlacing(hash),
              ElementsAre(FailsWith(StatusCode::kNotFound, "instance 5: mesh " + hash)));
}

TEST_F(MeshStoreTest, TheFileIsStoredFormatVersionOne) {
  std::ifstream file(FileOf(Must(connection_->UploadMesh(Room()))), std::ios::binary);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}),
            std::string("EARSMESH\1\0\0\0", 12) + EncodeMesh(Room()));
  EXPECT_EQ(std::distance(fs::directory_iterator(directory_), {}), 1);
}

TEST_F(MeshStoreTest, ADamagedFileIsNamedAndAnUploadRepairsIt) {
  const MeshHash hash = Must(connection_->UploadMesh(Room()));
  for (const int offset : {8, 40}) {  // In the version, and in a vertex.
    std::fstream(FileOf(hash), std::ios::in | std::ios::out).seekp(offset).put('\x7f');
    Restart({.data_dir = directory_});
    EXPECT_THAT(RefusalsOfPlacing(hash), ElementsAre(FailsWith(StatusCode::kDataLoss, hash)));

    Must(connection_->UploadMesh(Room()));
    Restart({.data_dir = directory_});
    EXPECT_THAT(RefusalsOfPlacing(hash), IsEmpty());
  }
}

TEST_F(MeshStoreTest, StartingClearsHalfWrittenFilesAndNothingElse) {
  std::ofstream(directory_ / ".earshot-partial-abc123") << "half";
  std::ofstream(directory_ / "notes.txt") << "mine";
  Restart({.data_dir = directory_});
  EXPECT_FALSE(fs::exists(directory_ / ".earshot-partial-abc123"));
  EXPECT_TRUE(fs::exists(directory_ / "notes.txt"));
  EXPECT_THAT(Server::Start({.listen = kAnyPort, .data_dir = directory_ / "notes.txt"}),
              FailsWith(StatusCode::kFailedPrecondition, "notes.txt"));
}

TEST_F(MeshStoreTest, AMeshThatCannotBeWrittenIsNotAcknowledged) {
  fs::remove_all(directory_);
  EXPECT_THAT(connection_->UploadMesh(Room()), FailsWith(StatusCode::kUnavailable, "cannot store"));
  fs::create_directory(directory_);
  EXPECT_TRUE(fs::exists(FileOf(Must(connection_->UploadMesh(Room())))));
}

TEST_F(MeshStoreTest, ABrokenMeshIsNamedAndNotKept) {
  MeshData bad_index = Room();
  bad_index.triangles[7][1] = bad_index.vertices_m.size();
  EXPECT_THAT(connection_->UploadMesh(bad_index),
              FailsWith(StatusCode::kInvalidArgument, "triangle 7"));
  MeshData bad_vertex = Room();
  bad_vertex.vertices_m[3][0] = NAN;
  EXPECT_THAT(connection_->UploadMesh(bad_vertex),
              FailsWith(StatusCode::kInvalidArgument, "vertex 3"));
  EXPECT_TRUE(fs::is_empty(directory_));
}

TEST_F(MeshStoreTest, AHashIsNeverTakenAsAPath) {
  const MeshHash hash = Must(connection_->UploadMesh(Room()));
  EXPECT_THAT(RefusalsOfPlacing("./" + hash),
              ElementsAre(FailsWith(StatusCode::kInvalidArgument, "hex digits")));
}

TEST_F(MeshStoreTest, AMeshLargerThanAnyOneMessageArrivesWhole) {
  MeshData mesh = Room();
  mesh.vertices_m.resize(500'000, {1, 2, 3});  // 6 MB.
  EXPECT_THAT(RefusalsOfPlacing(Must(connection_->UploadMesh(mesh))), IsEmpty());
}

TEST_F(MeshStoreTest, AStoredMeshIsBuiltForAnyUnitThatItSuits) {
  MeshData far = Room();
  far.vertices_m[0][0] = 1e6;
  const MeshHash hash = Must(connection_->UploadMesh(far));
  const auto refusals = [&](double metres_per_unit) {
    const std::string world =
        Must(connection_->CreateWorld({.lock_step = true, .space = {metres_per_unit}}));
    return Must(connection_->Step(world, {.instances = {{.id = 5, .mesh = hash}}})).report.refusals;
  };
  EXPECT_THAT(refusals(0.01), IsEmpty());
  EXPECT_THAT(refusals(100), ElementsAre(FailsWith(StatusCode::kInvalidArgument, "5: vertex 0")));
  EXPECT_THAT(connection_->UploadMesh(far, 100),
              FailsWith(StatusCode::kInvalidArgument, "vertex 0"));
  for (const double unit : {0.0, -1.0, 1e9, double{NAN}}) {
    EXPECT_THAT(connection_->UploadMesh(far, unit),
                FailsWith(StatusCode::kInvalidArgument, "metres per unit"));
  }
}

// A server with one tracing thread, whose builds can be made to last for as long as a test likes.
class SlowBuildTest : public ServerFixture {
 protected:
  static constexpr Space kSpace = {.metres_per_unit = 0.5};

  SlowBuildTest() {
    Restart({.rate_hz = 200, .threads = 1, .build_mesh = [this](MeshData data, double unit) {
               ++builds_;
               builds_.notify_all();
               stalled_.wait(true);
               return Mesh::Create(std::move(data), unit);
             }});
  }

  ~SlowBuildTest() override {
    Stall(false);
    server_.reset();
  }

  void Stall(bool stalled) {
    stalled_ = stalled;
    stalled_.notify_all();
  }

  void AwaitBuilds(int count) const {
    for (int seen = builds_; seen < count; seen = builds_) builds_.wait(seen);
  }

  // A listener at the origin, between source 1 on its right and source 2 on its left.
  static WorldEdits Opening() {
    return {.materials = MaterialTable{.others = Uniform(1, 0)},
            .sources = {{.id = 1, .position_m = {10, 0, 0}}, {.id = 2, .position_m = {-10, 0, 0}}},
            .listeners = {{{.id = 1}}}};
  }

  static bool Sees(const Packet& packet, SourceId source) {
    return PathsDb(packet, source, PathKind::kDirect) > -40;
  }

  std::atomic<int> builds_ = 0;
  std::atomic<bool> stalled_ = false;
};

TEST_F(SlowBuildTest, AClockedWorldHoldsBackOnlyGeometryAndReportsItWhenItApplies) {
  const MeshHash right = Must(connection_->UploadMesh(Partition(5), kSpace.metres_per_unit));
  const MeshHash left = Must(connection_->UploadMesh(Partition(-5)));  // For another unit.
  const auto game = connection_->Drive(Must(connection_->CreateWorld({.space = kSpace})));
  WorldEdits opening = Opening();
  opening.instances = {{.id = 1, .mesh = right}};
  ASSERT_TRUE(game->Send(opening).ok());
  const std::uint64_t opened = Must(game->Sync(kPatience)).first_update;

  // One wall takes the other's place. Out of order, a later edit would name an unknown instance.
  Stall(true);
  ASSERT_TRUE(game->Send({.removed_instances = {1},
                          .instances = {{.id = 2, .mesh = left}, {.id = 3, .mesh = left}},
                          .sources = {{.id = 8, .position_m = {NAN, 0, 0}}}})
                  .ok());
  ASSERT_TRUE(game->Send({.removed_instances = {3, 44}}).ok());
  // More requests than the server lets wait, each with a pose and a door's worth of geometry.
  constexpr SourceId kLast = 1000;
  for (SourceId id = 100; id <= kLast; ++id) {
    WorldEdits frame{.instances = {{.id = 4, .mesh = right, .transform = {.translation_m = {90}}}},
                     .sources = {{.id = id, .position_m = {0, 0, 3}}}};
    if (id > 100) frame.removed_sources = {id - 1};
    ASSERT_TRUE(game->Send(frame).ok());
  }
  Packet packet;
  while (!Sees(packet, kLast)) packet = Must(game->Next(kPatience)).at(0);
  ASSERT_GE(packet.update, opened);
  EXPECT_FALSE(Sees(packet, 1));
  EXPECT_TRUE(Sees(packet, 2));
  EXPECT_EQ(game->Sync({}).status().code(), StatusCode::kDeadlineExceeded);
  EXPECT_THAT(game->TakeRefusals(),
              ElementsAre(FailsWith(StatusCode::kInvalidArgument, "source 8")));
  const std::uint64_t last_without = packet.update;

  Stall(false);
  while (!Sees(packet, 1)) {
    EXPECT_TRUE(Sees(packet, 2)) << "both walls stand in update " << packet.update;
    packet = Must(game->Next(kPatience)).at(0);
  }
  EXPECT_FALSE(Sees(packet, 2)) << "neither wall stands";
  const EditReport report = Must(game->Sync(kPatience));
  EXPECT_THAT(report.refusals, ElementsAre(FailsWith(StatusCode::kNotFound, "44")));
  EXPECT_GT(report.first_update, last_without);
  EXPECT_LE(report.first_update, packet.update);
  EXPECT_EQ(builds_, 3);
}

TEST_F(SlowBuildTest, LockStepWorldsWaitForOneBuildAndHoldUpNoOtherWorld) {
  const std::string other = SteppedWorld(1, 1);
  WorldEdits edits = Opening();
  edits.instances = {{.mesh = Must(connection_->UploadMesh(Partition(5)))}};
  const auto step_a_new_world = [&] {
    const std::string world = Must(connection_->CreateWorld({.lock_step = true, .space = kSpace}));
    return Must(connection_->Step(world, edits)).packets.at(0);
  };
  Stall(true);
  std::array waiting = {std::async(std::launch::async, step_a_new_world),
                        std::async(std::launch::async, step_a_new_world)};
  AwaitBuilds(3);
  EXPECT_TRUE(connection_->Step(other, {}).ok());

  Stall(false);
  for (std::future<Packet>& future : waiting) {
    const Packet packet = future.get();
    EXPECT_EQ(packet.update, 1);
    EXPECT_FALSE(Sees(packet, 1));
    EXPECT_TRUE(Sees(packet, 2));
  }
  EXPECT_EQ(builds_, 3);
}

TEST_F(SlowBuildTest, AWorldMayBeDeletedWhileItsMeshIsBuilt) {
  const MeshHash wall = Must(connection_->UploadMesh(Partition(5)));
  const std::string world = Must(connection_->CreateWorld({.space = kSpace}));
  const auto game = connection_->Drive(world);
  WorldEdits edits = Opening();
  edits.instances = {{.mesh = wall}};
  Stall(true);
  ASSERT_TRUE(game->Send(edits).ok());
  Must(game->Next(kPatience));
  ASSERT_TRUE(connection_->DeleteWorld(world).ok());
  EXPECT_THAT(game->Sync(kPatience), FailsWith(StatusCode::kNotFound, "deleted"));
}

TEST_F(SlowBuildTest, WorldsAreMadeAndUpdatedWhileUploadsFillEveryBuilder) {
  const WorldEdits level = Furnish(1, 1);
  Stall(true);
  std::vector<std::jthread> uploads;
  for (const double x : {1, 2, 3}) {
    uploads.emplace_back([this, x] { EXPECT_TRUE(connection_->UploadMesh(Partition(x)).ok()); });
  }
  AwaitBuilds(3);
  const auto game = connection_->Drive(connection_->CreateWorld({}).value_or(""));
  EXPECT_TRUE(game->Send(level).ok());
  EXPECT_TRUE(game->Sync(kPatience).ok());
  EXPECT_TRUE(game->Next(kPatience).ok());
  EXPECT_TRUE(connection_->UploadMesh(Room()).ok());  // It is there already.
  Stall(false);
}

TEST_F(MeshStoreTest, ABuildHasThreadsOfItsOwnThatAllGiveWayToTracing) {
  constexpr int kThreads = 3;
  const auto niceness = [] { return getpriority(PRIO_PROCESS, gettid()); };
  std::array<int, kThreads> nicenesses = {};
  std::latch all_at_once(kThreads);
  Restart({.threads = kThreads, .build_mesh = [&](MeshData data, double unit) {
             tbb::parallel_for(0, kThreads, [&](int i) {
               nicenesses[i] = niceness();
               all_at_once.arrive_and_wait();
             });
             return Mesh::Create(std::move(data), unit);
           }});
  Must(connection_->UploadMesh(Room()));
  EXPECT_THAT(nicenesses, testing::Each(testing::Ge(std::min(niceness() + 1, 19))));
}

}  // namespace
}  // namespace earshot
