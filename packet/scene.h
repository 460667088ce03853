#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "packet/packet.h"

// What a game tells Earshot about its world, as plain types shared by the engine and the client.
// Metres, right-handed, +Y up.
namespace earshot {

using Position = std::array<double, 3>;
using InstanceId = std::uint64_t;

// Triangles reflect on both sides, whatever their winding, and need not be watertight.
struct MeshData {
  std::vector<std::array<float, 3>> vertices_m;
  std::vector<std::array<std::uint32_t, 3>> triangles;
  // An index into `material_names` for each triangle. Both may be empty: one unnamed material.
  std::vector<std::uint32_t> triangle_materials;
  std::vector<std::string> material_names;
};

// Places a mesh in a world: position = linear * vertex + translation.
struct Transform {
  std::array<std::array<double, 3>, 3> linear = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};  // Rows.
  Position translation_m{};

  bool operator==(const Transform&) const = default;
};

struct Material {
  BandValues absorption{};  // Share of the incident energy, 0 to 1.
  BandValues scattering{};  // Share of the reflected energy that leaves diffusely, 0 to 1.

  bool operator==(const Material&) const = default;
};

// Gives each of a mesh's material names its acoustics: from `named`, else from `others` if that is
// set, else from the built-in material of that name, else from the built-in "default".
struct MaterialTable {
  std::map<std::string, Material> named;
  std::optional<Material> others;

  bool operator==(const MaterialTable&) const = default;
};

struct Atmosphere {
  float temperature_c = 20;     // -50 to 60. Sets the speed of sound.
  float humidity_percent = 50;  // Relative, 0 to 100.
  bool absorbs = true;          // ISO 9613-1 at sea-level pressure.
};

struct Source {
  SourceId id = 0;
  Position position_m{};
  float level_db = 80;  // SPL at 1 m. Decides only whether the source is audible.
};

struct Listener {
  ListenerId id = 0;
  Position position_m{};
  // A source under this SPL in every band is left out of the listener's packets.
  float noise_floor_db = 20;
};

enum class Quality : std::uint8_t {
  kRealtime,
  kHigh,       // The same method with many times the rays.
  kReference,  // Plain path tracing with no shared visibility: a slow baseline.
};

struct TraceSettings {
  Quality quality = Quality::kRealtime;
  int max_taps = 16;  // Reflected paths per pair, 0 to kMaxTaps. Changes detail, never loudness.
  std::uint64_t seed = 0;
};

}  // namespace earshot
