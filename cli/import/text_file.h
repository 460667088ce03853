#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace earshot {

// InvalidArgument, reading "PATH: CAUSE" or "PATH, line N: CAUSE".
absl::Status FileError(const std::filesystem::path& path, const std::string& cause);
absl::Status LineError(const std::filesystem::path& path, int line, const std::string& cause);

// `text` in quotes, for a message.
std::string Quoted(absl::string_view text);

// Says why `path` cannot be read, if it cannot. Does not open it, so a pipe is left whole.
absl::Status CheckReadable(const std::filesystem::path& path);

absl::StatusOr<std::string> ReadBytes(const std::filesystem::path& path);

struct TextLine {
  int number = 0;  // From 1.
  std::string text;
};

// The lines of a UTF-8 file, less those that are blank or hold only a comment.
absl::StatusOr<std::vector<TextLine>> ReadLines(const std::filesystem::path& path);

// `text` up to a '#'. A spreadsheet's error value, such as #N/A, does not start a comment.
absl::string_view WithoutComment(absl::string_view text);

// A finite number with a decimal point or a decimal comma. An error says what `text` is instead,
// and leaves the caller to say where it stands.
absl::StatusOr<double> ParseNumber(absl::string_view text);

}  // namespace earshot
