#include "server/world_registry.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace earshot {
namespace {

constexpr std::size_t kMaxWorlds = 256;
constexpr std::size_t kMaxIdLength = 64;

bool IsValidId(const std::string& id) {
  return id.size() <= kMaxIdLength && std::ranges::all_of(id, [](char c) {
           return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
         });
}

LiveWorld::Clock::duration PeriodOf(double rate_hz) {
  return std::chrono::duration_cast<LiveWorld::Clock::duration>(
      std::chrono::duration<double>(1 / rate_hz));
}

// Random, so that a client of a restarted server cannot mistake another's world for its own.
std::string NewId() {
  std::random_device random;
  return absl::StrCat(absl::Hex(random(), absl::kZeroPad8), absl::Hex(random(), absl::kZeroPad8));
}

}  // namespace

WorldRegistry::WorldRegistry(const ServerOptions& options, MeshStore& meshes, Compute& compute,
                             Telemetry& telemetry)
    : backend_(options.backend),
      device_budget_bytes_(options.device_budget_bytes),
      periods_{PeriodOf(options.rate_hz), PeriodOf(options.direct_rate_hz)},
      meshes_(meshes),
      compute_(compute),
      telemetry_(telemetry) {}

WorldRegistry::~WorldRegistry() {
  Stop();
  for (const std::shared_ptr<LiveWorld>& world : retired_) world->Join();
}

absl::StatusOr<std::string> WorldRegistry::Create(const WorldConfig& config) {
  if (!IsValidId(config.id)) {
    return absl::InvalidArgumentError(absl::StrCat("a world id is up to ", kMaxIdLength,
                                                   " of A-Z, a-z, 0-9, '.', '_' and '-', unlike '",
                                                   config.id, "'"));
  }
  std::string id = config.id.empty() ? NewId() : config.id;
  absl::StatusOr<std::unique_ptr<World>> world =
      World::Create({.trace = config.trace,
                     .backend = backend_,
                     .device_budget_bytes = device_budget_bytes_,
                     .space = config.space,
                     .spreads_fills = !config.lock_step});
  if (!world.ok()) return world.status();

  const std::lock_guard lock(mutex_);
  if (!stopped_.ok()) return stopped_;
  if (worlds_.contains(id)) {
    return absl::AlreadyExistsError(absl::StrCat("world '", id, "' already exists"));
  }
  if (worlds_.size() >= kMaxWorlds) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server already holds its limit of ", kMaxWorlds, " worlds"));
  }
  std::erase_if(retired_, [](const std::shared_ptr<LiveWorld>& retired) {
    if (!retired->stopped()) return false;
    retired->Join();
    return true;
  });
  try {
    worlds_.emplace(id, std::make_shared<LiveWorld>(
                            id, std::make_unique<Match>(id, *std::move(world), telemetry_),
                            config.lock_step ? std::nullopt : std::optional(periods_),
                            config.space.metres_per_unit, meshes_, compute_, telemetry_));
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot start a thread for world '", id, "': ", error.code().message()));
  }
  telemetry_.worlds.Increment();
  telemetry_.Info(absl::StrCat("world ", id, " created"));
  return id;
}

absl::StatusOr<std::shared_ptr<LiveWorld>> WorldRegistry::Find(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return FindLocked(id);
}

absl::Status WorldRegistry::Delete(const std::string& id) {
  const std::lock_guard lock(mutex_);
  absl::StatusOr<std::shared_ptr<LiveWorld>> world = FindLocked(id);
  if (!world.ok()) return world.status();
  Retire(*std::move(world), absl::NotFoundError(absl::StrCat("world '", id, "' was deleted")));
  worlds_.erase(id);
  telemetry_.Info(absl::StrCat("world ", id, " deleted"));
  return absl::OkStatus();
}

void WorldRegistry::Stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = absl::UnavailableError("the server is stopping");
  for (auto& [id, world] : worlds_) Retire(std::move(world), stopped_);
  worlds_.clear();
}

absl::StatusOr<std::shared_ptr<LiveWorld>> WorldRegistry::FindLocked(const std::string& id) const {
  if (!stopped_.ok()) return stopped_;
  const auto found = worlds_.find(id);
  if (found == worlds_.end()) return absl::NotFoundError(absl::StrCat("unknown world '", id, "'"));
  return found->second;
}

void WorldRegistry::Retire(std::shared_ptr<LiveWorld> world, const absl::Status& why) {
  world->Close(why);
  retired_.push_back(std::move(world));
  telemetry_.worlds.Decrement();
}

}  // namespace earshot
