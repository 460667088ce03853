#include "cli/import/obj_text.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/import/text_file.h"

namespace earshot {
namespace {

// Statements that say nothing about where surfaces are.
constexpr std::array kIgnoredStatements = {
    "vt", "vn",  "vp",     "vc",     "g",     "o",        "s",        "mtllib",     "l",        "p",
    "mg", "lod", "usemap", "maplib", "bevel", "c_interp", "d_interp", "shadow_obj", "trace_obj"};

using Words = std::span<const absl::string_view>;

class ObjRewriter {
 public:
  // An error gives the cause alone.
  absl::Status AddStatement(absl::string_view statement, int line) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(WithoutComment(statement), absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (words.empty()) return absl::OkStatus();
    const std::string keyword = absl::AsciiStrToLower(words[0]);
    if (keyword == "v") return AddVertex(Words(words).subspan(1));
    if (keyword == "f") return AddFace(Words(words).subspan(1), line);
    if (keyword == "usemtl") {
      // A '#' is part of the name here: 3ds Max writes "Material #25".
      const auto name = absl::StripAsciiWhitespace(statement.substr(keyword.size()));
      absl::StrAppend(&faces_, "usemtl ", name.empty() ? "default" : name, "\n");
    } else if (std::ranges::find(kIgnoredStatements, keyword) == kIgnoredStatements.end()) {
      return absl::InvalidArgumentError(Quoted(words[0]) +
                                        " is not a statement of a polygonal OBJ file");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<CentredFile> Finish(const std::filesystem::path& path) const {
    if (highest_index_ > vertex_count_) {
      return LineError(path, highest_index_line_,
                       absl::StrCat("vertex index ", highest_index_,
                                    " is out of range; the file has ", vertex_count_, " vertices"));
    }
    if (highest_index_ == 0) return CentredFile{};
    CentredFile file = {.origin = ChooseOrigin(vertices_)};
    for (const Position& vertex : vertices_) {
      file.bytes += 'v';
      for (int axis = 0; axis < 3; ++axis) {
        absl::StrAppend(&file.bytes, " ", ExactText(vertex[axis] - file.origin[axis]));
      }
      file.bytes += '\n';
    }
    file.bytes += faces_;
    return file;
  }

 private:
  // Whatever follows x, y and z is a colour, or a weight that only curves use.
  absl::Status AddVertex(Words numbers) {
    if (numbers.size() < 3) return absl::InvalidArgumentError("a vertex needs x, y and z");
    Position& vertex = vertices_.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      const auto number = ParseNumber(numbers[axis]);
      if (!number.ok()) return number.status();
      vertex[axis] = *number;
    }
    ++vertex_count_;
    return absl::OkStatus();
  }

  absl::Status AddFace(Words corners, int line) {
    if (corners.size() < 3) return absl::InvalidArgumentError("a face needs three vertices");
    faces_ += 'f';
    for (const absl::string_view corner : corners) {
      std::int64_t index = 0;
      if (!absl::SimpleAtoi(corner.substr(0, corner.find('/')), &index)) {
        return absl::InvalidArgumentError(Quoted(corner) + " is not a vertex index");
      }
      if (index == 0 || index < -vertex_count_) {
        return absl::InvalidArgumentError(
            absl::StrCat("vertex index ", index, " is out of range; indices count from 1"));
      }
      if (index < 0) index += vertex_count_ + 1;
      if (index > highest_index_) {
        highest_index_ = index;
        highest_index_line_ = line;
      }
      absl::StrAppend(&faces_, " ", index);
    }
    faces_ += '\n';
    return absl::OkStatus();
  }

  std::vector<Position> vertices_;
  std::string faces_ = "usemtl default\n";
  std::int64_t vertex_count_ = 0;
  std::int64_t highest_index_ = 0;  // A face may come before its vertices.
  int highest_index_line_ = 0;
};

}  // namespace

absl::StatusOr<CentredFile> PlainObjText(const std::filesystem::path& path) {
  const auto lines = ReadLines(path);
  if (!lines.ok()) return lines.status();

  ObjRewriter rewriter;
  std::string statement;
  for (const TextLine& line : *lines) {
    absl::string_view text = absl::StripAsciiWhitespace(line.text);
    const bool continues = absl::ConsumeSuffix(&text, "\\") && &line != &lines->back();
    absl::StrAppend(&statement, text, " ");
    if (continues) continue;
    if (const absl::Status status = rewriter.AddStatement(statement, line.number); !status.ok()) {
      return LineError(path, line.number, std::string(status.message()));
    }
    statement.clear();
  }
  return rewriter.Finish(path);
}

}  // namespace earshot
