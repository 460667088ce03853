#pragma once

#include <optional>
#include <string>

#include "cli/import/origin.h"

// Formats that can hold more digits than Assimp keeps. Each function returns nothing if the file
// is near zero, has only floats or is malformed: Assimp then reads it as it is.
namespace earshot {

std::optional<CentredFile> CentreStl(const std::string& bytes);
// The vertices must be the file's first element, as they are from any common exporter.
std::optional<CentredFile> CentrePly(const std::string& bytes);

}  // namespace earshot
