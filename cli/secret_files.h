#pragma once

#include <string>
#include <vector>

#include "cli/job.h"
#include "client/connection/access.h"
#include "server/credentials.h"

// An empty path gives nothing. A file that holds nothing is an error, lest it turn a guard off.
// Each call throws std::runtime_error, naming the file and the line but quoting nothing from it.
// A file that cannot be opened is named only by its flag.
namespace earshot {

// Lines of TENANT SECRET [EXPIRY].
std::vector<Credential> ReadCredentials(const char* flag, const std::string& path);

// One secret or key on each line.
std::vector<std::string> ReadSecrets(const char* flag, const std::string& path);

std::string ReadPem(const char* flag, const std::string& path);

Access ReadAccess(const RemoteOptions& server);

}  // namespace earshot
