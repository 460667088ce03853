#include "cli/import/table.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/import/text_file.h"

namespace earshot {
namespace {

char SeparatorOf(absl::string_view line) {
  for (const char separator : {';', '\t', ','}) {
    if (absl::StrContains(line, separator)) return separator;
  }
  return ' ';
}

// Splits as RFC 4180 does, within one line. Returns nothing if a quote is left open.
std::optional<std::vector<std::string>> SplitCells(absl::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quoted && line.substr(i, 2) == "\"\"") {
      cells.back() += line[i++];
    } else if (line[i] == '"' && (quoted || absl::StripAsciiWhitespace(cells.back()).empty())) {
      quoted = !quoted;
    } else if (quoted || line[i] != separator) {
      cells.back() += line[i];
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  if (quoted) return std::nullopt;
  for (std::string& cell : cells) absl::StripAsciiWhitespace(&cell);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

absl::StatusOr<std::vector<TableRow>> ReadTable(const std::filesystem::path& path, TableKind kind) {
  auto lines = ReadLines(path);
  if (!lines.ok()) return lines.status();

  std::vector<TableRow> rows;
  char separator = ' ';
  for (auto& [number, text] : *lines) {
    if (kind == TableKind::kNumeric) {
      text.resize(WithoutComment(text).size());
      std::ranges::replace(text, '\t', ' ');
    }
    if (rows.empty()) separator = SeparatorOf(text);
    auto cells = SplitCells(text, separator);
    if (!cells) return LineError(path, number, "a quote is not closed on this line");
    if (!cells->empty()) rows.push_back({number, *std::move(cells)});
  }
  return rows;
}

absl::StatusOr<double> NumberIn(const std::filesystem::path& path, const TableRow& row,
                                std::size_t index, const std::string& column) {
  if (index >= row.cells.size() || row.cells[index].empty()) {
    return LineError(path, row.line, absl::StrCat(column, " is missing"));
  }
  auto number = ParseNumber(row.cells[index]);
  if (number.ok()) return number;
  return LineError(path, row.line, absl::StrCat(column, ": ", number.status().message()));
}

}  // namespace earshot
