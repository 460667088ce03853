#include "engine/world.h"

#include <algorithm>
#include <map>
#include <new>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/cuda/cuda_pipeline.h"
#include "engine/materials.h"
#include "engine/physics/air.h"
#include "engine/pipeline/pipeline.h"
#include "engine/roster.h"
#include "engine/validate.h"

namespace earshot {
namespace {

Medium MediumOf(const Atmosphere& atmosphere) {
  Medium air = {.halvings_per_m = ToBands(AirLossDbPerMetre(atmosphere)) * (1 / 3.0103f),
                .speed_m_per_s = SpeedOfSound(atmosphere)};
  for (int bin = 0; bin < Echogram::kBins; ++bin) {
    air.passed_in_detour[bin] = air.Passed(Echogram::MiddleOf(bin));
  }
  return air;
}

std::unique_ptr<Pipeline> NewPipeline(const WorldOptions& options) {
  switch (options.backend) {
    case Backend::kCuda:
      return NewCudaPipeline(options.trace, options.device_budget_bytes);
    case Backend::kCudaHost:
      return NewCudaHostPipeline(options.trace);
    case Backend::kEmbree:
      break;
  }
  return NewEmbreePipeline(options.trace);
}

}  // namespace

struct World::State {
  void Trace() {
    if (pipeline == nullptr || layout == nullptr) {
      if (layout == nullptr) layout = std::make_shared<Layout>(instances, materials);
      if (pipeline == nullptr) pipeline = NewPipeline(options);
      pipeline->SetLayout(layout);
      Forget();
    }
    const std::vector<ListenerId> listener_ids = listeners.Ids();
    frame.source_ids = sources.Ids();
    packets.resize(listener_ids.size());
    for (std::size_t i = 0; i < packets.size(); ++i) {
      packets[i].listener = listener_ids[i];
      packets[i].update = updates;
      packets[i].sources.clear();
      packets[i].paths.clear();
    }
    if (packets.empty() || frame.source_ids.empty()) {
      Forget();
      stats = {};
      return;
    }
    frame.listeners = listeners.Advance(*layout, Combine(options.trace.seed, 2 * updates));
    frame.sources = sources.Advance(*layout, Combine(options.trace.seed, 2 * updates + 1));
    stats = pipeline->Update(frame, packets);
  }

  void TraceOrLeaveDevice() {
    try {
      Trace();
    } catch (const DeviceFault& fault) {
      pipeline.reset();
      options.backend = Backend::kEmbree;
      Trace();
      stats.device_fault = fault.what();
    }
  }

  absl::Status Fail(absl::Status status) {
    pipeline.reset();
    packets.clear();
    return status;
  }

  void Forget() {
    listeners.Forget();
    sources.Forget();
  }

  WorldOptions options;
  std::map<InstanceId, Instance> instances;
  MaterialTable materials;
  Roster listeners{"listener", kMaxListeners};
  Roster sources{"source", kMaxSources};

  std::shared_ptr<const Layout> layout;  // Null once out of date.
  std::unique_ptr<Pipeline> pipeline;
  Frame frame = {.air = MediumOf({})};
  std::uint64_t updates = 0;
  std::vector<Packet> packets;
  UpdateStats stats;
};

absl::StatusOr<std::unique_ptr<World>> World::Create(const WorldOptions& options) {
  if (absl::Status status = Validate(options.trace); !status.ok()) return status;
  return std::unique_ptr<World>(new World(options));
}

World::World(const WorldOptions& options) : state_(std::make_unique<State>()) {
  state_->options = options;
}

World::~World() = default;

absl::Status World::SetInstance(InstanceId id, const std::shared_ptr<const Mesh>& mesh,
                                const Transform& transform, const InstanceTraits& /*traits*/) {
  if (mesh == nullptr)
    return absl::InvalidArgumentError(absl::StrCat("instance ", id, ": no mesh"));
  if (absl::Status status = Validate(id, transform); !status.ok()) return status;
  if (state_->instances.size() == kMaxInstances && !state_->instances.contains(id)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("instance ", id, ": a world holds at most ", kMaxInstances, " instances"));
  }
  Instance& instance = state_->instances[id];
  if (instance.mesh.get() != &mesh->geometry() || instance.transform != transform) {
    instance = {{mesh, &mesh->geometry()}, transform};
    state_->layout.reset();
  }
  return absl::OkStatus();
}

absl::Status World::RemoveInstance(InstanceId id) {
  if (state_->instances.erase(id) == 0) {
    return absl::NotFoundError(absl::StrCat("unknown instance id ", id));
  }
  state_->layout.reset();
  return absl::OkStatus();
}

absl::Status World::SetMaterials(MaterialTable materials) {
  if (absl::Status status = ValidateMaterials(materials); !status.ok()) return status;
  if (materials != state_->materials) {
    state_->materials = std::move(materials);
    state_->layout.reset();
  }
  return absl::OkStatus();
}

absl::Status World::SetAtmosphere(const Atmosphere& atmosphere) {
  if (absl::Status status = Validate(atmosphere); !status.ok()) return status;
  state_->frame.air = MediumOf(atmosphere);
  return absl::OkStatus();
}

absl::Status World::SetSource(const Source& source) {
  if (absl::Status status = Validate(source); !status.ok()) return status;
  return state_->sources.Set(source.id, source.position_m, source.level_db);
}

absl::Status World::RemoveSource(SourceId id) { return state_->sources.Remove(id); }

absl::Status World::SetListener(const Listener& listener) {
  if (absl::Status status = Validate(listener); !status.ok()) return status;
  return state_->listeners.Set(listener.id, listener.position_m, listener.noise_floor_db);
}

absl::Status World::RemoveListener(ListenerId id) { return state_->listeners.Remove(id); }

absl::Status World::Update() {
  ++state_->updates;
  try {
    state_->TraceOrLeaveDevice();
    return absl::OkStatus();
  } catch (const std::bad_alloc&) {
    return state_->Fail(absl::ResourceExhaustedError("out of memory while tracing"));
  } catch (const std::length_error& error) {
    return state_->Fail(absl::ResourceExhaustedError(error.what()));
  } catch (const std::runtime_error& error) {
    return state_->Fail(absl::InternalError(error.what()));
  }
}

std::span<const Packet> World::packets() const { return state_->packets; }

const UpdateStats& World::stats() const { return state_->stats; }

absl::StatusOr<std::vector<RoomMetrics>> World::Metrics(ListenerId listener) const {
  const auto packet = std::ranges::find(state_->packets, listener, &Packet::listener);
  if (packet == state_->packets.end()) {
    return absl::NotFoundError(absl::StrCat("unknown listener id ", listener));
  }
  std::vector<RoomMetrics> metrics;
  if (packet->sources.empty()) return metrics;
  try {
    const std::vector<RoomMetrics> all =
        state_->pipeline->Measure(static_cast<std::uint32_t>(packet - state_->packets.begin()));
    const std::vector<SourceId>& ids = state_->frame.source_ids;
    for (const HeardSource& source : packet->sources) {
      metrics.push_back(all[std::ranges::lower_bound(ids, source.id) - ids.begin()]);
    }
    return metrics;
  } catch (const DeviceFault& fault) {
    return absl::UnavailableError(fault.what());
  }
}

}  // namespace earshot
