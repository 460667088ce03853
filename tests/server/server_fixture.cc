#include "tests/server/server_fixture.h"

#include <curl/curl.h>

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace earshot {

MeshData Room() {
  MeshData mesh{.material_names = {"wall"}};
  for (int i = 0; i < 8; ++i) {
    mesh.vertices_m.push_back({i & 1 ? 10.0f : 0.0f, i & 2 ? 4.0f : 0.0f, i & 4 ? 8.0f : 0.0f});
  }
  constexpr std::uint32_t kFaces[6][4] = {{0, 1, 3, 2}, {4, 6, 7, 5}, {0, 4, 5, 1},
                                          {2, 3, 7, 6}, {0, 2, 6, 4}, {1, 5, 7, 3}};
  for (const auto& [a, b, c, d] : kFaces) {
    mesh.triangles.push_back({a, b, c});
    mesh.triangles.push_back({a, c, d});
  }
  mesh.triangle_materials.resize(mesh.triangles.size());
  return mesh;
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
  Material wall;
  wall.absorption.fill(0.3f);
  wall.scattering.fill(0.4f);
  WorldEdits edits{.materials = MaterialTable{.named = {{"wall", wall}}},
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
  const curl_write_callback append = [](char* data, std::size_t, std::size_t size, void* page) {
    static_cast<std::string*>(page)->append(data, size);
    return size;
  };
  std::string page;
  const std::string url = "http://" + server_->metrics_address() + "/metrics";
  CURL* curl = curl_easy_init();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &page);
  EXPECT_EQ(curl_easy_perform(curl), CURLE_OK);
  curl_easy_cleanup(curl);
  const std::size_t at = page.find("\n" + series + " ");
  return at == std::string::npos ? NAN : std::stod(page.substr(at + series.size() + 2));
}

}  // namespace earshot
