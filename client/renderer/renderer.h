#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "packet/packet.h"
#include "packet/scene.h"

namespace earshot {

enum class OutputLayout : std::uint8_t {
  kBinaural,    // Left and right ear, for headphones.
  kStereo,      // Left and right loudspeaker.
  kMono,        // The pressure at the listener's position.
  kSurround51,  // L, R, C, LFE, Ls, Rs, as in a WAV file.
  kSurround71,  // L, R, C, LFE, Lb, Rb, Ls, Rs, as in a WAV file.
  kAmbisonics,  // AmbiX: ACN order and SN3D gains, turned with the head.
};

struct RendererOptions {
  int sample_rate_hz = 48'000;  // 8,000 to 192,000.
  OutputLayout layout = OutputLayout::kBinaural;
  int voice_count = 64;  // 1 to 4,096. Idle voices cost memory, and next to no time.
  // Up to 60. Later paths are left out, and a later reverb starts at this time. Costs 8 bytes per
  // frame and voice, which may come to 8 GiB at most.
  float max_delay_s = 2;
  std::string sofa_path;  // The HRTF for kBinaural. Empty selects the built-in one.
  // The world's. The head starts out with its forward and up. Its unit is that of positions.
  Space space;
  int ambisonic_order = 3;  // For kAmbisonics: 1 to 3.
  // No output sample is larger. Below it the limiter changes nothing. Infinity turns it off.
  float ceiling = 1;
};

// A designer's own gain by distance, in place of the 1 / distance of free field.
struct RollOff {
  struct Point {
    float distance = 0;  // In the world's units, ascending.
    float gain = 0;      // An amplitude.
  };
  static constexpr int kMaxPoints = 16;

  std::array<Point, kMaxPoints> points{};  // Joined by straight lines, and level beyond the ends.
  int count = 0;                           // With none, physics decides.
};

// What a designer sets for one sound. Changes are smoothed.
struct VoiceControls {
  float dry = 1;    // Amplitude of the direct, transmitted and diffracted paths.
  float early = 1;  // Of the reflected paths.
  float late = 1;   // Of the reverb.
  bool doppler = true;
  bool travel_delay = true;  // Off, the first arrival has no delay and the rest keep their offsets.
  bool occlusion = true;    // Off, the straight path is that of free field, whatever is in the way.
  bool directional = true;  // Off, the dry paths come from no particular direction.
  RollOff roll_off;
};

// In the world's axes, so give both unless those are the default ones. The vectors need not be of
// unit length, nor exactly at right angles.
struct HeadOrientation {
  Direction forward = {0, 0, -1};
  Direction up = {0, 1, 0};
};

// What one voice plays during one call to Render.
struct VoiceInput {
  // Several voices may play one source. Giving a voice another source cuts off the old one's paths
  // and starts clean; the reverb that it has already caused rings on.
  SourceId source = 0;
  std::span<const float> samples;  // Mono. Continued with silence if shorter than the block.
  Tick generation = 0;             // The source's. Changing it counts as giving another source.
  // Where the game has the source now. It steers the straight path, and lets the voice play from a
  // local estimate while there is no data. One that is not finite leaves the last in force. A leap
  // of over 10 m counts as giving another source.
  std::optional<Position> position = std::nullopt;
  VoiceControls controls = {};
};

// Turns one listener's packets and the sources' dry sound into what that listener hears.
//
// A source 1 m away in free field has a gain of 1 in mono. In the other layouts the channels'
// energies add up to that: exactly for loudspeakers, and averaged over directions in binaural. In
// ambisonics it is the gain of the first channel.
//
// One control thread and one audio thread may use a renderer at the same time, or one thread may
// play both parts. Calls for the audio thread never allocate, lock or wait.
class Renderer {
 public:
  // Fails with InvalidArgument, naming the option, if one is out of range or the SOFA file cannot
  // be used, and with NotFound if that file is missing.
  static absl::StatusOr<std::unique_ptr<Renderer>> Create(const RendererOptions& options);

  virtual ~Renderer() = default;

  // Control thread. Keeps no reference to `packet`, and replaces any that Render has not yet picked
  // up. A voice that starts to sound applies the newest packet at once, and glides to later ones.
  // Values that make no sense are clamped or left out. Until the first packet, only voices that
  // have a position are heard.
  virtual void SetPacket(const Packet& packet) = 0;

  // Audio thread. Applies from the next call to Render. Ignored if it is not finite, or if the
  // vectors are zero or parallel.
  virtual void SetHeadOrientation(const HeadOrientation& head) = 0;

  // Audio thread. Where the game has the listener now, against which voices' positions count. It
  // starts at the origin. Ignored if it is not finite.
  virtual void SetListenerPosition(const Position& position) = 0;

  // Audio thread. Overwrites `output` with output.size() / channel_count() interleaved frames,
  // which may be any number. `voices[i]` feeds voice i: voices past the end of the span get
  // silence, and entries past `voice_count` are ignored.
  virtual void Render(std::span<const VoiceInput> voices, std::span<float> output) = 0;

  // The rest may be called from any thread.

  [[nodiscard]] virtual int channel_count() const = 0;

  // Input frame n, on a path with a delay of d frames, is output frame n + d + latency_frames().
  [[nodiscard]] virtual int latency_frames() const = 0;

  // How long the output goes on after the input ends while `packet` applies: until its last path
  // has arrived and its longest reverb has fallen by 60 dB. Does not include the latency.
  [[nodiscard]] virtual std::int64_t TailFrames(const Packet& packet) const = 0;
};

}  // namespace earshot
