#include "cli/secret_files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "cli/import/text_file.h"
#include "cli/or_throw.h"

namespace earshot {
namespace {

using Words = std::vector<std::string>;

Words WordsOf(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

// It is easy to set a variable to a secret in place of its file's name, which errors would quote.
void RequireReadable(const char* flag, const std::string& path) {
  if (access(path.c_str(), R_OK) == 0) return;
  const std::string reason = std::generic_category().message(errno);
  throw std::runtime_error(absl::StrCat("cannot open the file that ", flag, " names: ", reason));
}

// Gives `read` each line's words, and puts the line's number on the error that it returns.
void ForEachLine(const char* flag, const std::string& path, const auto& read) {
  if (path.empty()) return;
  RequireReadable(flag, path);
  const std::vector<TextLine> lines = OrThrow(ReadLines(path));
  if (lines.empty()) OrThrow(FileError(path, "is empty"));
  for (const auto& [number, text] : lines) {
    Words words = WordsOf(text);
    words.erase(std::ranges::find(words, '#', [](const std::string& word) { return word[0]; }),
                words.end());
    OrThrow(read(words), absl::StrCat(path, ", line ", number));
  }
}

}  // namespace

std::vector<Credential> ReadCredentials(const char* flag, const std::string& path) {
  std::vector<Credential> credentials;
  ForEachLine(flag, path, [&](const Words& words) {
    if (words.size() < 2 || words.size() > 3) {
      return absl::InvalidArgumentError("expected TENANT SECRET, and perhaps when it expires");
    }
    credentials.push_back({words[0], words[1]});
    if (words.size() == 3) {
      absl::Time expiry;
      if (!absl::ParseTime(absl::RFC3339_full, words[2], &expiry, nullptr)) {
        return absl::InvalidArgumentError("the expiry is not a time like 2031-06-01T00:00:00Z");
      }
      credentials.back().expiry = Expiry(std::chrono::seconds(absl::ToUnixSeconds(expiry)));
    }
    return CheckCredential(credentials.back());
  });
  return credentials;
}

std::vector<std::string> ReadSecrets(const char* flag, const std::string& path) {
  std::vector<std::string> secrets;
  ForEachLine(flag, path, [&](const Words& words) {
    if (words.size() != 1) return absl::InvalidArgumentError("expected a secret or a key alone");
    secrets.push_back(words[0]);
    return CheckSecret(words[0]);
  });
  return secrets;
}

std::string ReadPem(const char* flag, const std::string& path) {
  if (path.empty()) return "";
  RequireReadable(flag, path);
  std::string text = OrThrow(ReadBytes(path));
  if (text.find("-----BEGIN ") == std::string::npos) OrThrow(FileError(path, "is not in PEM form"));
  return text;
}

Access ReadAccess(const RemoteOptions& server) {
  const std::vector<std::string> secrets = ReadSecrets("--secret-file", server.secret_path);
  if (secrets.size() > 1) throw std::runtime_error(server.secret_path + ": holds several secrets");
  return {.credential = secrets.empty() ? "" : secrets.front(),
          .tls = server.tls,
          .tls_ca = ReadPem("--tls-ca", server.tls_ca_path),
          .tls_cert = ReadPem("--tls-cert", server.tls_cert_path),
          .tls_key = ReadPem("--tls-key", server.tls_key_path),
          .tls_name = server.tls_name,
          .tls_proxy = server.tls_proxy};
}

}  // namespace earshot
