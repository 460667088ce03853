#include <cstring>
#include <random>

#include "proto/convert.h"
#include "proto/mesh_codec.h"
#include "proto/packet_codec.h"
#include "tests/server/server_fixture.h"

namespace earshot {
namespace {

using absl::StatusCode;

Packet RandomPacket(int sources) {
  std::mt19937 random(7);
  const auto fill = [&](auto& values) {
    for (float& value : values) value = std::generate_canonical<float, 24>(random);
  };
  Packet packet{.listener = ~ListenerId{0}, .update = 9, .open_air = {0.25f, {0.5f, 0, -0.5f}}};
  for (int i = 0; i < sources; ++i) {
    HeardSource source{.id = SourceId{3} * i,
                       .first_path = static_cast<std::uint32_t>(packet.paths.size()),
                       .path_count = static_cast<std::uint32_t>(i % 5),
                       .has_late = i % 3 != 1};
    for (std::uint32_t j = 0; j < source.path_count; ++j) {
      Path& path = packet.paths.emplace_back();
      path = {.id = static_cast<std::uint32_t>(random()),
              .kind = static_cast<PathKind>(j),
              .delay_s = 0.01f * (j + 1)};
      fill(path.direction);
      fill(path.energy);
    }
    if (source.has_late) {
      source.late.onset_s = 0.02f * i;
      fill(source.late.energy);
      fill(source.late.decay_s);
      fill(source.late.direction);
    }
    if (source.has_late && i % 4 >= 2) {
      fill(source.late.slow_energy);
      fill(source.late.slow_decay_s);
    }
    packet.sources.push_back(source);
  }
  return packet;
}

auto Fields(const Path& p) { return std::tie(p.id, p.kind, p.delay_s, p.direction, p.energy); }
auto Fields(const HeardSource& s) {
  return std::tie(s.id, s.first_path, s.path_count, s.has_late, s.late.onset_s, s.late.energy,
                  s.late.decay_s, s.late.direction, s.late.slow_energy, s.late.slow_decay_s);
}
MATCHER(SameFields, "") { return Fields(std::get<0>(arg)) == Fields(std::get<1>(arg)); }

TEST(PacketCodecTest, LosesNothing) {
  std::string bytes;
  for (const int sources : {20, 1, 0}) {
    const Packet packet = RandomPacket(sources);
    EncodePacket(packet, &bytes);
    const Packet decoded = Must(DecodePacket(bytes));
    EXPECT_EQ(decoded.listener, packet.listener);
    EXPECT_EQ(decoded.update, packet.update);
    EXPECT_EQ(decoded.open_air.openness, packet.open_air.openness);
    EXPECT_EQ(decoded.open_air.direction, packet.open_air.direction);
    EXPECT_THAT(decoded.sources, testing::Pointwise(SameFields(), packet.sources));
    EXPECT_THAT(decoded.paths, testing::Pointwise(SameFields(), packet.paths));
  }
}

TEST(PacketCodecTest, DamagedBytesNeverGiveAPathOutOfRange) {
  std::string good;
  EncodePacket(RandomPacket(8), &good);
  for (std::size_t at = 0; at < good.size(); ++at) {
    EXPECT_FALSE(DecodePacket(good.substr(0, at)).ok()) << at;
    std::string bytes = good;
    bytes[at] = static_cast<char>(bytes[at] ^ 0x05);
    const Packet packet = DecodePacket(bytes).value_or(Packet());
    for (const HeardSource& source : packet.sources) {
      EXPECT_LE(std::size_t{source.first_path} + source.path_count, packet.paths.size()) << at;
    }
  }
}

TEST(PacketCodecTest, NamesTheArrayOfTheWrongLength) {
  v1::Packet message;
  message.add_source_ids(1);
  message.add_has_late(false);
  message.add_path_counts(4'000'000'000);
  EXPECT_THAT(FromProto(message), FailsWith(StatusCode::kInvalidArgument, "path_ids"));
}

v1::Packet OnTheWire(const Packet& packet) {
  std::string bytes;
  EncodePacket(packet, &bytes);
  v1::ListenResponse response;
  EXPECT_TRUE(response.ParseFromString(bytes));
  return response.packet();
}

TEST(PacketCodecTest, OnlyTailsWithASlowSlopePayForIt) {
  // The tails are those of sources 0, 2, 3 and 5, and only sources 2 and 3 have a slow slope.
  v1::Packet message = OnTheWire(RandomPacket(6));
  EXPECT_THAT(message.slow_tails(), testing::ElementsAre(1, 2));
  EXPECT_EQ(message.slow_energies_size(), 2 * kBandCount);
  EXPECT_EQ(message.slow_decays_s_size(), 2 * kBandCount);
  for (const std::uint32_t bad : {0, 1, 4}) {
    message.set_slow_tails(1, bad);
    EXPECT_THAT(FromProto(message), FailsWith(StatusCode::kInvalidArgument, "slow_tails"));
  }
}

TEST(PacketCodecTest, TheSpreadIsOnTheWire) {
  Packet packet;
  for (const float length : {0.0f, 0.5f, 1.0f}) {
    packet.sources.push_back({.has_late = true, .late = {.direction = {0, length, 0}}});
  }
  // All round, a hemisphere and a point.
  EXPECT_THAT(OnTheWire(packet).late_spreads_deg(),
              testing::Pointwise(testing::FloatNear(0.01f), {360, 180, 0}));
}

TEST(PacketCodecTest, APacketWithoutTheNewerFieldsIsRead) {
  v1::Packet message = OnTheWire(RandomPacket(1));
  message.clear_late_spreads_deg();
  message.clear_openness();
  message.clear_open_air_direction();
  EXPECT_TRUE(Must(FromProto(message)).sources.at(0).has_late);
}

TEST(MeshCodecTest, TheHashIsThatOfTheDocumentedBytes) {
  const MeshData mesh{.vertices_m = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}},
                      .triangles = {{0, 1, 2}},
                      .triangle_materials = {0},
                      .material_names = {"wood"}};
  // From Python: sha256(pack("<4I9f3III4s", 3,1,1,1, 0,0,0,1,0,0,0,1,0, 0,1,2, 0, 4, b"wood")).
  EXPECT_EQ(HashMesh(EncodeMesh(mesh)),
            "c7a69a6252136467ce66743a64f9bf271af44f04f8727f9ab4a7460b26359472");
}

TEST(MeshCodecTest, ReadsBackOnlyAWholeMesh) {
  const std::string bytes = EncodeMesh(Room());
  EXPECT_EQ(EncodeMesh(Must(DecodeMesh(bytes, 1))), bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(DecodeMesh(bytes.substr(0, size), 1),
                FailsWith(StatusCode::kInvalidArgument, "end inside"));
  }
  EXPECT_THAT(DecodeMesh(bytes + "x", 1), FailsWith(StatusCode::kInvalidArgument, "1 bytes more"));
}

TEST(MeshCodecTest, HugeCountsAreRefusedBeforeAnythingIsAllocated) {
  for (std::size_t count = 0; count < 4; ++count) {
    std::string bytes = EncodeMesh(Room());
    std::memset(&bytes[4 * count], 0xff, 4);
    EXPECT_FALSE(DecodeMesh(bytes, 16).ok()) << count;
  }
}

TEST(ConvertTest, UnsetFieldsMeanWhatTheProtoSaysAndZeroMeansZero) {
  v1::Source source;
  source.mutable_position_m();
  EXPECT_EQ(Must(FromProto(source)).level_db, 80);
  source.set_level_db(0);
  EXPECT_EQ(Must(FromProto(source)).level_db, 0);

  v1::Listener listener;
  listener.mutable_position_m();
  EXPECT_EQ(Must(FromProto(listener)).noise_floor_db, 20);

  const Atmosphere air = FromProto(v1::Atmosphere());
  EXPECT_EQ(std::tie(air.temperature_c, air.humidity_percent, air.absorbs),
            std::make_tuple(20.0f, 50.0f, true));
  EXPECT_EQ(Must(FromProto(v1::MeshInstance())).transform, Transform());

  const TraceSettings trace = Must(FromProto(v1::CreateWorldRequest())).trace;
  EXPECT_EQ(trace.quality, Quality::kRealtime);
  EXPECT_EQ(trace.max_taps, 16);
  const WorldConfig config{.trace = {.quality = Quality::kReference, .max_taps = 0}};
  EXPECT_EQ(Must(FromProto(ToProto(config))).trace.max_taps, 0);
  EXPECT_EQ(Must(FromProto(ToProto(config))).trace.quality, Quality::kReference);
}

TEST(ConvertTest, AMaterialIsOpaqueUnlessItHasALoss) {
  v1::MaterialTable message;
  v1::Material& material = *message.mutable_others();
  material.set_ignored(true);
  EXPECT_EQ(Must(FromProto(message)).others, Material{.ignored = true});
  material.add_transmission_loss_db(30);
  EXPECT_THAT(FromProto(message), FailsWith(StatusCode::kInvalidArgument, "transmission_loss_db"));
}

TEST(ConvertTest, ASpaceIsAPresetWithAnyChanges) {
  v1::CreateWorldRequest request;
  EXPECT_EQ(Must(FromProto(request)).space, Space());
  v1::Space& space = *request.mutable_space();
  space.set_preset(v1::SPACE_PRESET_UNITY);
  EXPECT_EQ(Must(FromProto(request)).space, Space::Unity());
  space.set_preset(v1::SPACE_PRESET_UNREAL);
  EXPECT_EQ(Must(FromProto(request)).space, Space::Unreal());
  space.set_metres_per_unit(0.0254);
  EXPECT_EQ(Must(FromProto(request)).space, (Space{0.0254, {0, 1, 0}, {0, 0, 1}, {1, 0, 0}}));

  space.mutable_up()->set_z(1);
  EXPECT_THAT(FromProto(request), FailsWith(StatusCode::kInvalidArgument, "all of right, up"));
  space.set_preset(static_cast<v1::SpacePreset>(9));
  EXPECT_THAT(FromProto(request), FailsWith(StatusCode::kInvalidArgument, "preset 9"));
}

}  // namespace
}  // namespace earshot
