// The input is a run of steps: a byte of flags, a byte that picks a real datagram, a byte that
// picks a place in it, a byte of length, and that many bytes. So no corpus is needed.

#include "fuzz/receiver_fuzz.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "packet/compact/frame.h"
#include "packet/compact/receiver.h"
#include "packet/compact/sender.h"
#include "tests/packet/made_up.h"

namespace earshot {
namespace {

enum Flag : std::uint8_t { kFromNothing = 1, kCut = 2, kUnsealed = 4, kNoRefresh = 8 };
constexpr std::array<double, 8> kWaitsSeconds = {0, 0, 0.03, 0.03, 0.6, 2, 11, -1};

void Check(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "The receiver's packet breaks a promise: %s\n", what);
  std::abort();
}

// Two streams, with sources that come, go and are reused, and one-shots.
std::vector<std::string> Record() {
  std::vector<std::string> datagrams;
  MadeUp made_up(1);
  for (const std::uint32_t stream : {1, 2}) {
    Sender sender(stream);
    for (int frame = 0; frame < 24; ++frame) {
      Packet packet = made_up.Crowd(frame / 3 % 4, frame % 5);
      made_up.Add(~SourceId{0} - frame / 6, frame / 4, -20, frame == 9 ? kMaxTaps : 1, packet);
      made_up.Stir(frame, packet);
      packet.speed_m_per_s = 330;
      LateReverb& late = packet.sources[0].late;
      late.slow_energy[frame % kBandCount] = 1e-4f;
      late.slow_decay_s.fill(5);
      for (std::string& bytes : sender.Send(packet, frame / 30.0, frame < 12 ? 128'000 : 8000)) {
        datagrams.push_back(std::move(bytes));
      }
      if (frame % 3 == 0) datagrams.push_back(EncodeOneShot(packet, packet.sources[0], 64 + frame));
    }
  }
  return datagrams;
}

bool Within(float value, float low, float high) { return value >= low && value <= high; }

bool AllWithin(const BandValues& values, float low, float high) {
  return std::ranges::all_of(values, [&](float value) { return Within(value, low, high); });
}

float Length(const Direction& d) { return std::hypot(d[0], d[1], d[2]); }

void CheckLate(const LateReverb& late) {
  Check(Within(late.onset_s, 0, compact::kMaxDelaySeconds), "onset");
  Check(AllWithin(late.energy, 0, compact::kMaxEnergy), "late energy");
  Check(AllWithin(late.decay_s, kMinDecaySeconds, kMaxDecaySeconds), "decay time");
  Check(Length(late.direction) < 1.001f, "late direction");
  for (int band = 0; band < kBandCount; ++band) {
    Check(Within(late.slow_energy[band], 0, late.energy[band]), "slow energy");
    Check(late.slow_energy[band] == 0
              ? late.slow_decay_s[band] == 0
              : Within(late.slow_decay_s[band], kMinDecaySeconds, kMaxDecaySeconds),
          "slow decay time");
  }
}

void CheckPacket(const Packet& packet) {
  Check(packet.sources.size() <= 3 * compact::kMaxListed, "source count");
  Check(Within(packet.speed_m_per_s, 1, 1e5f), "speed");
  Check(Within(packet.open_air.openness, 0, 1), "openness");
  Check(Length(packet.open_air.direction) < 1.001f, "open air's direction");
  if (packet.standing.energy != BandValues{}) CheckLate(packet.standing);
  Check(std::ranges::adjacent_find(packet.sources, std::greater_equal(), &HeardSource::id) ==
            packet.sources.end(),
        "order of sources");
  std::size_t path_count = 0;
  for (const HeardSource& source : packet.sources) {
    Check(source.first_path == path_count && source.path_count <= kMaxPathsPerSource, "runs");
    path_count += source.path_count;
    Check(path_count <= packet.paths.size(), "path count");
    if (source.has_late) CheckLate(source.late);
    const std::span<const Path> paths = packet.PathsOf(source);
    Check(std::ranges::is_sorted(paths, {}, &Path::delay_s), "order of paths");
    for (const Path& path : paths) {
      Check(std::ranges::count(paths, path.id, &Path::id) == 1, "path id");
      Check(path.kind <= PathKind::kReflected, "path kind");
      Check(Within(path.delay_s, 0, compact::kMaxDelaySeconds), "delay");
      Check(AllWithin(path.energy, 0, compact::kMaxEnergy), "energy");
      Check(path.direction == Direction{} || Within(Length(path.direction), 0.999f, 1.001f),
            "direction");
    }
  }
  Check(path_count == packet.paths.size(), "unused paths");
}

void Play(std::string_view input) {
  static const std::vector<std::string> real = Record();
  const auto byte = [&](int i) -> std::size_t { return static_cast<std::uint8_t>(input[i]); };
  Receiver receiver;
  double now_s = 0;
  while (input.size() >= 4) {
    const std::size_t flags = byte(0);
    const std::string_view given = input.substr(4, byte(3));
    std::string bytes(given);
    if ((flags & kFromNothing) == 0) {
      bytes = real[byte(1) % real.size()];
      bytes.resize(bytes.size() - compact::kChecksumBytes);
      const std::size_t place = byte(2) * bytes.size() / 256;
      if ((flags & kCut) != 0) bytes.resize(place);
      bytes.resize(std::max(bytes.size(), place + given.size()));
      for (std::size_t i = 0; i < given.size(); ++i) {
        bytes[place + i] = static_cast<char>(bytes[place + i] ^ given[i]);
      }
    }
    input.remove_prefix(4 + given.size());
    if ((flags & kUnsealed) == 0) bytes = compact::Seal(bytes);

    now_s += kWaitsSeconds[flags >> 5];
    const bool may_refresh = (flags & kNoRefresh) == 0;
    if (may_refresh) receiver.Refresh(now_s);
    const bool is_taken = receiver.Receive(bytes, now_s).ok();
    if (!may_refresh) continue;
    Check(!receiver.Refresh(now_s) || is_taken, "refused bytes changed it");
    CheckPacket(receiver.packet());
  }
}

}  // namespace
}  // namespace earshot

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  earshot::Play({reinterpret_cast<const char*>(data), size});
  return 0;
}
