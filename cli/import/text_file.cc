#include "cli/import/text_file.h"

#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace earshot {
namespace {

// True for "1,250", which is 1250 to some and 1.25 to others.
bool MayGroupThousands(absl::string_view text) {
  absl::ConsumePrefix(&text, "-");
  const std::size_t comma = text.find(',');
  return comma >= 1 && comma <= 3 && text.size() == comma + 4 && text.front() != '0';
}

}  // namespace

absl::Status FileError(const std::filesystem::path& path, const std::string& cause) {
  return absl::InvalidArgumentError(absl::StrCat(path.string(), ": ", cause));
}

absl::Status LineError(const std::filesystem::path& path, int line, const std::string& cause) {
  return absl::InvalidArgumentError(absl::StrCat(path.string(), ", line ", line, ": ", cause));
}

std::string Quoted(absl::string_view text) { return absl::StrCat("\"", text, "\""); }

absl::Status CheckReadable(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) {
    return FileError(path, std::generic_category().message(errno));
  }
  if (std::filesystem::is_directory(path)) return FileError(path, "is a folder, not a file");
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadBytes(const std::filesystem::path& path) {
  if (absl::Status status = CheckReadable(path); !status.ok()) return status;
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

absl::StatusOr<std::vector<TextLine>> ReadLines(const std::filesystem::path& path) {
  const auto bytes = ReadBytes(path);
  if (!bytes.ok()) return bytes.status();
  const std::string text = absl::StrReplaceAll(*bytes, {{"\r\n", "\n"}});
  if (absl::StrContains(text, '\0')) return FileError(path, "is not UTF-8 text; save it as UTF-8");

  std::vector<TextLine> lines;
  int number = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), absl::ByAnyChar("\r\n"))) {
    ++number;
    if (absl::StripAsciiWhitespace(WithoutComment(line)).empty()) continue;
    lines.push_back({number, std::string(line)});
  }
  return lines;
}

absl::string_view WithoutComment(absl::string_view text) {
  const std::size_t hash = text.find('#');
  if (hash == absl::string_view::npos) return text;
  for (const char* error : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (absl::StartsWith(text.substr(hash), error)) return text;
  }
  return text.substr(0, hash);
}

absl::StatusOr<double> ParseNumber(absl::string_view text) {
  const auto refuse = [&](const char* cause) {
    return absl::InvalidArgumentError(absl::StrCat(Quoted(text), cause));
  };
  double value = 0;
  if (!absl::SimpleAtod(text, &value)) {
    if (!absl::SimpleAtod(absl::StrReplaceAll(text, {{",", "."}}), &value)) {
      return refuse(" is not a number");
    }
    if (MayGroupThousands(text)) {
      return refuse(" is ambiguous; use a decimal point and no thousands separator");
    }
  }
  if (!std::isfinite(value)) return refuse(" is not a finite number");
  return value;
}

}  // namespace earshot
