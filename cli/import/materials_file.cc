#include "cli/import/materials_file.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/import/table.h"
#include "cli/import/text_file.h"

namespace earshot {
namespace {

struct BandColumn {
  std::size_t index = 0;
  std::string quantity;  // "a", "s" or "tl".
  int band = 0;
};

struct Layout {
  std::size_t name = 0;
  std::vector<BandColumn> bands;
  std::vector<std::string> ignored;
};

absl::StatusOr<Layout> ReadHeader(const std::filesystem::path& path, const TableRow& header) {
  Layout layout;
  std::set<std::string> seen;
  for (std::size_t index = 0; index < header.cells.size(); ++index) {
    const std::string& title = header.cells[index];
    const std::string key =
        absl::StrReplaceAll(absl::AsciiStrToLower(title), {{" ", ""}, {"_", ""}, {"hz", ""}});
    const std::size_t digits = key.find_first_of("0123456789");
    const std::string quantity = digits == std::string::npos ? "" : key.substr(0, digits);
    if (key == "name") {
      layout.name = index;
    } else if (quantity == "a" || quantity == "s" || quantity == "tl") {
      const auto band = std::ranges::find_if(
          kBandCentresHz, [&](int hz) { return key == absl::StrCat(quantity, hz); });
      if (band == kBandCentresHz.end()) {
        return LineError(path, header.line,
                         absl::StrCat("column ", Quoted(title), " is not one of the bands ",
                                      absl::StrJoin(kBandCentresHz, ", ")));
      }
      layout.bands.push_back({index, quantity, static_cast<int>(band - kBandCentresHz.begin())});
    } else {
      layout.ignored.push_back(title);
      continue;
    }
    if (!seen.insert(key).second) {
      return LineError(path, header.line, "column " + Quoted(title) + " appears twice");
    }
  }
  if (!seen.contains("name") || layout.bands.empty()) {
    return LineError(path, header.line,
                     "expected a header with a \"name\" column and bands such as a125 and s1000");
  }
  return layout;
}

std::optional<BandValues> FillBands(const std::map<int, float>& given) {
  if (given.empty()) return std::nullopt;
  BandValues values{};
  for (int band = 0; band < kBandCount; ++band) {
    const auto distance = [&](const auto& entry) { return std::abs(entry.first - band); };
    values[band] = std::ranges::min_element(given, {}, distance)->second;
  }
  return values;
}

absl::StatusOr<MaterialRow> ReadRow(const std::filesystem::path& path, const TableRow& header,
                                    const Layout& layout, const TableRow& row) {
  if (row.cells.size() > header.cells.size()) {
    return LineError(
        path, row.line,
        absl::StrCat("has ", row.cells.size(), " cells, but the header has ", header.cells.size()));
  }
  const auto is_empty = [&](std::size_t i) {
    return i >= row.cells.size() || row.cells[i].empty();
  };
  if (is_empty(layout.name)) return LineError(path, row.line, "the name is missing");

  std::map<std::string, std::map<int, float>> given;  // By quantity, then by band.
  for (const BandColumn& column : layout.bands) {
    if (is_empty(column.index)) continue;
    const std::string where = "column " + header.cells[column.index];
    const auto value = NumberIn(path, row, column.index, where);
    if (!value.ok()) return value.status();
    const bool is_loss = column.quantity == "tl";
    if (*value < 0 || (!is_loss && *value > 1)) {
      return LineError(
          path, row.line,
          absl::StrCat(where, ": ", row.cells[column.index],
                       is_loss ? " is negative; a loss is 0 dB or more" : " is outside 0 to 1"));
    }
    given[column.quantity][column.band] = static_cast<float>(*value);
  }
  const std::string& name = row.cells[layout.name];
  if (given.empty()) return LineError(path, row.line, Quoted(name) + " has no value in any band");
  return MaterialRow{row.line, name, FillBands(given["a"]), FillBands(given["s"]),
                     FillBands(given["tl"])};
}

}  // namespace

absl::StatusOr<MaterialsFile> ReadMaterials(const std::filesystem::path& path) {
  const auto rows = ReadTable(path, TableKind::kNamed);
  if (!rows.ok()) return rows.status();
  if (rows->empty()) return FileError(path, "is empty; expected a header such as name,a125,s125");
  const auto layout = ReadHeader(path, rows->front());
  if (!layout.ok()) return layout.status();

  MaterialsFile file{.ignored_columns = layout->ignored};
  std::map<std::string, int> lines;
  for (const TableRow& row : std::span(*rows).subspan(1)) {
    auto material = ReadRow(path, rows->front(), *layout, row);
    if (!material.ok()) return material.status();
    if (const auto [first, is_new] = lines.emplace(material->name, row.line); !is_new) {
      return LineError(path, row.line,
                       absl::StrCat(Quoted(material->name), " is already on line ", first->second));
    }
    file.rows.push_back(*std::move(material));
  }
  return file;
}

}  // namespace earshot
