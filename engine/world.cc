#include "engine/world.h"

#include <algorithm>
#include <map>
#include <new>
#include <optional>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/axes.h"
#include "engine/beams.h"
#include "engine/cuda/cuda_pipeline.h"
#include "engine/geometry/scenery.h"
#include "engine/limit.h"
#include "engine/materials.h"
#include "engine/physics/air.h"
#include "engine/pipeline/pipeline.h"
#include "engine/roster.h"
#include "engine/validate.h"
#include "engine/volumes.h"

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
      return NewCudaPipeline(options);
    case Backend::kCudaHost:
      return NewCudaHostPipeline(options);
    case Backend::kEmbree:
      break;
  }
  return NewEmbreePipeline(options);
}

float Energy(float level_db) { return std::pow(10.0f, level_db / 10); }

}  // namespace

struct World::State {
  explicit State(const WorldOptions& world_options) : options(world_options), axes(options.space) {}

  void Trace() {
    if (pipeline == nullptr) {
      pipeline = NewPipeline(options);
      is_laid_out = false;
    }
    const std::vector<ListenerId> listener_ids = listeners.Ids();
    frame.source_ids = sources.Ids();
    packets.swap(last_packets);
    packets.resize(listener_ids.size());
    for (std::size_t i = 0; i < packets.size(); ++i) {
      packets[i].listener = listener_ids[i];
      packets[i].update = updates;
      packets[i].sources.clear();
      packets[i].paths.clear();
    }
    if (packets.empty()) {
      sources.Forget();
      stats = {};
      return;
    }

    ReviseLayout();
    const Layout& layout = *scenery.layout();
    volumes.Advance(layout, frame.regions, frame.region_boxes, upheaval.places);
    PlaceCapsules(layout);
    frame.events.clear();
    for (const Change& change : upheaval.places) {
      if (change.is_event) frame.events.push_back(change.box);
    }
    upheaval.wakes |= !upheaval.places.empty() || stats.is_filling;
    frame.listeners = listeners.Advance(layout, upheaval, Combine(options.trace.seed, 2 * updates));
    frame.sources = sources.Advance(layout, upheaval, Combine(options.trace.seed, 2 * updates + 1));
    frame.beam_rows = beams.rows();
    upheaval = {};
    stats = pipeline->Update(frame, last_packets, packets);
  }

  void ReviseLayout() {
    std::optional<Changes> changes = scenery.Revise(listeners.Middle());
    if (!std::exchange(is_laid_out, true)) changes.emplace();
    if (!changes) return;
    if (pipeline->SetLayout(scenery.layout(), *changes)) {
      listeners.Forget();
      sources.Forget();
    }
    upheaval.places = std::move(changes->places);
    upheaval.shift = std::max(upheaval.shift, changes->material_shift);
  }

