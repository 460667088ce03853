#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/job.h"

namespace earshot {

// See docs/operations.md.
struct BenchOptions {
  RemoteOptions server;
  std::string metrics;                          // Empty: nothing is said of the server's side.
  std::string level;                            // A folder. Empty: the built-in town.
  std::vector<std::string> worlds = {"16x32"};  // Each is LISTENERSxSOURCES[:COUNT].
  double seconds = 10;
  double warm_s = 3;
  double ramp_s = 0;   // Between the starts of worlds.
  double churn_s = 0;  // A world's mean life. 0: nobody comes or goes.
  std::size_t spike_sources = 0;
  std::size_t upload_triangles = 0;
  float transmission_loss_db = 35;
  bool relays = false;
  bool queries = false;
};

// Plays matches through a running server, and prints how they fared. Throws std::runtime_error.
void Bench(const BenchOptions& options);

}  // namespace earshot
