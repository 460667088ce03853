#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>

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
  bad_index.triangles[7][1] = 8;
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

}  // namespace
}  // namespace earshot