  void PlaceCapsules(const Layout& layout) {
    frame.bodies.clear();
    frame.body_boxes.clear();
    for (const auto& [id, capsule] : capsules) {
      const Body body = {layout.ToEngine(axes.Point(capsule.start)),
                         layout.ToEngine(axes.Point(capsule.end)), axes.Metres(capsule.radius),
                         capsule.owner};
      Box box;
      box.Include(body.start);
      box.Include(body.end);
      frame.bodies.push_back(body);
      frame.body_boxes.push_back(box.Padded(body.Margin()));
    }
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

  WorldOptions options;
  const Axes axes;
  Scenery scenery;
  Volumes volumes;
  std::map<CapsuleId, Capsule> capsules;
  Beams beams;
  Roster listeners{"listener", kMaxListeners};
  Roster sources{"source", kMaxSources};
  Upheaval upheaval;

  std::unique_ptr<Pipeline> pipeline;
  bool is_laid_out = false;  // The pipeline has had a layout.
  Frame frame = {.air = MediumOf({}), .to_game = axes.ToGame()};
  std::uint64_t updates = 0;
  std::vector<Packet> packets;
  std::vector<Packet> last_packets;
  UpdateStats stats;
};

absl::StatusOr<std::unique_ptr<World>> World::Create(const WorldOptions& options) {
  absl::Status status = Validate(options.trace);
  status.Update(Validate(options.space));
  if (!status.ok()) return status;
  return std::unique_ptr<World>(new World(options));
}

World::World(const WorldOptions& options) : state_(std::make_unique<State>(options)) {}

World::~World() = default;

absl::Status World::SetInstance(InstanceId id, const std::shared_ptr<const Mesh>& mesh,
                                const Transform& transform, const InstanceTraits& traits) {
  if (mesh == nullptr)
    return absl::InvalidArgumentError(absl::StrCat("instance ", id, ": no mesh"));
  absl::Status status = Validate(id, transform, state_->options.space);
  status.Update(CheckRoom(state_->scenery.instances(), id, "instance", kMaxInstances));
  if (!status.ok()) return status;
  state_->scenery.Set(id, Instance{{mesh, &mesh->geometry()},
                                   state_->axes.Place(transform, mesh->metres_per_unit()),
                                   traits});
  return status;
}

absl::Status World::RemoveInstance(InstanceId id) {
  if (!state_->scenery.instances().contains(id)) return UnknownId("instance", id);
  state_->scenery.Set(id, std::nullopt);
  return absl::OkStatus();
}

absl::Status World::SetCapsule(const Capsule& capsule) {
  absl::Status status = Validate(capsule, state_->options.space);
  status.Update(CheckRoom(state_->capsules, capsule.id, "capsule", kMaxCapsules));
  if (status.ok()) state_->capsules[capsule.id] = capsule;
  return status;
}

absl::Status World::RemoveCapsule(CapsuleId id) {
  return state_->capsules.erase(id) > 0 ? absl::OkStatus() : UnknownId("capsule", id);
}

absl::Status World::SetVolume(const Volume& volume) {
  if (absl::Status status = Validate(volume, state_->options.space); !status.ok()) return status;
  return state_->volumes.Set(
      {volume.id, volume.shape, state_->axes.Place(volume.transform, 1), volume.loss_db_per_m});
}

absl::Status World::RemoveVolume(VolumeId id) { return state_->volumes.Remove(id); }

absl::Status World::SetDirectivity(const std::string& name, const Directivity& directivity) {
  if (absl::Status status = Validate(name, directivity); !status.ok()) return status;
  const absl::StatusOr<bool> has_changed = state_->beams.Set(name, directivity);
  if (has_changed.value_or(false)) state_->upheaval.shift = 1;
  return has_changed.status();
}

absl::Status World::SetMaterials(MaterialTable materials) {
  absl::Status status = ValidateMaterials(materials);
  if (status.ok()) state_->scenery.SetMaterials(std::move(materials));
  return status;
}

absl::Status World::SetAtmosphere(const Atmosphere& atmosphere) {
  if (absl::Status status = Validate(atmosphere); !status.ok()) return status;
  const Medium air = MediumOf(atmosphere);
  state_->upheaval.wakes |=
      air.speed_m_per_s != state_->frame.air.speed_m_per_s ||
      ToValues(air.halvings_per_m) != ToValues(state_->frame.air.halvings_per_m);
  state_->frame.air = air;
  return absl::OkStatus();
}

absl::Status World::SetSource(const Source& source) {
  if (absl::Status status = Validate(source, state_->options.space); !status.ok()) return status;
  const absl::StatusOr<const Bands*> rows = state_->beams.Find(source.directivity);
  if (!rows.ok())
    return absl::NotFoundError(absl::StrCat("source ", source.id, ": ", rows.status().message()));
  const Axes& axes = state_->axes;
  return state_->sources.Set(
      source.id, axes.Point(source.position_m),
      {.loudness = Energy(source.level_db),
       .owner = source.owner,
       .beam =
           *rows == nullptr ? Beam{} : Beam{*rows, Beams::kRows, axes.UnitVector(source.forward)},
       .radius_m = axes.Metres(source.radius),
       .range_m = source.range > 0 ? axes.Metres(source.range) : kInfinity,
       .side = axes.UnitVector(source.side)});
}

absl::Status World::RemoveSource(SourceId id) { return state_->sources.Remove(id); }

absl::Status World::SetListener(const Listener& listener) {
  if (absl::Status status = Validate(listener, state_->options.space); !status.ok()) return status;
  return state_->listeners.Set(listener.id, state_->axes.Point(listener.position_m),
                               {.loudness = Energy(listener.noise_floor_db)});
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
  if (packet == state_->packets.end()) return UnknownId("listener", listener);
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
