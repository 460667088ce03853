#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "packet/compact/audible.h"
#include "packet/packet.h"

// How far a receiver's copy is from the truth, roughly in just noticeable differences: 0 only if
// nothing has changed, and never over kMaxChange. It is asked of everything, sent or not, so it
// takes no logarithms.
namespace earshot::compact {

inline constexpr float kMaxChange = 40;

// Enough of a path or a body to tell how it has changed.
struct Sketch {
  BandValues energy{};
  BandValues decay_s{};
  float late_energy = 0;
  // Of the strongest path.
  float path_energy = 0;
  float delay_s = 0;
  Direction direction{};
  Direction late_direction{};
  std::uint32_t detail = 0;  // A hash of the rest.
  int path_count = 0;        // That can be heard.
};

// Bit for bit.
inline bool operator==(const Sketch& a, const Sketch& b) {
  using Words = std::array<std::uint32_t, sizeof(Sketch) / sizeof(std::uint32_t)>;
  return a.late_energy == b.late_energy && a.path_energy == b.path_energy &&
         std::bit_cast<Words>(a) == std::bit_cast<Words>(b);
}

// Empty if the straight path cannot be heard.
void SketchStraight(const Audible& source, Sketch& sketch);
Sketch SketchBody(const Audible& source);
Sketch SketchAmbience(const Packet& packet);

// `total` is the energy of the whole source now, against which a change is heard.
float Change(const Sketch& sent, const Sketch& now, const Floats& total);

}  // namespace earshot::compact
