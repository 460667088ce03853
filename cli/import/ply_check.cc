#include "cli/import/ply_check.h"

#include <cstdint>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/import/text_file.h"

namespace earshot {

absl::Status CheckPlyIsWhole(const std::filesystem::path& path) {
  const auto bytes = ReadBytes(path);
  if (!bytes.ok()) return bytes.status();
  const std::size_t header_size = bytes->find("end_header");
  if (header_size == std::string::npos) return FileError(path, "has no complete PLY header");
  const absl::string_view header(bytes->data(), header_size);
  if (!absl::StrContains(header, "format ascii")) return absl::OkStatus();

  const std::vector<absl::string_view> lines =
      absl::StrSplit(*bytes, absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  std::uint64_t promised = 0;
  auto line = lines.begin();
  for (; !absl::StrContains(*line, "end_header"); ++line) {
    const std::vector<absl::string_view> words = absl::StrSplit(*line, ' ', absl::SkipEmpty());
    std::uint32_t count = 0;
    if (words[0] == "element" && absl::SimpleAtoi(words.back(), &count)) promised += count;
  }
  const std::uint64_t present = lines.end() - line - 1;
  if (present >= promised) return absl::OkStatus();
  return FileError(path,
                   absl::StrCat("is cut short: it has ", present, " of ", promised, " elements"));
}

}  // namespace earshot
