#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "client/connection/connection.h"
#include "server/server.h"

namespace earshot {

inline constexpr char kAnyPort[] = "127.0.0.1:0";

// Only ever reached by a failing test.
inline constexpr std::chrono::seconds kPatience(120);

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches a Status or a StatusOr that has this code, and these words in its message.
MATCHER_P2(FailsWith, code, words, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).code() == code && StatusOf(arg).message().find(words) != std::string::npos;
}

// Ends the test if `result` is an error.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

// A closed room from (0, 0, 0) to (10, 4, 8), of the material "wall".
MeshData Room();

// A vast sheet across the x axis, of the same.
MeshData Partition(double x);

Material Uniform(float absorption, float scattering, float transmission_loss_db = kOpaqueDb);

inline constexpr int k1kHz = 4;

// The level of all of a source's paths of one kind: minus infinity with none.
double PathsDb(const Packet& packet, SourceId source, PathKind kind, int band = k1kHz);

// A real server on a free loopback port, and a real connection to it.
class ServerFixture : public testing::Test {
 protected:
  ServerFixture() { Restart({}); }

  // Stops the server, and starts another with these options. Ask for metrics only where they
  // are needed: their HTTP library takes two seconds to stop.
  void Restart(ServerOptions options);

  // Uploads Room(), and places it with sources and listeners whose ids count from 1.
  WorldEdits Furnish(int sources, int listeners);

  // A furnished lock-step world that has had its first update.
  std::string SteppedWorld(int sources, int listeners);

  // Scrapes /metrics for one series, such as `name{label="value"}`. NaN if it is absent.
  [[nodiscard]] double Metric(const std::string& series) const;

  std::unique_ptr<Server> server_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace earshot
