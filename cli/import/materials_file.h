#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "packet/packet.h"

namespace earshot {

// A quantity is absent if the row gives it in no band. Otherwise a band that is not given has the
// value of the nearest that is, or of the lower of two that are equally near.
struct MaterialRow {
  int line = 0;
  std::string name;
  std::optional<BandValues> absorption;
  std::optional<BandValues> scattering;
  std::optional<BandValues> transmission_loss_db;
};

struct MaterialsFile {
  std::vector<MaterialRow> rows;  // No two have the same name.
  std::vector<std::string> ignored_columns;
};

// Reads a table with the columns `name`, `a63` to `a8000`, `s63` to `s8000` and `tl63` to `tl8000`;
// see docs/cli.md. Errors name the file, the line, the column and the cause.
absl::StatusOr<MaterialsFile> ReadMaterials(const std::filesystem::path& path);

}  // namespace earshot
