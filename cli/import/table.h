#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace earshot {

struct TableRow {
  int line = 0;
  std::vector<std::string> cells;  // Unquoted and trimmed. The last is never empty.
};

enum class TableKind {
  kNamed,    // Cells may hold any text, and may be empty.
  kNumeric,  // A tab is as good as a space, and '#' starts a comment anywhere.
};

// The non-empty rows of a table. Its separator is the first of semicolon, tab, comma and space that
// its first row holds.
absl::StatusOr<std::vector<TableRow>> ReadTable(const std::filesystem::path& path, TableKind kind);

// The number in cell `index`. An error names the file, the line and `column`.
absl::StatusOr<double> NumberIn(const std::filesystem::path& path, const TableRow& row,
                                std::size_t index, const std::string& column);

}  // namespace earshot
