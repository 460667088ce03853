#include "cli/import/points_file.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "cli/import/table.h"
#include "cli/import/text_file.h"

namespace earshot {
namespace {

constexpr std::array<const char*, 3> kAxes = {"x", "y", "z"};
using Columns = std::array<std::size_t, 3>;

std::optional<Columns> FindAxes(const TableRow& header) {
  Columns columns{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto cell = std::ranges::find_if(header.cells, [&](const std::string& name) {
      return absl::EqualsIgnoreCase(name, kAxes[axis]);
    });
    if (cell == header.cells.end()) return std::nullopt;
    columns[axis] = cell - header.cells.begin();
  }
  return columns;
}

absl::StatusOr<Position> PositionIn(const std::filesystem::path& path, const TableRow& row,
                                    const Columns& columns) {
  Position position{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto number =
        NumberIn(path, row, columns[axis],
                 absl::StrCat("column ", columns[axis] + 1, " (", kAxes[axis], ")"));
    if (!number.ok()) return number.status();
    position[axis] = *number;
  }
  return position;
}

bool IsTracksHeader(const TableRow& row) {
  return row.cells.size() > 2 && std::ranges::none_of(row.cells, [](const std::string& cell) {
           return ParseNumber(cell).ok();
         });
}

// The track that a row's first two cells name.
absl::StatusOr<Track*> FindTrack(const std::filesystem::path& path, const TableRow& row,
                                 Tracks& tracks) {
  const std::string kind = absl::AsciiStrToLower(row.cells[0]);
  if ((kind != "source" && kind != "listener") || row.cells.size() < 2) {
    return LineError(
        path, row.line,
        "expected \"source INDEX\" or \"listener INDEX\", not " + Quoted(row.cells[0]));
  }
  std::vector<Track>& group = kind == "source" ? tracks.sources : tracks.listeners;
  std::size_t index = 0;
  if (!absl::SimpleAtoi(row.cells[1], &index) || index >= group.size()) {
    return LineError(path, row.line,
                     absl::StrCat("there is no ", kind, " ", Quoted(row.cells[1]), "; the ", kind,
                                  "s are numbered 0 to ", group.size() - 1));
  }
  return &group[index];
}

}  // namespace

absl::StatusOr<std::vector<Position>> ReadPoints(const std::filesystem::path& path) {
  auto rows = ReadTable(path, TableKind::kNumeric);
  if (!rows.ok()) return rows.status();

  Columns columns = {0, 1, 2};
  std::size_t width = 3;
  if (const auto named = rows->empty() ? std::nullopt : FindAxes(rows->front())) {
    columns = *named;
    width = rows->front().cells.size();
    rows->erase(rows->begin());
  }
  if (rows->empty()) return FileError(path, "holds no points; write one \"x y z\" a line");

  std::vector<Position> points;
  for (const TableRow& row : *rows) {
    const auto point = PositionIn(path, row, columns);
    if (!point.ok()) return point.status();
    if (row.cells.size() > width) {
      return LineError(path, row.line,
                       absl::StrCat("has ", row.cells.size(), " values; expected ", width));
    }
    points.push_back(*point);
  }
  return points;
}

const Position& PositionBeforeEnd(const Track& track, std::size_t updates_left) {
  return track[track.size() - 1 - std::min(updates_left, track.size() - 1)];
}

Tracks StandingTracks(const std::vector<Position>& sources,
                      const std::vector<Position>& listeners) {
  Tracks tracks;
  for (const Position& point : sources) tracks.sources.push_back({point});
  for (const Position& point : listeners) tracks.listeners.push_back({point});
  return tracks;
}

absl::StatusOr<Tracks> ReadTracks(const std::filesystem::path& path, Tracks tracks) {
  auto rows = ReadTable(path, TableKind::kNumeric);
  if (!rows.ok()) return rows.status();
  if (!rows->empty() && IsTracksHeader(rows->front())) rows->erase(rows->begin());
  if (rows->empty()) return FileError(path, "holds no tracks");

  std::set<const Track*> seen;
  for (const TableRow& row : *rows) {
    const auto track = FindTrack(path, row, tracks);
    if (!track.ok()) return track.status();
    if (!seen.insert(*track).second) {
      return LineError(path, row.line,
                       absl::StrCat(row.cells[0], " ", row.cells[1], " already has a track"));
    }
    Track earlier;
    for (std::size_t first = 2; first < row.cells.size(); first += 3) {
      const auto point = PositionIn(path, row, {first, first + 1, first + 2});
      if (!point.ok()) return point.status();
      earlier.push_back(*point);
    }
    (*track)->insert((*track)->begin(), earlier.begin(), earlier.end());
  }
  return tracks;
}

}  // namespace earshot
