#include "server/world_registry.h"

#include <chrono>
#include <cstddef>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/names.h"

namespace earshot {
namespace {

constexpr std::size_t kMaxWorlds = 256;

absl::Status CheckId(const char* what, const std::string& id) {
  if (IsValidId(id)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      what, " is up to ", kMaxIdLength, " of A-Z, a-z, 0-9, '.', '_' and '-', unlike '", id, "'"));
}

LiveWorld::Clock::duration PeriodOf(double rate_hz) {
  return std::chrono::duration_cast<LiveWorld::Clock::duration>(
      std::chrono::duration<double>(1 / rate_hz));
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

absl::StatusOr<std::string> WorldRegistry::Create(const Tenant& tenant, WorldConfig config) {
  absl::Status status = CheckId("a world id", config.id);
  status.Update(CheckId("an owner", config.owner));
  if (!status.ok()) return status;
  // Random, so that a client of a restarted server cannot mistake another's world for its own.
  if (config.id.empty()) config.id = RandomId();
  const std::string& id = config.id;
  const Key key(tenant, id);
  absl::StatusOr<std::unique_ptr<World>> world =
      World::Create({.trace = config.trace,
                     .backend = backend_,
                     .device_budget_bytes = device_budget_bytes_,
                     .space = config.space,
                     .spreads_fills = !config.lock_step});
  if (!world.ok()) return world.status();

  const std::lock_guard lock(mutex_);
  if (!stopped_.ok()) return stopped_;
  if (!config.owner.empty() && FindLocked(key, config.owner).ok()) DeleteLocked(key);
  if (worlds_.contains(key)) {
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
    auto match = std::make_unique<Match>(LogName(tenant, id), *std::move(world), telemetry_);
    worlds_.emplace(key, std::make_shared<LiveWorld>(tenant, config, std::move(match), periods_,
                                                     meshes_, compute_, telemetry_));
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot start a thread for world '", id, "': ", error.code().message()));
  }
  telemetry_.worlds.Increment();
  telemetry_.Info(absl::StrCat("world ", LogName(tenant, id), " created"));
  return id;
}

absl::StatusOr<std::shared_ptr<LiveWorld>> WorldRegistry::Find(
    const Tenant& tenant, const std::string& id, const std::optional<std::string>& owner) {
  const std::lock_guard lock(mutex_);
  return FindLocked({tenant, id}, owner);
}

absl::Status WorldRegistry::Delete(const Tenant& tenant, const std::string& id,
                                   const std::optional<std::string>& owner) {
  const std::lock_guard lock(mutex_);
  absl::Status status = FindLocked({tenant, id}, owner).status();
  if (status.ok()) DeleteLocked({tenant, id});
  return status;
}

void WorldRegistry::Stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = absl::UnavailableError("the server is stopping");
  for (auto& [key, world] : worlds_) Retire(std::move(world), stopped_);
  worlds_.clear();
}

absl::StatusOr<std::shared_ptr<LiveWorld>> WorldRegistry::FindLocked(
    const Key& key, const std::optional<std::string>& owner) const {
  if (!stopped_.ok()) return stopped_;
  const auto found = worlds_.find(key);
  if (found == worlds_.end() || (owner && *owner != found->second->owner())) {
    return absl::NotFoundError(absl::StrCat("unknown world '", key.second, "'"));
  }
  return found->second;
}

void WorldRegistry::DeleteLocked(const Key& key) {
  const auto& [tenant, id] = key;
  Retire(std::move(worlds_.extract(key).mapped()),
         absl::NotFoundError(absl::StrCat("world '", id, "' was deleted")));
  telemetry_.Info(absl::StrCat("world ", LogName(tenant, id), " deleted"));
}

void WorldRegistry::Retire(std::shared_ptr<LiveWorld> world, const absl::Status& why) {
  world->Close(why);
  retired_.push_back(std::move(world));
  telemetry_.worlds.Decrement();
}

}  // namespace earshot
