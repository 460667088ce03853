#include "tests/server/server_fixture.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "packet/mesh_builder.h"
#include "tests/server/scrape.h"

namespace earshot {

MeshData Room() {
  MeshData mesh;
  AddBox(mesh, {0, 0, 0}, {10, 4, 8});
  Paint(mesh, "wall");
  return mesh;
}

MeshData Partition(double x) {
  MeshData mesh;
  AddWall(mesh, x, -500, x, 500, -500, 500);
  Paint(mesh, "wall");
  return mesh;
}

Material Uniform(float absorption, float scattering, float transmission_loss_db) {
  Material material;
  material.absorption.fill(absorption);
  material.scattering.fill(scattering);
  material.transmission_loss_db.fill(transmission_loss_db);
  return material;
}

double PathsDb(const Packet& packet, SourceId source, PathKind kind, int band) {
  const auto heard = std::ranges::find(packet.sources, source, &HeardSource::id);
  if (heard == packet.sources.end()) return -std::numeric_limits<double>::infinity();
  double energy = 0;
  for (const Path& path : packet.PathsOf(*heard))
    energy += path.kind == kind ? path.energy[band] : 0;
  return 10 * std::log10(energy);
}

void ServerFixture::Restart(ServerOptions options) {
  connection_.reset();
  server_.reset();
  options.listen = kAnyPort;
  options.log_level = "warning";
  server_ = Must(Server::Start(options));
  connection_ = Must(Connection::Open(server_->address(), kPatience));
}

WorldEdits ServerFixture::Furnish(int sources, int listeners) {
  WorldEdits edits{.materials = MaterialTable{.named = {{"wall", Uniform(0.3f, 0.4f)}}},
                   .instances = {{.id = 1, .mesh = Must(connection_->UploadMesh(Room()))}}};
  for (int i = 1; i <= sources; ++i) {
    edits.sources.push_back({.id = static_cast<SourceId>(i), .position_m = {2, 1.5, 1 + 0.1 * i}});
  }
  for (int i = 1; i <= listeners; ++i) {
    edits.listeners.push_back(
        {.listener = {.id = static_cast<ListenerId>(i), .position_m = {7, 1.5, 1 + 0.5 * i}}});
  }
  return edits;
}

std::string ServerFixture::SteppedWorld(int sources, int listeners) {
  std::string world = Must(connection_->CreateWorld({.lock_step = true}));
  EXPECT_THAT(Must(connection_->Step(world, Furnish(sources, listeners))).report.refusals,
              testing::IsEmpty());
  return world;
}

double ServerFixture::Metric(const std::string& series) const {
  return MetricIn(Scrape(server_->metrics_address()), series);
}

}  // namespace earshot
