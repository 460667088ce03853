#include "engine/materials.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace earshot {
namespace {

// Estimates, for meshes that leave out the detail which scatters sound in a real place.
constexpr BandValues kSmooth = {0.10f, 0.10f, 0.10f, 0.12f, 0.15f, 0.20f, 0.25f, 0.30f};
constexpr BandValues kUneven = {0.20f, 0.20f, 0.25f, 0.30f, 0.35f, 0.40f, 0.50f, 0.60f};
constexpr BandValues kRough = {0.25f, 0.30f, 0.40f, 0.50f, 0.60f, 0.70f, 0.80f, 0.90f};

absl::Status ValidateBands(const std::string& material, const char* field,
                           const BandValues& values) {
  for (int band = 0; band < kBandCount; ++band) {
    if (!(values[band] >= 0 && values[band] <= 1)) {
      return absl::InvalidArgumentError(absl::StrCat(material, ": ", field, " at ",
                                                     kBandCentresHz[band], " Hz is ", values[band],
                                                     "; it must be from 0 to 1"));
    }
  }
  return absl::OkStatus();
}

absl::Status Validate(const std::string& label, const Material& material) {
  absl::Status status = ValidateBands(label, "absorption", material.absorption);
  status.Update(ValidateBands(label, "scattering", material.scattering));
  return status;
}

}  // namespace

const std::map<std::string, Material>& BuiltInMaterials() {
  static const std::map<std::string, Material> materials = {
      // Absorption from M. Vorländer, Auralization (2008), as tabulated by pyroomacoustics. A band
      // that the table lacks repeats its neighbour.
      {"acoustic_tile", {{0.49f, 0.49f, 0.53f, 0.53f, 0.75f, 0.92f, 0.99f, 0.99f}, kSmooth}},
      {"audience", {{0.16f, 0.16f, 0.29f, 0.55f, 0.80f, 0.92f, 0.90f, 0.90f}, kRough}},
      {"brick", {{0.03f, 0.03f, 0.03f, 0.03f, 0.04f, 0.05f, 0.07f, 0.07f}, kUneven}},
      {"carpet", {{0.03f, 0.03f, 0.09f, 0.20f, 0.54f, 0.70f, 0.72f, 0.72f}, kUneven}},
      {"concrete", {{0.02f, 0.02f, 0.03f, 0.03f, 0.03f, 0.04f, 0.07f, 0.07f}, kUneven}},
      {"curtain", {{0.30f, 0.30f, 0.45f, 0.65f, 0.56f, 0.59f, 0.71f, 0.71f}, kRough}},
      {"glass", {{0.10f, 0.10f, 0.05f, 0.04f, 0.03f, 0.03f, 0.03f, 0.03f}, kSmooth}},
      {"marble", {{0.01f, 0.01f, 0.01f, 0.01f, 0.02f, 0.02f, 0.02f, 0.02f}, kSmooth}},
      {"plaster", {{0.02f, 0.02f, 0.03f, 0.04f, 0.05f, 0.04f, 0.03f, 0.02f}, kSmooth}},
      {"plasterboard", {{0.15f, 0.15f, 0.10f, 0.06f, 0.04f, 0.04f, 0.05f, 0.05f}, kSmooth}},
      {"rockwool", {{0.22f, 0.22f, 0.60f, 0.92f, 0.90f, 0.88f, 0.88f, 0.88f}, kUneven}},
      {"stone", {{0.02f, 0.02f, 0.02f, 0.03f, 0.04f, 0.05f, 0.05f, 0.05f}, kRough}},
      {"tile", {{0.01f, 0.01f, 0.01f, 0.01f, 0.02f, 0.02f, 0.02f, 0.02f}, kSmooth}},
      {"wood", {{0.18f, 0.18f, 0.12f, 0.10f, 0.09f, 0.08f, 0.07f, 0.07f}, kUneven}},
      // Estimates. The default stands for a hard room with some things in it.
      {"default", {{0.10f, 0.10f, 0.10f, 0.12f, 0.14f, 0.16f, 0.18f, 0.20f}, kRough}},
      {"grass", {{0.08f, 0.10f, 0.25f, 0.55f, 0.70f, 0.85f, 0.90f, 0.90f}, kRough}},
      {"gravel", {{0.15f, 0.25f, 0.55f, 0.65f, 0.70f, 0.75f, 0.80f, 0.80f}, kRough}},
      {"metal", {{0.10f, 0.10f, 0.07f, 0.05f, 0.04f, 0.04f, 0.03f, 0.03f}, kSmooth}},
      {"snow", {{0.25f, 0.45f, 0.75f, 0.90f, 0.95f, 0.95f, 0.95f, 0.95f}, kUneven}},
      {"soil", {{0.10f, 0.15f, 0.25f, 0.40f, 0.50f, 0.60f, 0.60f, 0.60f}, kRough}},
      {"water", {{0.01f, 0.01f, 0.01f, 0.01f, 0.01f, 0.02f, 0.02f, 0.03f}, kSmooth}},
  };
  return materials;
}

Material ResolveMaterial(const MaterialTable& table, const std::string& name) {
  if (const auto named = table.named.find(name); named != table.named.end()) return named->second;
  if (table.others) return *table.others;
  const auto built_in = BuiltInMaterials().find(absl::AsciiStrToLower(name));
  return built_in != BuiltInMaterials().end() ? built_in->second : BuiltInMaterials().at("default");
}

absl::Status ValidateMaterials(const MaterialTable& table) {
  absl::Status status;
  for (const auto& [name, material] : table.named) {
    status.Update(
        Validate(absl::StrCat("material \"", absl::Utf8SafeCEscape(name), "\""), material));
  }
  if (table.others) status.Update(Validate("the material for other surfaces", *table.others));
  return status;
}

}  // namespace earshot
