#include "cli/import/far_vertices.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace earshot {
namespace {

using Word = absl::string_view;

auto SplitWords(absl::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

// Where in a file each vertex has its x, y and z.
using Places = std::vector<std::array<Word, 3>>;

// How a coordinate is written.
struct Text {
  static bool Read(Word word, double& value) { return absl::SimpleAtod(word, &value); }
  static std::string Write(double value) { return ExactText(value); }
};

struct Double {
  static bool Read(Word word, double& value) {
    std::memcpy(&value, word.data(), sizeof value);
    return true;
  }
  static std::string Write(double value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  }
};

template <typename Form>
std::optional<CentredFile> Centre(const std::string& bytes, const Places& places) {
  std::vector<Position> vertices(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!Form::Read(places[i][axis], vertices[i][axis])) return std::nullopt;
    }
  }
  CentredFile file = {.origin = ChooseOrigin(vertices)};
  if (file.origin == Position{}) return std::nullopt;

  const char* copied = bytes.data();
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::array axes = {0, 1, 2};
    std::ranges::sort(axes, {}, [&](int axis) { return places[i][axis].data(); });
    for (const int axis : axes) {
      const Word word = places[i][axis];
      file.bytes.append(copied, word.data()) += Form::Write(vertices[i][axis] - file.origin[axis]);
      copied = word.data() + word.size();
    }
  }
  file.bytes.append(copied, bytes.data() + bytes.size());
  return file;
}

// What a PLY header says of its vertices. Offsets count words in text, and otherwise bytes.
struct PlyVertices {
  bool is_text = false;
  std::size_t count = 0;
  std::size_t stride = 0;
  std::array<std::size_t, 3> offsets{};
};

std::optional<PlyVertices> ReadPlyHeader(absl::string_view header) {
  static const std::map<Word, std::size_t> sizes = {
      {"char", 1},  {"uchar", 1},   {"int8", 1},   {"uint8", 1},  {"short", 2}, {"ushort", 2},
      {"int16", 2}, {"uint16", 2},  {"int", 4},    {"uint", 4},   {"int32", 4}, {"uint32", 4},
      {"float", 4}, {"float32", 4}, {"double", 8}, {"float64", 8}};
  PlyVertices layout = {.is_text = absl::StrContains(header, "format ascii")};
  if (!layout.is_text && (std::endian::native != std::endian::little ||
                          !absl::StrContains(header, "format binary_little_endian"))) {
    return std::nullopt;
  }
  int elements = 0;
  unsigned axes_found = 0;
  for (const Word line : absl::StrSplit(header, '\n')) {
    const std::vector<Word> words = SplitWords(line);
    if (words.size() < 3) continue;
    if (words[0] == "element" && ++elements == 1 &&
        (words[1] != "vertex" || !absl::SimpleAtoi(words[2], &layout.count))) {
      return std::nullopt;
    }
    if (words[0] != "property" || elements != 1) continue;
    const auto size = sizes.find(words[1]);
    if (size == sizes.end()) return std::nullopt;
    const std::size_t axis = words[2].size() == 1 ? Word("xyz").find(words[2]) : Word::npos;
    if (axis != Word::npos && (layout.is_text || size->second == sizeof(double))) {
      layout.offsets[axis] = layout.stride;
      axes_found |= 1U << axis;
    }
    layout.stride += layout.is_text ? 1 : size->second;
  }
  return axes_found == 0b111 ? std::optional(layout) : std::nullopt;
}

}  // namespace

std::optional<CentredFile> CentreStl(const std::string& bytes) {
  // A binary file may start with the same word, but has zeros in its count of triangles.
  if (!absl::StartsWith(bytes, "solid") || absl::StrContains(bytes, '\0')) return std::nullopt;
  const std::vector<Word> words = SplitWords(bytes);
  Places places;
  for (std::size_t i = 0; i + 3 < words.size(); ++i) {
    if (words[i] != "vertex") continue;
    places.push_back({words[i + 1], words[i + 2], words[i + 3]});
    i += 3;
  }
  return Centre<Text>(bytes, places);
}

std::optional<CentredFile> CentrePly(const std::string& bytes) {
  const std::size_t header_end = bytes.find('\n', bytes.find("end_header"));
  if (header_end == std::string::npos) return std::nullopt;
  const auto layout = ReadPlyHeader(Word(bytes).substr(0, header_end));
  if (!layout) return std::nullopt;

  const Word body = Word(bytes).substr(header_end + 1);
  std::vector<Word> words;
  if (layout->is_text) words = SplitWords(body);
  if (layout->count > (layout->is_text ? words.size() : body.size()) / layout->stride) {
    return std::nullopt;
  }
  Places places(layout->count);
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      const std::size_t at = i * layout->stride + layout->offsets[axis];
      places[i][axis] = layout->is_text ? words[at] : body.substr(at, sizeof(double));
    }
  }
  return layout->is_text ? Centre<Text>(bytes, places) : Centre<Double>(bytes, places);
}

}  // namespace earshot
