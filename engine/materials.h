#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "packet/scene.h"

namespace earshot {

// Common materials by lower-case name, such as "concrete", "wood", "carpet" and "default".
const std::map<std::string, Material>& BuiltInMaterials();

// Looks `name` up in the order that MaterialTable describes. Built-in names match in any case.
Material ResolveMaterial(const MaterialTable& table, const std::string& name);

// InvalidArgument names the material and band of the first coefficient outside [0, 1].
absl::Status ValidateMaterials(const MaterialTable& table);

}  // namespace earshot
