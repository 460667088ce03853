#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "packet/scene.h"

namespace earshot {

inline constexpr std::size_t kMaxLayers = 16;  // On one name.

// Common materials by lower-case name, such as "concrete", "wood", "carpet" and "default".
const std::map<std::string, Material>& BuiltInMaterials();

// Looks `name` up in the order that MaterialTable describes, and lays its layers on it. Built-in
// names match in any case. The layers of a layer's own name are not applied.
Material ResolveMaterial(const MaterialTable& table, const std::string& name);

// InvalidArgument names the first material with a band out of range, or with a layer at fault.
absl::Status ValidateMaterials(const MaterialTable& table);

}  // namespace earshot
