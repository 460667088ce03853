#include "proto/packet_codec.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/convert.h"

namespace earshot {
namespace {

using Floats = google::protobuf::RepeatedField<float>;

// The wire's numbering leaves zero for "unspecified".
constexpr int kKindOffset = v1::PATH_KIND_DIRECT;
static_assert(static_cast<int>(PathKind::kReflected) + kKindOffset == v1::PATH_KIND_REFLECTED);

template <std::size_t N>
void Append(const std::array<float, N>& values, Floats* array) {
  array->Add(values.begin(), values.end());
}

template <std::size_t N>
void Read(const Floats& array, int index, std::array<float, N>& values) {
  std::copy_n(array.data() + static_cast<std::size_t>(index) * N, N, values.begin());
}

void AppendTail(const LateReverb& late, v1::Packet* out) {
  if (late.slow_energy != BandValues{} || late.slow_decay_s != BandValues{}) {
    out->add_slow_tails(out->late_onsets_s_size());
    Append(late.slow_energy, out->mutable_slow_energies());
    Append(late.slow_decay_s, out->mutable_slow_decays_s());
  }
  out->add_late_onsets_s(late.onset_s);
  Append(late.energy, out->mutable_late_energies());
  Append(late.decay_s, out->mutable_late_decays_s());
  Append(late.direction, out->mutable_late_directions());
  out->add_late_spreads_deg(late.SpreadDegrees());
}

void ToProto(const Packet& packet, v1::Packet* out) {
  out->set_listener_id(packet.listener);
  out->set_update(packet.update);
  for (const HeardSource& source : packet.sources) {
    out->add_source_ids(source.id);
    out->add_path_counts(source.path_count);
    out->add_has_late(source.has_late);
    out->add_source_generations(source.generation);
    out->add_source_levels_db(source.level_db);
    for (const Path& path : packet.PathsOf(source)) {
      out->add_path_ids(path.id);
      out->add_path_kinds(static_cast<v1::PathKind>(static_cast<int>(path.kind) + kKindOffset));
      out->add_path_delays_s(path.delay_s);
      Append(path.direction, out->mutable_path_directions());
      Append(path.energy, out->mutable_path_energies());
    }
    if (source.has_late) AppendTail(source.late, out);
  }
  out->set_openness(packet.open_air.openness);
  Append(packet.open_air.direction, out->mutable_open_air_direction());
  out->set_tick(packet.tick);
  out->set_pass(packet.pass);
  Append(packet.standing.energy, out->mutable_standing_energies());
  Append(packet.standing.decay_s, out->mutable_standing_decays_s());
  out->set_standing_onset_s(packet.standing.onset_s);
  out->set_speed_of_sound_m_per_s(packet.speed_m_per_s);
  out->set_noise_floor_db(packet.noise_floor_db);
}

// The spreads follow from the directions, and are not read. An earlier server leaves out whole
// arrays.
absl::Status CheckLengths(const v1::Packet& in) {
  const std::int64_t sources = in.source_ids_size();
  const std::int64_t paths =
      std::accumulate(in.path_counts().begin(), in.path_counts().end(), std::int64_t{0});
  const std::int64_t tails = std::count(in.has_late().begin(), in.has_late().end(), true);
  const std::int64_t slow_tails = in.slow_tails_size();
  const auto or_none = [](const auto& array, std::int64_t size) {
    return array.empty() ? 0 : size;
  };
  const struct {
    const char* name;
    int actual;
    std::int64_t expected;
  } arrays[] = {
      {"path_counts", in.path_counts_size(), sources},
      {"has_late", in.has_late_size(), sources},
      {"path_ids", in.path_ids_size(), paths},
      {"path_kinds", in.path_kinds_size(), paths},
      {"path_delays_s", in.path_delays_s_size(), paths},
      {"path_directions", in.path_directions_size(), 3 * paths},
      {"path_energies", in.path_energies_size(), kBandCount * paths},
      {"late_onsets_s", in.late_onsets_s_size(), tails},
      {"late_energies", in.late_energies_size(), kBandCount * tails},
      {"late_decays_s", in.late_decays_s_size(), kBandCount * tails},
      {"late_directions", in.late_directions_size(), 3 * tails},
      {"slow_energies", in.slow_energies_size(), kBandCount * slow_tails},
      {"slow_decays_s", in.slow_decays_s_size(), kBandCount * slow_tails},
      {"open_air_direction", in.open_air_direction_size(), or_none(in.open_air_direction(), 3)},
      {"source_generations", in.source_generations_size(),
       or_none(in.source_generations(), sources)},
      {"source_levels_db", in.source_levels_db_size(), in.source_generations_size()},
      {"standing_energies", in.standing_energies_size(),
       or_none(in.standing_energies(), kBandCount)},
      {"standing_decays_s", in.standing_decays_s_size(), in.standing_energies_size()}};
  for (const auto& [name, actual, expected] : arrays) {
    if (actual != expected) {
      return absl::InvalidArgumentError(
          absl::StrCat("packet: ", name, " has ", actual, " values instead of ", expected));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Packet> FromProto(const v1::Packet& in) {
  if (absl::Status status = CheckLengths(in); !status.ok()) return status;
  Packet packet{.listener = in.listener_id(),
                .update = in.update(),
                .tick = in.tick(),
                .pass = in.pass(),
                .noise_floor_db = in.noise_floor_db()};
  if (in.speed_of_sound_m_per_s() != 0) packet.speed_m_per_s = in.speed_of_sound_m_per_s();
  packet.paths.resize(in.path_ids_size());
  for (int i = 0; i < in.path_ids_size(); ++i) {
    const int kind = in.path_kinds().Get(i);
    if (kind < v1::PATH_KIND_DIRECT || kind > v1::PATH_KIND_REFLECTED) {
      return absl::InvalidArgumentError(absl::StrCat("packet: unknown path kind ", kind));
    }
    Path& path = packet.paths[i];
    path.id = in.path_ids(i);
    path.kind = static_cast<PathKind>(kind - kKindOffset);
    path.delay_s = in.path_delays_s(i);
    Read(in.path_directions(), i, path.direction);
    Read(in.path_energies(), i, path.energy);
  }
  packet.sources.resize(in.source_ids_size());
  std::uint32_t next_path = 0;
  int tail = 0;
  int slow = 0;
  for (int i = 0; i < in.source_ids_size(); ++i) {
    HeardSource& source = packet.sources[i];
    source = {.id = in.source_ids(i),
              .first_path = next_path,
              .path_count = in.path_counts(i),
              .has_late = in.has_late(i)};
    next_path += source.path_count;
    if (!in.source_generations().empty()) {
      source.generation = in.source_generations(i);
      source.level_db = in.source_levels_db(i);
    }
    if (!source.has_late) continue;
    source.late.onset_s = in.late_onsets_s(tail);
    Read(in.late_energies(), tail, source.late.energy);
    Read(in.late_decays_s(), tail, source.late.decay_s);
    Read(in.late_directions(), tail, source.late.direction);
    if (slow < in.slow_tails_size() && std::cmp_equal(in.slow_tails(slow), tail)) {
      Read(in.slow_energies(), slow, source.late.slow_energy);
      Read(in.slow_decays_s(), slow++, source.late.slow_decay_s);
    }
    ++tail;
  }
  if (slow < in.slow_tails_size()) {
    return absl::InvalidArgumentError(absl::StrCat("packet: slow_tails has ", in.slow_tails(slow),
                                                   ", which is out of order or names no tail"));
  }
  packet.open_air.openness = in.openness();
  if (!in.open_air_direction().empty()) Read(in.open_air_direction(), 0, packet.open_air.direction);
  packet.standing.onset_s = in.standing_onset_s();
  if (!in.standing_energies().empty()) {
    Read(in.standing_energies(), 0, packet.standing.energy);
    Read(in.standing_decays_s(), 0, packet.standing.decay_s);
  }
  return packet;
}

void EncodePacket(const Packet& packet, std::string* bytes) {
  // Kept between calls so that its arrays are not grown afresh for every listener.
  thread_local v1::Packet scratch;
  scratch.Clear();
  ToProto(packet, &scratch);
  v1::ListenResponse response;
  response.mutable_packet()->Swap(&scratch);
  response.SerializeToString(bytes);
  response.mutable_packet()->Swap(&scratch);
}

std::string EncodeDatagrams(const Datagrams& datagrams) {
  v1::ListenResponse response;
  v1::Datagrams& out = *response.mutable_datagrams();
  out.set_listener_id(datagrams.listener);
  for (const std::string& datagram : datagrams.datagrams) out.add_datagrams(datagram);
  return response.SerializeAsString();
}

absl::StatusOr<Packet> DecodePacket(std::string_view bytes) {
  v1::ListenResponse response;
  if (bytes.size() > std::numeric_limits<int>::max() ||
      !response.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !response.has_packet()) {
    return absl::InvalidArgumentError("packet: the bytes are not an encoded packet");
  }
  return FromProto(response.packet());
}

}  // namespace earshot
