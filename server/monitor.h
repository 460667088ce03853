#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "server/address.h"

struct mg_context;

namespace earshot {

inline constexpr char kHealthPath[] = "/healthz";
inline constexpr char kReadyPath[] = "/readyz";

// The plain HTTP listener that serves /metrics and the two probes.
class Monitor {
 public:
  // `scrape` gives the page of metrics, on several threads at once.
  explicit Monitor(std::function<std::string()> scrape) : scrape_(std::move(scrape)) {}
  ~Monitor();

  // Serves until destroyed, and returns the port. Call it at most once.
  absl::StatusOr<int> Start(const ListenAddress& address);

  // Thread-safe. It starts as not ready.
  void SetReady(bool is_ready) { is_ready_ = is_ready; }

 private:
  const std::function<std::string()> scrape_;
  std::atomic<bool> is_ready_ = false;
  mg_context* context_ = nullptr;
};

// Asks the Monitor at HOST:PORT for a page. Fails, saying why, unless the answer is 200.
absl::StatusOr<std::string> Fetch(const std::string& address, const char* path,
                                  std::chrono::milliseconds timeout);

}  // namespace earshot
