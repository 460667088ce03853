#pragma once

#include <string>

#include "absl/status/status.h"

namespace earshot {

// Says which of one side's PEM texts is unusable, where gRPC would only fail to bind or to connect.
// Empty ones are left out, but a certificate and its key go together.
absl::Status CheckPem(const std::string& certificate, const std::string& key,
                      const std::string& authorities);

}  // namespace earshot
