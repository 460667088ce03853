#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <iterator>
#include <latch>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "client/connection/hosted_world.h"
#include "earshot/v1/service.grpc.pb.h"
#include "proto/convert.h"
#include "proto/grpc_status.h"
#include "proto/mesh_codec.h"
#include "proto/names.h"
#include "proto/try_later.h"
#include "server/mesh_shelf.h"
#include "server/throttle.h"
#include "server/world_registry.h"
#include "tests/connection/cable.h"
#include "tests/server/scrape.h"

namespace earshot {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

constexpr std::size_t kMiB = 1 << 20;

auto IsFull(const char* words) { return FailsWith(StatusCode::kResourceExhausted, words); }

// Room for three files, and three builds.
class MeshShelfTest : public testing::Test {
 protected:
  static constexpr MeshShelf::Room kFile = {.disk = 4096}, kBuild = {.memory = 100};

  MeshShelfTest() {
    for (const MeshName& name : {a_, b_, c_}) {
      shelf_.Hold(name);
      shelf_.PutCopy(name, 1, nullptr);
      shelf_.PutBuild(name, 1, Must(Mesh::Create({})), kBuild.memory);
      shelf_.LetGo(name);
    }
  }

  const MeshName a_{"arena", "a"}, b_{"arena", "b"}, c_{"racing", "c"};
  const MeshShelf::Time now_ = MeshShelf::Time() + seconds(1);
  MeshShelf shelf_{{3 * kBuild.memory, 3 * kFile.disk}, true};
};

TEST_F(MeshShelfTest, TheLeastRecentlyAskedForGoesAndOnlyFromWhereRoomIsShort) {
  shelf_.Find(a_, 1);
  EXPECT_THAT(Must(shelf_.Reserve(kBuild, now_)).copies, IsEmpty());
  EXPECT_EQ(shelf_.build_count(), 2);
  EXPECT_EQ(shelf_.Find(b_, 1), nullptr);
  EXPECT_THAT(Must(shelf_.Reserve(kFile, now_)).copies, ElementsAre(testing::Key(c_)));
  EXPECT_TRUE(shelf_.HasCopy(a_) && shelf_.HasCopy(b_));
  shelf_.Release({kBuild.memory, kFile.disk});
  EXPECT_EQ(shelf_.used().memory, kBuild.memory);
  EXPECT_EQ(shelf_.used().disk, 2 * kFile.disk);
}

TEST_F(MeshShelfTest, WhatIsInUseLoadingOrPromisedStays) {
  const std::shared_ptr<const Mesh> in_use = shelf_.Find(a_, 1);
  shelf_.Hold(b_);
  shelf_.Promise(c_, now_ + seconds(60));
  EXPECT_TRUE(IsTryLater(shelf_.Reserve(kFile, now_ + seconds(59)).status()));
  EXPECT_THAT(Must(shelf_.Reserve(kFile, now_ + seconds(60))).copies,
              ElementsAre(testing::Key(c_)));
  shelf_.LetGo(b_);
  EXPECT_THAT(Must(shelf_.Reserve(kFile, now_)).copies, ElementsAre(testing::Key(b_)));
  EXPECT_TRUE(IsTryLater(shelf_.Reserve({.memory = 3 * kBuild.memory}, now_).status()));
  EXPECT_EQ(shelf_.Find(a_, 1), in_use);
}

TEST_F(MeshShelfTest, NothingIsEvictedForWhatCouldNeverFit) {
  const absl::Status status = shelf_.Reserve({.disk = 4 * kFile.disk}, now_).status();
  EXPECT_THAT(status, IsFull("--data-quota"));
  EXPECT_FALSE(IsTryLater(status));
  EXPECT_EQ(shelf_.build_count(), 3);
  EXPECT_EQ(shelf_.used().disk, 3 * kFile.disk);
}

TEST(BucketsTest, EachKeyHasABurstThenARateAndIsForgottenOnceIdle) {
  Buckets buckets(10);
  Buckets::Clock::time_point now;
  const auto drain = [&](const std::string& key) {
    int taken = 0;
    while (buckets.Take(key, now)) ++taken;
    return taken;
  };
  EXPECT_EQ(drain("a"), 20);
  EXPECT_EQ(drain("b"), 20);
  now += milliseconds(500);
  EXPECT_EQ(drain("a"), 5);
  now += seconds(1000);
  EXPECT_EQ(drain("a"), 20);
  for (int i = 0; i < 10'000; ++i) ASSERT_TRUE(buckets.Take(std::to_string(i), now += seconds(1)));
  EXPECT_LT(buckets.size(), 100);
}

TEST(ThrottleTest, AShareMayOutliveTheServer) {
  std::optional<Throttle> throttle(std::in_place, ServerLimits{});
  Share late = Must(throttle->HoldRequest("arena", 1));
  throttle.emplace(ServerLimits{});
  late.reset();
  EXPECT_TRUE(throttle->HoldRequest("arena", 1).ok());
}

// Partition(x), in a little over 400 kB.
MeshData Heavy(double x) {
  MeshData mesh = Partition(x);
  mesh.vertices_m.resize(33'333);
  return mesh;
}

WorldEdits Opening() {
  return {.materials = MaterialTable{.others = Uniform(1, 0)},
          .sources = {{.id = 1, .position_m = {9, 0, 0}}},
          .listeners = {{{.id = 1}}, {{.id = 2}}}};
}

class LimitsTest : public CabledServer {
 protected:
  // An upload whose messages are sent one by one.
  struct Upload {
    Upload(const Server& server, std::size_t size, std::size_t first_chunk) {
      request.set_mesh_hash(MeshHash(64, 'a'));
      request.set_size_bytes(size);
      request.mutable_chunk()->resize(first_chunk);
      stream = StubOf(server)->UploadMesh(&context, &response);
      stream->Write(request);
    }

    grpc::ClientContext context;
    v1::UploadMeshRequest request;
    v1::UploadMeshResponse response;
    std::unique_ptr<grpc::ClientWriter<v1::UploadMeshRequest>> stream;
  };

  ~LimitsTest() override {
    Stop();
    fs::remove_all(data_);
  }

  static std::unique_ptr<v1::AcousticsService::Stub> StubOf(const Server& server) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return v1::AcousticsService::NewStub(
        grpc::CreateCustomChannel(server.address(), grpc::InsecureChannelCredentials(), arguments));
  }

  // The server's answer to an upload that ends after it has declared its size.
  absl::Status Declare(std::size_t size) {
    const Upload upload(*server_, size, 0);
    upload.stream->WritesDone();
    return FromGrpc(upload.stream->Finish());
  }

  // The server lets go of a mesh just after it answers, so the next may have to wait a moment.
  MeshHash UploadSoon(const MeshData& mesh) {
    absl::StatusOr<MeshHash> hash;
    Eventually([&] { return !IsTryLater((hash = connection_->UploadMesh(mesh)).status()); });
    return Must(hash);
  }

  // The mesh stays in use until the world "place" is deleted or placed in again.
  std::vector<absl::Status> Place(const MeshHash& hash) {
    Must(connection_->CreateWorld({.id = "place", .lock_step = true, .owner = "test"}));
    return Must(connection_->Step("place", {.instances = {{.mesh = hash}}})).report.refusals;
  }

  // Starts a server with two tenants, and returns a connection for each.
  std::pair<std::unique_ptr<Connection>, std::unique_ptr<Connection>> StartShared(
      const ServerLimits& limits) {
    const std::string arena = RandomId(), racing = RandomId();
    Stop();
    server_ = Must(Server::Start({.listen = kAnyPort,
                                  .log_level = "warning",
                                  .credentials = {{"arena", arena}, {"racing", racing}},
                                  .token_keys = {RandomId()},
                                  .limits = limits}));
    return {As(arena), As(racing)};
  }

  std::unique_ptr<Connection> As(const std::string& credential) {
    return Must(Connection::Open(server_->address(), kPatience, {.credential = credential}));
  }

  [[nodiscard]] bool IsOnDisk(const MeshHash& hash) const {
    return fs::exists(data_ / (hash + ".mesh"));
  }
  [[nodiscard]] auto FileCount() const { return std::distance(fs::directory_iterator(data_), {}); }

  fs::path data_ = fs::path(testing::TempDir()) / ("earshot-limits-" + RandomId());
};

TEST_F(LimitsTest, OnlyAQuotaDeletesFilesOldestFirstAndNeverOneInUse) {
  Restart({.data_dir = data_, .limits = {.mesh_memory_bytes = kMiB, .mesh_grace_s = 0}});
  std::vector<MeshHash> hashes;
  for (const int age_hours : {9, 2, 5, 1}) {
    hashes.push_back(UploadSoon(Heavy(age_hours)));
    fs::last_write_time(data_ / (hashes.back() + ".mesh"),
                        fs::file_time_type::clock::now() - std::chrono::hours(age_hours));
  }
  EXPECT_THAT(Place(hashes[0]), IsEmpty());  // Memory holds two builds, so from its file.
  std::ofstream(data_ / "notes.mesh") << "mine";

  Restart({.data_dir = data_, .limits = {.data_quota_bytes = 3 * kMiB / 2}});
  EXPECT_EQ(FileCount(), 5);
  ASSERT_THAT(Place(hashes[0]), IsEmpty());
  MeshData broken = Heavy(7);
  broken.triangles[0][0] = 1'000'000;
  EXPECT_THAT(connection_->UploadMesh(broken), FailsWith(StatusCode::kInvalidArgument, "triangle"));
  EXPECT_EQ(FileCount(), 5);
  const MeshHash added = Must(connection_->UploadMesh(Heavy(7)));
  EXPECT_TRUE(IsOnDisk(hashes[0]) && IsOnDisk(hashes[3]) && IsOnDisk(added));
  EXPECT_EQ(FileCount(), 4);

  Must(connection_->UploadMesh(Heavy(8)));  // Now one is in use, and two are in their grace.
  EXPECT_THAT(Declare(400'000), IsFull("meshes in use; try again later"));
  EXPECT_THAT(Declare(2 * kMiB), IsFull("--data-quota"));
  EXPECT_TRUE(IsOnDisk(hashes[0]) && IsOnDisk(added) && fs::exists(data_ / "notes.mesh"));
}

TEST_F(LimitsTest, OneTenantCannotEvictWhatAnotherUses) {
  // With no folder, a mesh takes 400 kB to keep and as much again once built.
  auto [arena, racing] = StartShared({.mesh_memory_bytes = kMiB, .mesh_grace_s = 0});
  connection_ = std::move(arena);
  const MeshHash used = Must(connection_->UploadMesh(Heavy(1)));
  ASSERT_THAT(Place(used), IsEmpty());
  EXPECT_THAT(racing->UploadMesh(Heavy(2)), IsFull("--mesh-memory"));
  EXPECT_THAT(Place(used), IsEmpty());

  ASSERT_TRUE(connection_->DeleteWorld("place").ok());
  EXPECT_TRUE(Eventually([&game = racing] { return game->UploadMesh(Heavy(2)).ok(); }));
  EXPECT_THAT(Place(used), ElementsAre(FailsWith(StatusCode::kNotFound, "evicted")));
}

TEST_F(LimitsTest, AHostedWorldWaitsForRoomAndUploadsAgainWhatWasEvicted) {
  Replace({.limits = {.mesh_memory_bytes = kMiB, .mesh_grace_s = 0.2}});
  ASSERT_THAT(Place(Must(connection_->UploadMesh(Heavy(1)))), IsEmpty());
  const auto world = Must(
      HostedWorld::Create({.link = {cable_.address()}, .drive = {.form = PacketForm::kPlain}}));
  const MeshHash wall = Must(world->AddMesh(Heavy(5)));
  std::vector<absl::Status> refusals;
  ASSERT_TRUE(Eventually([&] { return !(refusals = world->TakeRefusals()).empty(); }));
  EXPECT_TRUE(IsTryLater(refusals[0])) << refusals[0];
  ASSERT_TRUE(connection_->DeleteWorld("place").ok());
  world->Commit(Opening());
  ASSERT_EQ(world->Sync(kPatience), absl::OkStatus());
  EXPECT_GT(PathsDb(Must(world->Next(kPatience)).front(), 1, PathKind::kDirect), -40);

  UploadSoon(Heavy(2));  // It takes the place of the wall, which no instance has used yet.
  const std::size_t before = cable_.bytes_up();
  world->Commit({.instances = {{.id = 1, .mesh = wall}}});
  ASSERT_EQ(world->Sync(kPatience), absl::OkStatus());
  EXPECT_GT(cable_.bytes_up() - before, 400'000);
  Packet packet;
  const Tick later = world->Commit({});
  while (packet.tick < later) packet = Must(world->Next(kPatience)).front();
  EXPECT_LT(PathsDb(packet, 1, PathKind::kDirect), -40);
  EXPECT_THAT(world->TakeRefusals(), Not(Contains(FailsWith(StatusCode::kNotFound, ""))));
}

TEST_F(LimitsTest, UploadsUnderWayShareOneBoundByWhatHasArrived) {
  Restart({.limits = {.upload_memory_bytes = kMiB}});
  EXPECT_THAT(Declare(kMiB + 1), IsFull("--upload-memory"));
  Upload stalled(*server_, kMiB, 700'000);
  EXPECT_TRUE(Eventually([&] { return IsTryLater(Declare(400'000)); }));
  EXPECT_TRUE(connection_->UploadMesh(Room()).ok());
  stalled.context.TryCancel();
  EXPECT_EQ(stalled.stream->Finish().error_code(), grpc::CANCELLED);
  UploadSoon(Heavy(1));
}

// Returns what undoes it.
auto LimitFileSize(rlim_t bytes, void (*on_signal)(int)) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit limit{bytes, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
  return absl::Cleanup([before, handler = std::signal(SIGXFSZ, on_signal)] {
    setrlimit(RLIMIT_FSIZE, &before);
    std::signal(SIGXFSZ, handler);
  });
}

TEST_F(LimitsTest, AFullDiskRefusesAnUploadAndKeepsNothingOfIt) {
  Restart({.data_dir = data_, .limits = {.data_quota_bytes = kMiB}});
  const MeshHash kept = Must(connection_->UploadMesh(Room()));
  for (const double x : {1, 2, 3}) {  // Together they would fill the quota.
    const auto undo = LimitFileSize(100'000, SIG_IGN);
    EXPECT_THAT(connection_->UploadMesh(Heavy(x)),
                FailsWith(StatusCode::kUnavailable, "File too large"));
  }
  EXPECT_EQ(FileCount(), 1);
  const MeshHash later = Must(connection_->UploadMesh(Heavy(1)));
  Restart({.data_dir = data_});
  EXPECT_THAT(Place(kept), IsEmpty());
  EXPECT_THAT(Place(later), IsEmpty());
}

TEST_F(LimitsTest, AKillInMidWriteLosesNothingThatWasAcknowledged) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The child runs this test afresh, and must use its parent's folder.
  data_ = fs::path(testing::TempDir()) /
          ("earshot-killed-" +
           std::to_string(testing::internal::InDeathTestChild() ? getppid() : getpid()));
  const auto upload_until_killed = [&] {
    Restart({.data_dir = data_});
    Must(connection_->UploadMesh(Room()));
    const auto undo = LimitFileSize(100'000, [](int) { kill(getpid(), SIGKILL); });
    connection_->UploadMesh(Heavy(1)).IgnoreError();
  };
  EXPECT_EXIT(upload_until_killed(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(FileCount(), 2);

  Restart({.data_dir = data_});
  EXPECT_EQ(FileCount(), 1);
  EXPECT_THAT(Place(HashMesh(EncodeMesh(Room()))), IsEmpty());
  EXPECT_THAT(Place(HashMesh(EncodeMesh(Heavy(1)))),
              ElementsAre(FailsWith(StatusCode::kNotFound, "has not been uploaded")));
  EXPECT_THAT(Place(Must(connection_->UploadMesh(Heavy(1)))), IsEmpty());
}

TEST_F(LimitsTest, AFileThatIsCutShortWhileServingIsNamedAndThenRepaired) {
  Restart({.data_dir = data_});
  const MeshHash hash = Must(connection_->UploadMesh(Room()));
  fs::resize_file(data_ / (hash + ".mesh"), 20);
  const std::string world = Must(connection_->CreateWorld({.lock_step = true, .space = {0.5}}));
  EXPECT_THAT(Must(connection_->Step(world, {.instances = {{.mesh = hash}}})).report.refusals,
              ElementsAre(FailsWith(StatusCode::kDataLoss, "upload it again")));
  Must(connection_->UploadMesh(Room(), 0.5));
  Restart({.data_dir = data_});
  EXPECT_THAT(Place(hash), IsEmpty());
}

TEST_F(LimitsTest, AWorldOutlivesItsGameServerOnlyBrieflyThoughAPlayerListens) {
  Replace({.limits = {.world_expiry_s = 1, .keepalive_s = 1}});
  const std::string stepped = Must(connection_->CreateWorld({.lock_step = true}));
  const std::string driven = Must(connection_->CreateWorld({}));
  const auto silent = connection_->Drive(driven);
  const auto remote = Must(Connection::Open(cable_.address(), kPatience));
  const std::string world = Must(remote->CreateWorld({}));
  const auto game = remote->Drive(world, {.receive_packets = false});
  ASSERT_TRUE(game->Send(Opening()).ok());
  Must(game->Sync(kPatience));
  const auto player = connection_->Listen(world, 1);
  const std::string queried = Must(connection_->CreateWorld({}));

  cable_.Stall(true);  // The game's host has died, and its connection seems open.
  absl::Status end;
  EXPECT_TRUE(Eventually([&] {
    EXPECT_TRUE(connection_->Query(queried, {}).ok());
    return !(end = player->Next(kPatience).status()).ok();
  }));
  cable_.Stall(false);
  EXPECT_THAT(end, FailsWith(StatusCode::kNotFound, "expired after 1 s"));
  EXPECT_TRUE(connection_->Drive(driven)->Sync(kPatience).ok());
  EXPECT_TRUE(connection_->Step(stepped, {}).ok());
}

TEST(WorldRegistryTest, ExpiredWorldsAreCountedAndGiveBackTheirThreadsAndMeshes) {
  const ServerOptions options = {.limits = {.world_expiry_s = 0, .lock_step_expiry_s = 0.5}};
  Telemetry telemetry(LogFormat::kText);
  ASSERT_TRUE(telemetry.SetLogLevel("warning").ok());
  Compute compute(1);
  MeshStore meshes(options, 1, telemetry);
  WorldRegistry worlds(options, meshes, compute, telemetry);
  const std::string bytes = EncodeMesh(Room());
  std::promise<std::weak_ptr<const Mesh>> built;
  meshes.Add({"arena", HashMesh(bytes)}, bytes, 1,
             [&](const MeshResult& mesh) { built.set_value(*mesh); });
  const std::weak_ptr<const Mesh> mesh = built.get_future().get();
  const auto threads = [] { return std::distance(fs::directory_iterator("/proc/self/task"), {}); };
  const auto before = threads();

  const std::string lasting = Must(worlds.Create("arena", {}));
  std::shared_ptr<LiveWorld> held =
      Must(worlds.Find("arena", Must(worlds.Create("arena", {.lock_step = true}))));
  held->Edit(ToProto(WorldEdits{.materials = Opening().materials,
                                .instances = {{.mesh = HashMesh(bytes)}}}),
             [](const absl::StatusOr<EditOutput>&) {});
  for (int i = 0; i < 40; ++i) Must(worlds.Create("arena", {.lock_step = true}));
  const auto expired = [&] { return MetricIn(telemetry.Scrape(), "earshot_expired_worlds_total"); };
  EXPECT_TRUE(Eventually([&] { return expired() >= 40 && threads() < before + 10; }));
  EXPECT_EQ(expired(), 40);
  EXPECT_GT(mesh.use_count(), 1);

  held.reset();
  EXPECT_TRUE(Eventually([&] { return expired() == 41 && mesh.use_count() == 1; }));
  EXPECT_TRUE(worlds.Find("arena", lasting).ok());
}

TEST_F(LimitsTest, StreamsAreBoundedForEachSeatAndInAll) {
  const auto [game, other] = StartShared({.max_streams = 10});
  const std::string world = Must(game->CreateWorld({}));
  const auto drive = game->Drive(world, {.receive_packets = false});
  ASSERT_TRUE(drive->Send(Opening()).ok());
  Must(drive->Sync(kPatience));
  const auto first = As(Must(game->IssueToken(world, 1))),
             second = As(Must(game->IssueToken(world, 2)));
  std::vector<std::unique_ptr<ListenerStream>> open;
  const auto listen = [&](Connection& player, ListenerId listener) {
    open.push_back(player.Listen(world, listener, {PacketForm::kCompact}));
    return open.back()->NextDatagrams(kPatience).status();
  };
  for (int i = 0; i < 8; ++i) ASSERT_EQ(listen(*first, 1), absl::OkStatus());
  EXPECT_THAT(listen(*first, 1), IsFull("8 open streams for one player"));
  EXPECT_EQ(listen(*second, 2), absl::OkStatus());
  EXPECT_THAT(listen(*second, 2), IsFull("--max-streams"));
  EXPECT_THAT(other->Drive("any")->Sync(kPatience), IsFull("--max-streams"));
  EXPECT_THAT(other->Step("any", {}), IsFull("--max-streams"));
  EXPECT_THAT(other->UploadMesh(Room()), IsFull("--max-streams"));
  open.clear();
  EXPECT_TRUE(Eventually([&] { return listen(*first, 1).ok(); }));
}

TEST_F(LimitsTest, AFloodOfCallsIsRefusedAndCostsNobodyElse) {
  const auto [arena, racing] = StartShared({.call_rate_hz = 5, .player_call_rate_hz = 5});
  const std::string world = Must(arena->CreateWorld({}));
  const auto player = As(Must(arena->IssueToken(world, 1)));
  const auto flood = [](const auto& call) {
    absl::Status status;
    Eventually([&] { return !absl::IsNotFound(status = call()); });
    return status;
  };
  EXPECT_THAT(
      flood([&] {
        return player->Listen(world, 1, {PacketForm::kCompact})->NextDatagrams(kPatience).status();
      }),
      IsFull("--player-call-rate"));
  As(Must(arena->IssueToken(world, 2)));
  EXPECT_THAT(flood([&game = arena] { return game->DeleteWorld("none"); }), IsFull("--call-rate"));
  EXPECT_TRUE(racing->CreateWorld({}).ok());
  EXPECT_TRUE(Eventually([&game = arena, &world] { return game->DeleteWorld(world).ok(); }));
}

TEST_F(LimitsTest, RequestsThatWaitBehindABuildAreBoundedInBytes) {
  std::latch building(1), may_finish(1);
  Restart({.build_mesh =
               [&](MeshData data, double unit) {
                 if (unit != 1) {
                   building.count_down();
                   may_finish.wait();
                 }
                 return Mesh::Create(std::move(data), unit);
               },
           .limits = {.request_memory_bytes = kMiB}});
  const std::string world = Must(connection_->CreateWorld({.lock_step = true, .space = {0.5}}));
  const WorldEdits large = {.instances = {{.mesh = Must(connection_->UploadMesh(Room()))}},
                            .sources = {{.directivity = std::string(600'000, 'x')}}};
  auto waiting = std::async(std::launch::async, [&] { return connection_->Step(world, large); });
  building.wait();
  EXPECT_THAT(connection_->Step(world, large), IsFull("--request-memory"));
  EXPECT_THAT(connection_->Query(world, {.sources = large.sources}), IsFull("--request-memory"));
  const auto game = connection_->Drive(world);
  game->Send(large).IgnoreError();
  EXPECT_THAT(game->Sync(kPatience), IsFull("--request-memory"));
  may_finish.count_down();
  EXPECT_TRUE(waiting.get().ok());
  EXPECT_TRUE(Eventually([&] { return connection_->Step(world, large).ok(); }));
}

TEST_F(LimitsTest, OneCallAsksAboutOnlySoManyMeshes) {
  v1::FindMissingMeshesRequest request;
  v1::FindMissingMeshesResponse response;
  const auto ask = [&](int count) {
    while (request.mesh_hashes_size() < count) request.add_mesh_hashes(MeshHash(64, 'a'));
    grpc::ClientContext context;
    return FromGrpc(StubOf(*server_)->FindMissingMeshes(&context, request, &response));
  };
  EXPECT_EQ(ask(16'384), absl::OkStatus());
  EXPECT_THAT(ask(16'385), IsFull("16385 hashes"));
}

TEST(LimitOptionsTest, ASenselessLimitIsNamed) {
  for (const auto& [limits, flag] :
       {std::pair(ServerLimits{.mesh_memory_bytes = 8}, "--mesh-memory"),
        std::pair(ServerLimits{.data_quota_bytes = kMiB}, "--data-quota needs --data"),
        std::pair(ServerLimits{.world_expiry_s = -1}, "--world-expiry"),
        std::pair(ServerLimits{.max_streams = 0}, "--max-streams"),
        std::pair(ServerLimits{.call_rate_hz = 0}, "--call-rate")}) {
    EXPECT_THAT(Server::Start({.listen = kAnyPort, .limits = limits}),
                FailsWith(StatusCode::kInvalidArgument, flag));
  }
}

}  // namespace
}  // namespace earshot
